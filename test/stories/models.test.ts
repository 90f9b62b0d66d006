import { describe, expect, it, onTestFinished } from "vitest";
import { BUILT_IN_TOOLS } from "../../src/agent/tools/builtin.ts";
import { bareId } from "../../src/base/place.ts";
import { STREAMS } from "../agent/models/streams.ts";
import { newGate } from "../support/gate.ts";
import { readBody, serve } from "../support/http.ts";
import { ledgerOf } from "../support/ledger.ts";
import { has } from "../support/programs.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const WRITE = [{ name: "write_file", args: { path: "a.md", content: "hi" } }];
const SKILL = "---\nname: triage\ndescription: Triage an alert.\n---\nLook first.";

const saying = (texts: string[], usage: object = { input_tokens: 10 }) => [
  { type: "message_start", message: { id: "msg", usage } },
  ...texts.flatMap((text, index) => [
    { type: "content_block_start", index, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index, delta: { type: "text_delta", text } },
    { type: "content_block_stop", index },
  ]),
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 100 } },
  { type: "message_stop" },
];

/** A bot whose model speaks Anthropic's format, and gives these answers in turn. */
async function onAnthropic(answers: object[][]) {
  const bodies = [];
  const server = await serve(async (request, response) => {
    const events = answers[bodies.push(JSON.parse(String(await readBody(request)))) - 1];
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  });
  onTestFinished(server.close);
  const config = { models: { main: { provider: "anthropic", model: "claude-sonnet-4-6", baseUrl: server.url } } };
  return { bodies, ...(await story("slack", { config, files: { "work/a.log": "disk full" } })) };
}

/** As JSON that is still open at its end. */
const opening = (...parts: unknown[]) => JSON.stringify(parts).slice(0, -2);

describe("each request starts with the one before", () => {
  it("across tools, a card, a remark, a stop and restarts", async () => {
    const files = { "prompts/BOOTSTRAP.md": "Say hello.", "skills/triage/SKILL.md": SKILL };
    const { bot, model, mention } = await story("slack", { files, config: { prompts: "prompts", skills: "skills" } });
    model.script(callsThenSays([...WRITE, { name: "glob", args: '{"pattern": "*",  "path": "."}' }]));
    const thread = mention("Make a note.");
    await thread.card("Approve");
    await bot.restart();
    await thread.click("Approve");
    await thread.shows("Done.");
    model.script(() => ({ text: "Well now, ", end: "hang" }));
    thread.say("I agree", { user: "ben", mention: false });
    thread.say("And then?");
    await thread.shows("Well now");
    thread.say("stop");
    await thread.shows("Stopped");
    await bot.restart();
    model.script(() => "Finished.");
    thread.say("Go on.", { user: "cy" });
    await thread.shows("Finished.");

    const sent = model.requests.map(({ body }) => opening(body.tools, body.messages));
    expect(sent).toHaveLength(4);
    for (const [index, request] of sent.slice(1).entries())
      expect(request.slice(0, sent[index].length)).toBe(sent[index]);
  });

  it("on Anthropic's wire, with breakpoints and signed thinking", async () => {
    const { bot, bodies, mention } = await onAnthropic([STREAMS.anthropic, saying(["Full."]), saying(["Since noon."])]);
    const thread = mention("Check the log.");
    await thread.ended();
    await bot.restart();
    thread.say("Since when?");
    await thread.shows("Since noon.");

    const sent = bodies.map(({ tools, system, messages }) =>
      opening(tools, system, messages).replaceAll(',"cache_control":{"type":"ephemeral"}', ""),
    );
    for (const [index, request] of sent.slice(1).entries())
      expect(request.slice(0, sent[index].length)).toBe(sent[index]);
    expect(sent[2]).toContain("SIGNED");
    for (const { system, messages } of bodies) {
      expect([system.at(-1), messages.at(-1).content.at(-1)].map((block) => block.cache_control?.type)).toEqual([
        "ephemeral",
        "ephemeral",
      ]);
    }
  });
});

it("prices input, cache writes and output once each", async () => {
  const { mention } = await onAnthropic([saying(["Hi."], { input_tokens: 10, cache_creation_input_tokens: 50_000 })]);
  expect((await mention("Hello").ended()).text).toContain("$0.1890");
});

it("keeps the system text and every built-in tool within 10,000 characters", async () => {
  const inspect = ["kubectl", "helm", "docker", "gh", "aws", "systemd", "host", "http(http://127.0.0.1:8080/**)"];
  const sandbox = (await has("bubblewrap")) ? "bubblewrap" : "none";
  const { chat, model, mention } = await story("slack", {
    files: { "skills/triage/SKILL.md": SKILL },
    config: ({ chat }) => ({
      skills: "skills",
      agents: { helper: { description: "Helps", prompt: "Help." } },
      defaults: { inspect, sandbox, mode: "accept-edits", notify: [chat.group], allow: ["shell(make test)"] },
    }),
  });
  chat.channelCache.get(bareId(chat.channels[0])).topic = { value: "Long topic. ".repeat(100) };
  await mention("Hello").shows("OK.");
  const [{ system, body, tools }] = model.requests;
  const unlisted = ["load_tools", "submit", "schedule_add", "model.switch", "runbook.wait", "screenshot"];
  if (!(await has("ffmpeg"))) unlisted.push("view_video");
  expect(tools.toSorted()).toEqual(BUILT_IN_TOOLS.filter((name) => !unlisted.includes(name)).sort());
  expect(system).toContain("Long topic.");
  expect(system.length + JSON.stringify(body.tools).length).toBeLessThanOrEqual(10_000);
});

describe("a secret in an answer", () => {
  it("is hidden when it runs from one text block into the next", async () => {
    const { chat, mention } = await onAnthropic([saying(["It is sk-loopback-", "model-key, sadly."])]);
    expect((await mention("Key?").ended()).text).toContain("It is [redacted], sadly.");
    expect(JSON.stringify(chat.messages)).not.toContain("sk-loopback");
  });

  it("is not half shown by a stop, while an innocent look-alike at the end is kept", async () => {
    const { chat, model, mention } = await story("slack");
    model.script(() => ({ text: "It is sk-loopback-model", end: "hang", chunkSize: 100 }));
    const thread = mention("Key?");
    await thread.shows("It is");
    thread.stop();
    await thread.shows(/It is\s+.*Stopped/);
    expect(JSON.stringify(chat.messages)).not.toContain("sk-loop");
    model.script(() => "Keys start with sk-");
    thread.say("How do they start?");
    await thread.shows("Keys start with sk-");
  });
});

describe("the router", () => {
  const routed = (deep = {}) =>
    story("slack", {
      config: ({ model }) => ({
        models: {
          cheap: { ...model.config, model: "cheap-1" },
          deep: { ...model.config, model: "deep-1", description: "Hard incidents", ...deep },
        },
        defaults: { router: { model: "cheap", among: ["main", "deep"] } },
      }),
    });

  it("picks once a run from recent context, and its pick survives parking", async () => {
    const { bot, model, mention } = await routed();
    model.script((request) => (request.body.model === "cheap-1" ? "deep" : callsThenSays(WRITE)(request)));
    const thread = mention("The database is corrupt.");
    await thread.card("Approve");
    await bot.restart();
    await thread.click("Approve");
    await thread.shows("deep-1 (routed)");
    expect((await ledgerOf(bot)).map(({ purpose, modelId }) => `${purpose} ${modelId}`)).toEqual([
      "routing cheap-1",
      "answer deep-1",
      "answer deep-1",
    ]);
    thread.say("Yes, do it.");
    const second = await until(() => model.requests[3]);
    expect(second.system).toContain("Hard incidents");
    expect(second.prompt).toContain("The database is corrupt.");
  });

  it.each([["deep or main"], ["cheap"], [""], [{ status: 500 }], [{ status: 429, retryAfter: 300 }]])(
    "keeps the default after %j",
    async (pick) => {
      const { model, mention } = await routed();
      model.script(({ body }) => (body.model === "cheap-1" ? pick : "Hello."));
      for (const text of ["One", "Two"]) expect((await mention(text).ended()).text).toMatch(/Hello\.\n.*test-model ·/);
    },
  );

  it("does not pick a model that the thread would not fit", async () => {
    const { model, mention } = await routed({ contextWindow: 8000 });
    model.script(({ body }) => (body.model === "cheap-1" ? "deep" : "Hello."));
    await mention("lorem ".repeat(5000)).shows("test-model ·");
  });
});

describe("a provider in trouble", () => {
  const withSpare = () =>
    story("slack", {
      config: ({ model }) => ({
        models: { main: { fallback: "spare" }, spare: { ...model.config, model: "spare-1" } },
      }),
    });

  it("is replaced by its fallback for the rest of the run", async () => {
    const { model, mention } = await withSpare();
    const work = callsThenSays([{ name: "current_time" }]);
    model.script((request) => (request.body.model === "spare-1" ? work(request) : { status: 503 }));
    await mention("Time?").shows("spare-1 ·");
    expect(model.requests.map(({ body }) => body.model)).toEqual(["test-model", "test-model", "spare-1", "spare-1"]);
  });

  it("is passed over by every thread during a long Retry-After", async () => {
    const { model, mention } = await withSpare();
    model.script(({ body }) => (body.model === "spare-1" ? "Hello." : { status: 429, retryAfter: 300 }));
    for (const text of ["One", "Two"]) await mention(text).shows("spare-1 ·");
    expect(model.requests.map(({ body }) => body.model)).toEqual(["test-model", "spare-1", "spare-1"]);
  });

  it("is left alone by every thread while it asks to be", async () => {
    const { model, mention } = await story("slack");
    model.script(() => ({ status: 429, retryAfter: 60 }));
    for (const text of ["One", "Two", "Three"]) await mention(text).shows("rate limit");
    expect(model.requests).toHaveLength(1);
  });

  it("is asked again once its wait is over, and no sooner", async () => {
    const { model, mention } = await story("slack");
    const times: number[] = [];
    model.script(() => (times.push(Date.now()) === 1 ? { status: 429, retryAfter: 2 } : "Hello."));
    await mention("One").shows("Hello.");
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(2000);
  });
});

it("holds a model to its concurrency and its rate", async () => {
  const config = { models: { main: { concurrency: 2, requestsPerMinute: 5 } } };
  const { model, mention } = await story("slack", { config });
  const gate = newGate();
  model.script(() => ({ text: [gate.wait, "Hello."] }));
  const threads = Array.from({ length: 6 }, (_, channel) => mention("Go.", { channel }));
  const showing = (text: string) => threads.filter((thread) => thread.count(text)).length;
  await expect.poll(() => [model.requests.length, showing("Waiting for main's rate limit")]).toEqual([2, 4]);

  gate.open();
  await expect.poll(() => [showing("Hello."), showing("Waiting for main's rate limit")]).toEqual([5, 1]);
  expect(model.requests).toHaveLength(5);
});

describe("a fault that another try cannot cure ends the run at once, in plain words", () => {
  const fail = () => Promise.reject(new Error("no tracing today"));
  it.each([
    [
      /AGENTS\.md cannot be used.*over the limit/,
      { files: { "p/AGENTS.md": "x".repeat(2 ** 21) }, config: { prompts: "p" } },
    ],
    [/alone fill the context window/, { files: { "p/AGENTS.md": "word ".repeat(100_000) }, config: { prompts: "p" } }],
    [/system-prompt hook failed: no tracing/, { app: { middleware: [{ systemPrompt: fail }] } }],
    [/step hook failed: no tracing/, { app: { middleware: [{ step: (_, next) => next().then(fail) }] } }],
    [/model-call hook failed: it returned no reply/, { app: { middleware: [{ modelCall: async () => undefined }] } }],
  ])("%s", async (words, options) => {
    const { bot, model, mention } = await story("slack", options);
    model.script(() => ({ calls: [{ name: "current_time" }] }));
    await mention("Hello").shows(words);
    expect(model.requests.length).toBeLessThanOrEqual(1);
    expect(bot.log()).not.toContain("a task failed");
  });
});
