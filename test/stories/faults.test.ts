import { describe, expect, it } from "vitest";
import { readiness } from "../support/cluster.ts";
import { diskOf, recordsOf } from "../support/disk.ts";
import { newGate } from "../support/gate.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { endsRun, until } from "../support/thread.ts";
import { write } from "../support/tools.ts";

const MINUTE = 60_000;
const ANSWER = "The disk is nearly full.";

/** A reply whose first words are on the screen, and whose end waits for `finish`. */
async function halfAnswered(platform) {
  const world = await story(platform);
  const gate = newGate();
  world.model.script(() => ({ text: ["The disk is ", gate.wait, "nearly full."] }));
  const thread = world.mention("How is the disk?");
  return { ...world, thread, draft: await thread.shows("The disk is"), finish: gate.open };
}

/** In the end the thread holds the whole answer, and nothing else. */
const answeredOnce = (thread) =>
  expect
    .poll(() => thread.messages().map(({ text }) => text.replace(/\s+test-model ·.*/, "|")))
    .toEqual([`${ANSWER}|`]);

const logs = (bot, pattern) =>
  until(
    () => pattern.test(bot.log()),
    () => `${pattern} in ${bot.log()}`,
  );

describe.each(PLATFORMS)("on %s", (platform) => {
  it.each([
    ["is refused softly, as by ok: false", { with: "soft" }],
    ["lands but reports an error", { with: "landed" }],
    ["never works", { with: "error", times: 100 }],
    ["is forbidden", { with: "forbidden", times: 100 }],
  ])("delivers the answer once when the final edit %s", async (_, fault) => {
    const { bot, chat, thread, finish } = await halfAnswered(platform);
    chat.fail({ on: "edit", containing: "test-model", ...fault });
    finish();
    await logs(bot, /a platform call failed/);
    await answeredOnce(thread);
  });

  it.each(["landed", "error", { retryAfter: 1 }])("posts a card and an answer once each after %j", async (fault) => {
    const { bot, chat, model, mention } = await story(platform);
    model.script(callsThenSays([write("a.txt")]));
    chat.fail({ on: "post", with: fault, containing: "Approve" });
    chat.fail({ on: "post", with: fault, containing: "test-model" });
    const thread = mention("Write it.");
    await thread.click("Approve");
    await thread.ended();
    await expect.poll(() => thread.controls()).toEqual([]);
    thread.say("/status");
    await thread.shows("Idle");
    expect(bot.log()).toContain("a platform call failed");
    await expect.poll(() => thread.messages()).toHaveLength(3);
    expect(thread.count("Done.")).toBe(1);
  });

  it("posts the answer anew when somebody deleted its draft", async () => {
    const { chat, thread, draft, finish } = await halfAnswered(platform);
    chat.delete(draft);
    finish();
    await answeredOnce(thread);
  });

  it("logs the fix when it has lost the right to write, and answers again once that is back", async () => {
    const { bot, chat, model, thread, finish } = await halfAnswered(platform);
    for (const on of ["edit", "post"]) chat.fail({ on, with: "forbidden", times: 100, containing: "test-model" });
    finish();
    await logs(bot, /(Invite|Send Messages).*could not be delivered"/i);
    await expect.poll(() => thread.text()).not.toContain("Working");

    chat.endFaults();
    model.script(() => "The load is low.");
    thread.say("And the load?");
    // On Discord, the refusal has moved the answers to the channel.
    await until(() => chat.messages.some(({ text }) => text.includes("The load is low.")));
  });

  it("attaches an answer that is refused as a message", async () => {
    const { chat, finish } = await halfAnswered(platform);
    for (const on of ["edit", "post"]) chat.fail({ on, with: "forbidden", times: 100, containing: "nearly full" });
    finish();
    const shown = () => chat.messages.filter(({ author, deleted }) => author === "self" && !deleted);
    await until(() => shown().some(({ text }) => /so it is in .answer\.md/.test(text)));
    expect(shown().flatMap(({ files }) => files.map(({ content }) => String(content)))).toEqual([ANSWER]);
    await until(() => !shown().some(({ text }) => text.includes("Working")));
  });

  it("keeps a 429's wait while ten threads stream, drops frames, and delivers every card and answer", async () => {
    const { chat, model, mention } = await story(platform, { rateLimits: true });
    const gate = newGate();
    const words = Array.from({ length: 60 }, (_, i) => `w${i} `);
    const aDraftIsUp = () => until(() => threads.some((thread) => thread.messages().length));
    model.script(({ prompt }) => ({
      text: ["Well: ", aDraftIsUp, ...words, gate.wait, "The end."],
      paceMs: 50,
      calls: prompt.includes("Write") ? [write("a.txt")] : [],
    }));
    chat.fail({ on: "edit", with: { retryAfter: 3 } });
    const threads = chat.channels.map((_, channel) => mention(channel < 2 ? "Write it." : "Talk.", { channel }));
    const limited = await until(() => chat.calls.find(({ status }) => status === 429));
    gate.open();

    await Promise.all(threads.map((thread, i) => (i < 2 ? thread.card("Approve") : thread.ended())));
    for (const thread of threads) await expect.poll(() => thread.count(`${words.join("")}The end.`)).toBe(1);
    const edits = chat.calls.filter(({ kind }) => kind === "edit");
    expect(edits.length).toBeLessThan((threads.length * words.length) / 2);
    // Slack's budget is the workspace's, so every thread waits; calls already on their way may still arrive.
    const during = edits.filter(({ at }) => at > limited.at && at < limited.at + 3000);
    if (platform === "slack") expect(during.length).toBeLessThan(threads.length);
  });

  it("answers a message that arrives just as a run ends", async () => {
    const app = { middleware: [] };
    const { bot, model, mention } = await story(platform, { app, start: false });
    // The first run has ended and its runner has not left yet when the next message is stored.
    app.middleware.push({
      async run(_, next) {
        await next();
        if (model.requests.length > 1) return;
        thread.say("And the load?");
        await until(async () => JSON.stringify([...(await recordsOf(bot.app.store, "log:"))]).includes("the load"));
      },
    });
    await bot.start();
    model.script(({ last }) => (last.includes("the load") ? "The load is low." : ANSWER));
    const thread = mention("How is the disk?");
    await thread.shows("The load is low.");
    expect(model.requests).toHaveLength(2);
  });

  it("catches up after downtime: runs what it missed once, and only notes what is over ten minutes old", async () => {
    const { bot, chat, model, mention } = await story(platform);
    const known = mention("Before the outage.");
    await known.ended();
    await bot.stop();
    await diskOf(bot).use(async (store) => {
      const [key, at] = [`presence:${platform}`, Date.now() - 30 * MINUTE];
      await store.set(key, { ...(await store.get(key)), at, since: at });
    });
    const old = mention("Restart the database.", { deliver: false, at: Date.now() - 11 * MINUTE });
    const recent = mention("Missed in the channel.", { deliver: false, at: Date.now() - 9 * MINUTE });
    chat.say("Not for the bot.", { deliver: false, mention: false });
    known.say("Missed in the thread.", { deliver: false });
    await bot.start();

    await old.shows("too old to act on");
    await recent.ended();
    await known.ended(2);

    await bot.restart();
    for (const thread of [known, old, recent]) {
      chat.redeliver(thread.root);
      thread.say("/status");
      await thread.shows("Idle");
    }
    expect(model.requests.map(({ last }) => last.match(/Before|Missed in the \w+|Restart/)?.[0]).sort()).toEqual([
      "Before",
      "Missed in the channel",
      "Missed in the thread",
    ]);
    expect(old.count("too old")).toBe(1);
  });

  it.each(["hang", "early", "error", "cut"])(
    "retries a model stream that ends by %s, and doubles no text",
    async (end) => {
      const config = { models: { main: { stallTimeout: "2s" } } };
      const { model, mention } = await story(platform, { config });
      const shown = () => thread.shows("The disk is");
      model.script(() => (model.requests.length === 1 ? { text: ["The disk is ne", shown], end } : ANSWER));
      const thread = mention("How is the disk?");
      await answeredOnce(thread);
      expect(JSON.stringify(model.requests.at(-1).messages)).not.toContain("The disk is ne");
    },
  );
});

it("fails a run whose model stream always breaks, after a few tries", async () => {
  const { model, mention } = await story("slack");
  model.script(() => ({ text: "The disk is ne", end: "error", error: "The engine broke." }));
  const thread = mention("How is the disk?");
  await thread.shows(/Failed[\s\S]*The engine broke/);
  expect(model.requests).toHaveLength(4);
  expect(thread.count("The disk is")).toBeLessThan(2);
});

it("does not pass off a member's answer that was cut off at the output limit as whole", async () => {
  const { model, mention } = await story("slack", {
    config: { agents: { scribe: { description: "Writes", prompt: "Scribe." } } },
  });
  const lead = callsThenSays([{ name: "delegate", args: { agent: "scribe", task: "Report." } }]);
  model.script((request) =>
    request.system.includes("Scribe.") ? { text: "It is saf", end: "length" } : lead(request),
  );
  await mention("Ask the scribe.").shows("Done.");
  expect(model.requests.at(-1).results).toEqual([expect.stringMatching(/did not finish.*cut off.*It is saf/s)]);
});

it("shows a tool's raw output as code on a sign-off card", async () => {
  const step = { name: "Count", tool: "shell", with: { command: "echo '# 1 *a*'" }, signOff: true };
  const files = { "runbooks/count.yaml": JSON.stringify({ description: "Count", steps: [step] }) };
  const { mention } = await story("slack", { files, config: { runbooks: "./runbooks" } });
  expect((await mention("/run count").card("Sign off")).text).toMatch(/```\n# 1 \*a\*\n+```/);
});

it("finishes its answer in a Discord thread that was archived meanwhile", async () => {
  const { chat, thread, finish } = await halfAnswered("discord");
  chat.getChannel(thread.root.id).thread_metadata.archived = true;
  finish();
  await answeredOnce(thread);
});

it("logs the fix when its Slack channel was archived meanwhile", async () => {
  const { bot, chat, finish } = await halfAnswered("slack");
  for (const method of ["chat.update", "chat.postMessage"]) chat.api.refusals.set(method, Array(9).fill("is_archived"));
  finish();
  await logs(bot, /Unarchive it.*could not be delivered/);
});

it("turns red when the Slack socket goes silent, reconnects, and answers what it missed", async () => {
  const { bot, chat, mention } = await story("slack");
  await mention("Before.").ended();
  const refusals = Array(100).fill("internal_error");
  chat.api.refusals.set("apps.connections.open", refusals);
  chat.silenceSocket();
  const missed = mention("Anybody there?", { deliver: false });
  await until(async () => (await readiness(bot.url)).code === 503);

  refusals.length = 0;
  await missed.ended();
  expect((await readiness(bot.url)).code).toBe(200);
});

it("logs in afresh when Discord refuses every resume, and answers what it missed", async () => {
  const { chat, mention } = await story("discord");
  await mention("Before.").ended();
  chat.gateway.refuseResumes = "close";
  chat.dropSocket();
  await mention("Anybody there?").ended();
  expect(chat.gateway.attempts.logins).toBe(2);
  expect(chat.gateway.attempts.resumes).toBeLessThan(6);
});

describe("a store that fails", () => {
  const FULL = "CREATE TRIGGER no_room BEFORE INSERT ON keyv BEGIN SELECT RAISE(ABORT, 'disk is full'); END";

  it.each(PLATFORMS)(
    "on %s, refuses a message and a click that it cannot save, and keeps a result",
    async (platform) => {
      const { bot, chat, model, mention, thread, finish } = await halfAnswered(platform);
      model.script(callsThenSays([write("a.txt")]));
      const parked = mention("Write it.");
      await parked.card("Approve");
      diskOf(bot).sql(FULL);

      finish();
      await logs(bot, /this run waits for it/);
      await mention("Anything new?").shows("could not save it");
      await parked.click("Approve");
      await until(() => chat.messages.some(({ privateTo, text }) => privateTo && text.includes("could not save it")));
      expect(thread.messages().some(endsRun)).toBe(false);

      diskOf(bot).sql("DROP TRIGGER no_room");
      await answeredOnce(thread);
      expect([model.requests.length, bot.file("a.txt")]).toEqual([2, undefined]);
      await parked.click("Approve");
      await parked.shows("Done.");
      expect(bot.file("a.txt")).toBe("hi");
    },
  );

  it("does not take a thread that it cannot read for an empty one", async () => {
    const { bot, model, mention } = await story("slack");
    const thread = mention("The codename is marzipan.");
    await thread.ended();
    diskOf(bot).sql("ALTER TABLE keyv RENAME TO away");
    thread.say("What is the codename?");
    await thread.shows("not accepted");
    expect(model.requests).toHaveLength(1);

    diskOf(bot).sql("ALTER TABLE away RENAME TO keyv");
    thread.say("And now?");
    await thread.ended(2);
    expect(model.requests[1].messages).toContainEqual(expect.objectContaining({ role: "assistant", content: "OK." }));
  });

  it.each([
    ["is cut short", "substr(value, 1, 20)", "is damaged"],
    ["is blank", "''", "is damaged"],
    ["holds nothing", "'{}'", "is damaged"],
    ["is of a newer format", `replace(value, '"v":1', '"v":99')`, "has format 99"],
  ])("leaves alone a running thread whose first record %s, and serves the others", async (_, change, problem) => {
    const { bot, model, mention, thread } = await halfAnswered("slack");
    const [first] = (await recordsOf(bot.app.store, "log:")).keys();
    model.script(callsThenSays([write("a.txt")]));
    const other = mention("Write it.");
    await other.card("Approve");
    await bot.stop();
    const disk = diskOf(bot);
    disk.sql(`CREATE TABLE whole AS SELECT * FROM keyv WHERE key = '${first}';
      UPDATE keyv SET value = ${change} WHERE key = '${first}'`);
    await bot.start();

    thread.say("Hello?");
    await thread.shows(new RegExp(`${problem}.*Other threads still work`));
    await other.click("Approve");
    await other.shows("Done.");

    await bot.stop();
    disk.sql("REPLACE INTO keyv SELECT * FROM whole");
    model.script(() => ANSWER);
    await bot.start();
    await thread.shows(ANSWER);
  });
});
