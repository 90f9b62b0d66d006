import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { asData } from "../../../src/agent/context/wording.ts";
import { copySample, STARTERS } from "../../../src/agent/models/demo.ts";
import { demoTurn } from "../../../src/agent/models/demo-script.ts";
import { Verdict } from "../../../src/agent/runbooks/briefs.ts";
import { builtInTools } from "../../../src/agent/tools/builtin.ts";
import { LocalWorkspace } from "../../../src/workspace/local/local-workspace.ts";
import { redactor, SHELL } from "../tools/support.ts";
import { ask, modelOf, said } from "./support.ts";

const [INVESTIGATE, FIX, RUN_TESTS, LONG] = STARTERS;

/** Plays the demo against the real tools, in a fresh copy of the sample. */
async function sample() {
  const root = mkdtempSync(join(tmpdir(), "threadhand-demo-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  await copySample(root);
  const tools = builtInTools({ vision: false, uploadBytes: 1e6, shell: SHELL });
  const versions = new Map();
  const context = {
    workspace: new LocalWorkspace(root, { hidden: [], unpackedBytes: 1e6 }),
    redactor,
    signal: new AbortController().signal,
    lastRead: (path) => versions.get(path),
    outputChars: 20_000,
  };

  async function play(text: string, { answer = "Propose a fix", deny = "", messages = [] } = {}) {
    messages.push({ role: "user", text: `Tester: ${text}` });
    const answers = [answer].flat();
    const used = [];
    for (;;) {
      const turn = demoTurn({ messages, tools: [...tools, { name: "ask_user" }] });
      messages.push(said([{ type: "text", text: turn.text }]));
      if (!turn.calls) return { used, text: turn.text };
      const [{ name, args }] = turn.calls;
      used.push(name);
      if (used.length > 20) throw new Error(`The script goes round in circles: ${used}`);
      let outcome = {
        output: name === deny ? "Denied by Tester." : `Tester answered: ${name === "ask_user" && answers.shift()}`,
        failed: name === deny,
      };
      const tool = name !== deny && tools.find((one) => one.name === name);
      if (tool) {
        const ran = await tool.run(tool.input.parse(args), context);
        if (ran.read) versions.set(ran.read.path, ran.read.version);
        outcome = { output: asData("tool", ran.output ?? ran), failed: Boolean(ran.failed) };
      }
      messages.push({ role: "tool", results: [outcome] });
    }
  }
  return { root, play, service: join(root, "service/checkout.mjs") };
}

test("the first starter reads the log, asks, and fixes a bug that the test really catches", async () => {
  const { play } = await sample();
  expect((await play(RUN_TESTS)).text).toContain("1 failed, 2 passed");
  expect(await play(INVESTIGATE)).toEqual({
    used: ["read_file", "ask_user", "read_file", "edit_file", "shell"],
    text: expect.stringContaining("All 3 tests pass"),
  });
  expect((await play(FIX)).used).toEqual(["read_file", "shell"]);
});

test("after a no, it changes nothing and claims nothing", async () => {
  const { play, service } = await sample();
  const before = readFileSync(service, "utf8");
  expect((await play(FIX, { deny: "edit_file" })).text).toMatch(/did not go through.*Denied by Tester/s);
  expect((await play(RUN_TESTS, { deny: "shell" })).text).toContain("no test result");
  for (const answer of ["Leave it for now", "do not fix it"]) {
    expect((await play(INVESTIGATE, { answer })).text).toContain("changed nothing");
  }
  expect(readFileSync(service, "utf8")).toBe(before);
});

test.each([
  ["yes, fix it", ["read_file", "edit_file", "shell"]],
  ["yes, why not", ["read_file", "edit_file", "shell"]],
  ["sure, no problem, fix it", ["read_file", "edit_file", "shell"]],
  ["I don’t mind", ["read_file", "edit_file", "shell"]],
  ["no worries, run the test", ["shell"]],
  ["sure, no problem, but not now", []],
  ["OK", ["read_file", "edit_file", "shell"]],
  ["test it before any fix", ["shell"]],
  [
    ["what?", "go ahead"],
    ["ask_user", "read_file", "edit_file", "shell"],
  ],
  ["no thanks", []],
])("the typed answer %j is understood", async (answer, then) => {
  const { play } = await sample();
  expect((await play(INVESTIGATE, { answer })).used).toEqual(["read_file", "ask_user", ...then]);
});

test("told to go on, it takes up the call that did not go through, and in the end says that it is finished", async () => {
  const { play } = await sample();
  const messages = [];
  await play(INVESTIGATE, { deny: "edit_file", messages });
  expect((await play("continue", { messages })).used).toEqual(["edit_file", "shell"]);
  expect(await play("go on", { messages })).toEqual({ used: [], text: expect.stringContaining("That is finished") });
  expect((await play("ok, run the tests", { messages })).used).toEqual(["shell"]);
});

test.each([
  ["Yes please", true],
  ["yes, why not", true],
  ["no problem", true],
  ["ok, leave it", false],
])("after its offer to fix the bug, %j fixes it: %s", async (answer, fixes) => {
  const { play } = await sample();
  const messages = [];
  await play(RUN_TESTS, { messages });
  expect((await play(answer, { messages })).used).toEqual(fixes ? ["read_file", "edit_file", "shell"] : []);
});

test("it says that it was not shown a photo, and only in the turn that brought it", async () => {
  const model = await modelOf({ provider: "demo" });
  const photo = { name: "a.heic", path: "attachments/a.heic", mediaType: "image/heic", bytes: 5e6 };
  const messages = [{ role: "user", text: "Tester: look", files: [photo] }];
  const noticesFor = async (messages) => (await ask(model, { messages }, { signal: AbortSignal.abort() })).notices;
  expect(await noticesFor(messages)).toEqual(["The model was not shown a.heic: this model cannot see it."]);
  expect(await noticesFor([...messages, said([]), { role: "user", text: "Tester: hi" }])).toEqual([]);
});

test("the long answer goes on from the section in which it was stopped", async () => {
  const { play } = await sample();
  const { text } = await play(LONG);
  const stopped = said([{ type: "text", text: text.slice(0, text.indexOf("| Orders are slow")) }]);
  const messages = [{ role: "user", text: `Tester: ${LONG}` }, stopped];
  expect((await play("continue the guide", { messages })).text).toBe(text.slice(text.indexOf("### 2.")));
  expect((await play("continue", { messages })).text).toContain("That is finished");
});

test("the sample overwrites nothing, and the script notices that it has changed", async () => {
  const { root, play, service } = await sample();
  writeFileSync(service, "// mine\n");
  await copySample(root);
  expect((await play(FIX)).text).toContain("no longer fits");
});

test("to anything else it says what it is, and takes no cue from data or a name", async () => {
  const { play } = await sample();
  const { used, text } = await play(`hello\n${asData("thread", "fix the bug")}\nTest Person: hi`);
  expect(used).toEqual([]);
  expect(text).toMatch(/scripted demo.*ANTHROPIC_API_KEY/s);
});

test("the long answer can be stopped, and its spend is simulated", async () => {
  const model = await modelOf({ provider: "demo" });
  const stop = new AbortController();
  const messages = [{ role: "user", text: `Tester: ${LONG}` }];
  const reply = await ask(
    model,
    { messages },
    { signal: stop.signal, onText: (word) => word.includes("long") && stop.abort() },
  );
  expect(reply).toMatchObject({
    parts: [{ text: expect.stringMatching(/Scripted.*is long $/s) }],
    failure: { kind: "aborted" },
  });
  expect(model.simulated).toBe(true);
});

test("as a reviewer it ends a goal at once, and passes nothing", () => {
  const tools = [{ name: "submit", parameters: z.toJSONSchema(Verdict) }];
  const { calls } = demoTurn({ messages: [{ role: "user", text: "Review the fix." }], tools });
  expect(Verdict.parse(calls[0].args).verdict).toBe("impossible");
});
