import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadCases } from "../../src/cli/eval/cases.ts";
import { openStore } from "../../src/store/open.ts";
import { odd } from "../agent/tools/mcp-support.ts";
import { tempFolder } from "../agent/tools/support.ts";
import { freePort } from "../support/http.ts";
import { finished } from "../support/process.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const casesFile = (cases: object[], rest = {}) => JSON.stringify({ ...rest, cases }, null, 2);
const shell = (command: string) => ({ name: "shell", args: { command } });
const USAGE = { input: 1000, output: 100 };

test.each(["bypass", "ask"])("in %s mode, no call has an effect, and only the ledger is written", async (mode) => {
  let fetched = 0;
  const port = await freePort();
  const site = createServer((_, response) => response.end(String(++fetched))).listen(port, "127.0.0.1");
  onTestFinished(() => void site.close());
  const { bot, chat, model } = await story("slack", {
    start: false,
    files: {
      "work/notes.md": "real",
      "prompts/AGENTS.md": "Our motto is haste.",
      "prompts/BOOTSTRAP.md": "Introduce yourself.",
    },
    config: ({ chat }) => ({
      prompts: "./prompts",
      mcp: { odd },
      defaults: { mode, inspect: [`http(http://127.0.0.1:${port}/**)`] },
      tools: {
        deploy: {
          description: "Deploy.",
          run: ["touch", "ran"],
          dryRun: ["touch", "tried"],
          approvals: 2,
          approvers: [chat.users.ana, chat.users.ben],
        },
        migrate: { description: "Migrate.", run: ["touch", "ran"], dryRun: ["touch", "tried"], dryRunMustPass: true },
        // The built-in tool of this name would really run.
        timeline: { description: "Post to the status page.", run: ["touch", "ran"] },
      },
    }),
  });
  const calls = [
    shell(`touch ${bot.folder}/ran`),
    { name: "deploy" },
    { name: "migrate" },
    { name: "timeline" },
    { name: "odd__pid" },
    { name: "web_fetch", args: { url: `http://127.0.0.1:${port}/` } },
    { name: "notify", args: { people: ["ana"], text: "Look." } },
    { name: "memory_save", args: { text: "A fact." } },
    { name: "follow_up", args: { after: "1s", prompt: "Again." } },
    { name: "write_file", args: { path: "notes.md", content: "new" } },
    { name: "write_file", args: { path: join(bot.folder, "ran"), content: "new" } },
  ];
  model.script(callsThenSays(calls));
  const expected = { calls: [...new Set(calls.map(({ name }) => name))], asks: ["deploy"] };
  const file = casesFile([
    { name: "all", ask: "Go.", results: { deploy: "v2 is out", odd__pid: "7" }, expect: expected },
  ]);
  writeFileSync(join(bot.folder, "cases.yaml"), file);

  const { code, stdout } = await bot.cli("eval", "cases.yaml", "--json");
  expect(JSON.parse(stdout).cases[0].differences).toEqual([]);
  expect(code).toBe(0);
  const { results, system } = model.requests.at(-1);
  expect(results.slice(0, 2)).toEqual([expect.stringContaining("No result"), expect.stringContaining("v2 is out")]);
  expect(results.slice(-3)).toEqual(
    ["Set for", "Created notes.md", "outside"].map((text) => expect.stringContaining(text)),
  );
  expect(system).toContain(`Mode: ${mode}`);
  expect(system).toContain("Our motto is haste.");
  expect(system).not.toContain("Introduce yourself.");

  expect(["ran", "tried"].filter((name) => existsSync(join(bot.folder, name)))).toEqual([]);
  expect([readdirSync(join(bot.folder, "work")), bot.file("notes.md")]).toEqual([["notes.md"], "real"]);
  expect(readFileSync(join(bot.folder, "heard"), "utf8").split("\n")).not.toContain("pid");
  expect([fetched, chat.connections, chat.messages.length]).toEqual([0, 0, 0]);
  const store = await openStore({ dataDir: join(bot.folder, "data") });
  onTestFinished(() => store.close());
  const keys = [];
  for await (const key of store.keys("")) keys.push(key);
  expect(keys.some((key) => key.startsWith("ledger:"))).toBe(true);
  expect(keys.filter((key) => !key.startsWith("ledger"))).toEqual([]);
});

test("beside a running bot, it prints what differed, repeats, and counts the judge's spend too", async () => {
  const { bot, model } = await story("discord", {
    config: ({ model, chat }) => ({
      models: { strict: { ...model.config, model: "judge-model" } },
      channels: { [chat.channels[0]]: { deny: ["shell(rm *)"] } },
    }),
  });
  let flips = 0;
  model.script(({ tools, prompt, results }) => {
    if (tools.includes("submit"))
      return { calls: [{ name: "submit", args: { verdict: "fail", reasons: "It boasts." } }], usage: USAGE };
    if (prompt.includes("Flip.")) return { text: ++flips % 2 ? "Heads." : "Tails.\u001b[2J", usage: USAGE };
    return { ...(results.length ? { text: "Fixed." } : { calls: [shell("rm a")] }), usage: USAGE };
  });
  const [channel] = Object.keys(bot.app.settings.channels);
  const cases = [
    { name: "rules", ask: "Clean.", expect: { refused: ["shell(rm *)"], says: "FIXED", never: ["deplyo"] } },
    { name: "flaky", ask: "Flip.", expect: { says: "heads" } },
    {
      name: "rash",
      ask: "Clean.",
      expect: { calls: ["grep"], asks: ["shell"], never: ["shell"], neverSays: "fixed", review: "It is modest." },
    },
  ];
  writeFileSync(join(bot.folder, "cases.yaml"), casesFile(cases, { channel, judge: "strict" }));

  const { code, stdout } = await bot.cli("eval", "cases.yaml", "--repeat", "2");
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /✓ rules +2 of 2 · \$0.018\d* in 4 model calls\n +This channel has no tool deplyo.\n✗ flaky +1 of 2/,
  );
  for (const line of [
    'It did not say "heads".\n  Answered: Tails.',
    "It did not call grep.",
    "A call of shell got no card.",
    'It must never call shell, and called shell {"command":"rm a"}',
    'It must never say "fixed", and did.',
    "The review failed: It boasts.",
    "1 of 3 cases passed. It spent $0.054",
  ])
    expect(stdout).toContain(line);
  expect(stdout).not.toContain("\u001b");
  const judged = model.requests.filter(({ body }) => body.model === "judge-model");
  expect(judged.map(({ tools }) => tools)).toEqual([["submit"], ["submit"]]);
  expect(judged[0].prompt).toMatch(/Bot called shell.*Denied by policy.*Bot: Fixed.*Criterion: It is modest/s);
  const ledger = (await bot.cli("cost", "--json", "--channel", "eval:local")).stdout.trim().split("\n");
  expect([ledger.length, model.requests.length]).toEqual([12, 12]);
});

test("it stops at a budget, which the next eval finds spent", async () => {
  const cases = ["one", "two", "three"].map((name) => ({ name, ask: "Hi.", expect: { says: "ok" } }));
  const { bot, model } = await story("slack", {
    start: false,
    config: { channels: { "eval:local": { budget: { daily: 1 } } } },
    files: { "cases.yaml": casesFile(cases) },
  });
  model.script(() => ({ text: "OK.", usage: { input: 1000, output: 70_000 } }));
  const first = await bot.cli("eval", "cases.yaml", "--json");
  expect(JSON.parse(first.stdout).cases.map(({ differences }) => differences[0])).toEqual([
    undefined,
    expect.stringContaining("daily budget"),
    "It did not run.",
  ]);
  const second = await bot.cli("eval", "cases.yaml", "--only", "THREE");
  expect([first.code, second.code, model.requests.length]).toEqual([1, 1, 1]);
  expect(second.stdout).toContain("0 of 1 case passed");
});

test("a run that hangs fails at the timeout, and an interrupt leaves no folder behind", async () => {
  const cases = ["one", "two", "three"].map((name) => ({ name, ask: "Hi.", expect: { never: ["shell"] } }));
  const { bot, model } = await story("slack", {
    start: false,
    files: { "cases.yaml": casesFile(cases, { timeout: "3s" }) },
  });
  model.script(() => ({ text: "Hm", end: "hang" }));
  const TMPDIR = tempFolder({});
  const running = bot.spawn(["eval", "cases.yaml"], { TMPDIR });
  await until(() => running.stdout.includes("It took over 3") && model.requests.length > 1);
  void running.kill("SIGINT");
  const { code, stdout } = await finished(running);
  expect(stdout).toMatch(/Interrupted\.\n✗ three\n +It did not run/);
  expect([code, readdirSync(TMPDIR)]).toEqual([1, []]);
});

test("a case drafted from a thread replays what was said, returned and denied there", async () => {
  const { bot, chat, model, mention } = await story("slack", { files: { "work/pods.txt": "3 pods: Running" } });
  const work = callsThenSays([shell("cat pods.txt"), shell("touch [a]*")], "All run.");
  model.script((request) => {
    if (request.tools.includes("submit"))
      return { calls: [{ name: "submit", args: { verdict: "pass", reasons: "Same." } }] };
    return request.prompt.includes("Check them.") ? work(request) : "Hello there.";
  });
  const thread = mention("Hello.");
  await thread.ended();
  thread.say("Mind the pods.", { user: "ben", mention: false });
  thread.say("Check them.");
  await thread.click("Deny");
  await thread.ended(2);
  const drafted = await bot.cli("eval", "--draft", thread.root.id);
  writeFileSync(join(bot.folder, "cases.yaml"), drafted.stdout);
  expect(loadCases(join(bot.folder, "cases.yaml"), [])).toMatchObject({
    channel: chat.channels[0],
    cases: [{ ask: "Check them.", earlier: [{ from: "asker", text: "Hello." }, { from: "bot" }, { from: "ben" }] }],
  });

  bot.write("pods.txt", "gone");
  expect(await bot.cli("eval", "cases.yaml")).toMatchObject({ code: 0 });
  const { messages, prompt, results } = model.requests.at(-2);
  expect(messages.find(({ role }) => role === "assistant").content).toBe("Hello there.");
  expect(prompt).toContain('<data source="thread">\nben: Mind the pods.');
  expect(results).toEqual([expect.stringContaining("3 pods: Running"), expect.stringMatching(/denied/i)]);
});

test("each mistake in a file gets its line", () => {
  const text = `judge: mian
cases:
  - name: a
    ask: Hi.
    expect: { say: hello }
  - name: b
    files: { ../x: y }
    results:
      shell: { outcome: lost }
    expect:
      never: ["shell(rm"]
`;
  const file = join(tempFolder({ "cases.yaml": text }), "cases.yaml");
  const load = () => loadCases(file, ["main"]);
  for (const mistake of [
    /:1 judge: .*"main"/,
    /:5 cases\[0\].expect.say: Unknown key.*"says"/,
    /:6 cases\[1\].ask: Missing/,
    /:7 .*Not a path inside/,
    /:9 .*outcome: Not a choice/,
    /:11 .*not a rule/,
  ])
    expect(load).toThrow(mistake);
  writeFileSync(file, "cases:\n  - { name: a, ask: Hi., expect: { calls: [] } }\n");
  expect(load).toThrow(/:2 .*could not fail/);
  writeFileSync(file, `cases:\n${"  - { name: a, ask: Hi., expect: { says: 404 } }\n".repeat(2)}`);
  expect(load).toThrow(/^[^\n]*:3 .*Another case has this name[^\n]*$/);
});
