import { spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { MarkdownPrinter } from "../../../src/adapters/terminal/markdown-printer.ts";
import { TerminalScreen } from "../../../src/adapters/terminal/screen.ts";
import { formServer } from "../../agent/tools/mcp-support.ts";
import { MAIN } from "../../support/process.ts";
import { has } from "../../support/programs.ts";
import { callsThenSays } from "../../support/story.ts";
import { shell, UNTIL_GO } from "../../support/tools.ts";
import { configFolder, tmuxIn } from "./harness.ts";

const write = (path: string, content = "A") => ({ name: "write_file", args: { path, content } });

test("the operator asks and decides whoever the config lists, and rules still hold", async () => {
  const people = ["slack:U0123"];
  const { chat, model, file } = await configFolder({
    defaults: { users: people, approvers: people, deny: ["write_file(c)"] },
  });
  model.script(callsThenSays([write("a"), write("b"), write("c")]));
  const { code, stdout, stderr } = await chat(["Write.", "", "yes please", "y", "n wrong name", "/cost"]);
  expect([code, stderr, file("a"), file("b"), file("c")]).toEqual([0, "", "A", undefined, undefined]);
  expect(model.requests[1].results.slice(1)).toEqual([
    expect.stringContaining("wrong name"),
    expect.stringContaining("policy"),
  ]);
  expect(stdout.match(/Type a letter/g)).toHaveLength(2);
  expect(stdout).toMatch(/│ \+A[\s\S]*✓ write_file a[\s\S]*Done\.[\s\S]*Today: \$0\.0012/);
});

test("a server's form is asked field by field, and a field again until it fits", async () => {
  const { chat, model } = await configFolder({ mcp: { form: formServer }, defaults: { allow: ["form__scale"] } });
  model.script(callsThenSays([{ name: "form__scale" }]));
  const { stdout } = await chat(["Scale.", "what?", "y", "", "12", "3", "north", "WEST", "", "2, 8"]);
  expect(stdout).toMatch(/Type a letter.*is required.*at most 9\..*takes one of: east, west/s);
  expect(model.requests[1].last).toContain('{"replicas":3,"zone":"west","note":"routine","cores":["2","8"]}');
});

test("a call that needs two approvers is refused in words", async () => {
  const { chat, model, file } = await configFolder({ defaults: { approvals: 2 } });
  model.script(callsThenSays([write("a")]));
  expect((await chat(["Write."])).stdout).toMatch(/needs 2 approvers[\s\S]*Done\./);
  expect([file("a"), model.requests[1].last]).toEqual([undefined, expect.stringContaining("needs 2 approvers")]);
});

test("a budget's card holds the run until the operator allows more", async () => {
  const { chat, model } = await configFolder({ defaults: { budget: { daily: 0.0001 } } });
  expect((await chat(["Hi.", "n"])).stdout).toContain("[y] Allow more  [n] End run");
  expect(model.requests).toHaveLength(0);
  expect((await chat(["Hi.", "y"])).stdout).toContain("OK.");
});

test("a checklist's step is printed when its state changes, not whenever its cost does", () => {
  let shown = "";
  const write = vi.spyOn(process.stdout, "write").mockImplementation((text) => {
    shown += text;
    return true;
  });
  const screen = new TerminalScreen();
  for (const state of ["working", "working · $0.0045", "working · $0.0101", "verified · $0.0143"]) {
    screen.show({ type: "progress", text: `⏳ 1. deploy · ${state}` }, undefined);
  }
  write.mockRestore();
  expect(shown.match(/deploy.*/g)).toEqual(["deploy · working", "deploy · verified · $0.0143"]);
});

test("piped answers are numbers, an option's own text, or anything else", async () => {
  const { chat, model } = await configFolder();
  const ask = (options, multi_select = false) => ({
    name: "ask_user",
    args: { question: "Which?", options, multi_select },
  });
  const turns = [ask(["a", "b", "c"], true), ask(["2", "1"]), ask(["a", "b"]), ask([])];
  model.script(({ results }) => (turns[results.length] ? { calls: [turns[results.length]] } : "Done."));
  await chat(["Ask.", "1, 3", "1", "neither", "42"]);
  expect(model.requests.at(-1).results.map((result) => result.split("answered: ")[1])).toEqual([
    "a\nc",
    "1",
    "neither",
    "42",
  ]);
});

test("a card that was left open comes back with --resume, and only there", async () => {
  const { chat, cli, model, file } = await configFolder();
  model.script(callsThenSays([write("a")]));
  const [, id] = /card stays open.*--resume (\w+)/.exec((await chat(["Write."])).stdout);
  expect((await cli("chat", "-p", "Hi.", "--resume", id)).stderr).toContain("unfinished work");
  expect([(await chat([])).code, file("a")]).toEqual([0, undefined]);
  expect((await chat(["y"], "--resume", id)).stdout).toMatch(/│ \+A[\s\S]*Done\./);
  expect(file("a")).toBe("A");
});

test("nothing from a model or a tool can send an escape code", async () => {
  const { chat, cli, model } = await configFolder();
  const codes = "\x1b[2J\x1b]0;title\x07\x9b1m\r\b\u202e";
  const calls = [
    write(`a${codes}`, codes),
    { name: "shell", args: { command: `echo '${codes}'; false` } },
    { name: "todo", args: { items: [{ text: codes, status: "done" }] } },
    { name: "ask_user", args: { question: codes, options: [codes] } },
  ];
  model.script(({ results }) =>
    results.length ? `End ${codes}\n\`\`\`\n${codes}` : { text: codes, calls, chunkSize: 1 },
  );
  for (const { stdout, stderr } of [
    await chat(["Go.", "y", "y", "1"]),
    await cli("chat", "-p", "Go."),
    await cli("chat", "-p", "Go.", "--json"),
  ]) {
    expect(stdout).toContain("End");
    expect(stdout + stderr).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
  }
});

test("with no config it says that it is scripted, and a starter works on the sample", async () => {
  const { chat, folder } = await configFolder();
  rmSync(join(folder, "threadhand.yaml"));
  const { stdout } = await chat(["1"]);
  expect(stdout).toMatch(/scripted demo[\s\S]*1\. Why is checkout[\s\S]*✓ read_file logs\/checkout.log/);
});

test("markdown reads the same however it is cut into pieces", () => {
  const markdown =
    "## Title\n- **one** `a**b` *two* three four five\nsrc/** _id 2\\*3 `C:\\` x\n\n| a | bb |\n|--|--|\n| ccc | d |\n```diff\n+ **x**\n```\nEnd";
  for (const size of [1, 2, 7, 500]) {
    let shown = "";
    const printer = new MarkdownPrinter((text) => {
      shown += text;
    }, 24);
    for (let at = 0; at < markdown.length; at += size) printer.push(markdown.slice(at, at + size));
    printer.end();
    expect(shown).toBe(
      "Title\n• one a**b two three\n  four five\nsrc/** _id 2*3 C:\\ x\n\na    bb\n---  --\nccc  d\n│ + **x**\nEnd\n",
    );
  }
});

/** The chat in a real terminal, on a tmux server of the test's own. */
async function terminal(config?: object) {
  const world = await configFolder(config);
  const { tmux, shows, keys } = tmuxIn(world.folder);
  tmux("new", "-d", "-x", "100", "-y", "100", process.execPath, MAIN, "chat");
  await shows(/›\s*$/);
  return { ...world, tmux, shows, keys };
}

const withTmux = test.runIf(await has("tmux"));

withTmux("on a terminal: a picker, a coloured diff, Esc and Ctrl-C, and no log lines", async () => {
  const { model, file, tmux, shows, keys } = await terminal();
  const ask = { name: "ask_user", args: { question: "Which?", options: ["Red", "Blue"] } };
  const turns = [
    { calls: [ask] },
    { calls: [ask] },
    {
      text: ["Thinking ", () => keys("y", "Enter"), () => shows(/Thinking/), "on."],
      calls: [write("a", "new line")],
      paceMs: 100,
    },
    { text: "First stream ", end: "hang" },
    { text: "Second stream ", end: "hang" },
  ];
  model.script(() => turns.shift());
  keys("Go.", "Enter");
  await shows(/● Red/);
  keys("Down", "Enter");
  await shows(/Blue[\s\S]*● Red/);
  keys("Up", "Enter");
  await shows(/Your answer ›/);
  keys("Green", "Enter");
  // What was typed before the card came up does not answer it.
  await shows(/\[y\] Approve.*›\s*$/);
  expect(file("a")).toBeUndefined();
  expect(tmux("capture-pane", "-p", "-e")).toContain("\x1b[32m+new line");
  keys("y", "Enter");
  await shows(/First stream/);
  keys("Escape");
  await shows(/Stopped by[\s\S]*› y\s*$/);
  keys("C-u", "Again.", "Enter");
  await shows(/Second stream/);
  keys("C-c");
  await shows(/Second stream[\s\S]*Stopped by[\s\S]*›\s*$/);
  expect(model.requests[2].results).toEqual([expect.stringMatching(/Blue$/), expect.stringMatching(/Green$/)]);
  expect(file("a")).toBe("new line");
  await expect.poll(() => model.requests.slice(3).map(({ aborted }) => aborted)).toEqual([true, true]);
  expect(tmux("capture-pane", "-p")).not.toMatch(/INFO|connected|run ended/);
});

withTmux("on a terminal: a running command's time and last lines, which go when it ends", async () => {
  const { folder, model, tmux, shows, keys } = await terminal({ defaults: { mode: "bypass" } });
  model.script(callsThenSays([shell(`seq 107 | tail -7; ${UNTIL_GO}`)]));
  keys("Go.", "Enter");
  await shows(/shell seq.* · \d+s · .*\n {2}103\n {2}104\n {2}105\n {2}106\n {2}107\n/);
  writeFileSync(join(folder, "work/go"), "");
  await shows(/Go\.\s+✓ shell seq.*\s+Done\./);
  expect(tmux("capture-pane", "-p")).not.toContain("105");
});

withTmux("closing the terminal stops the run and ends its tool", async () => {
  const { model, file, tmux, keys, chat } = await terminal({ defaults: { mode: "bypass" } });
  model.script(callsThenSays([{ name: "shell", args: { command: "echo $$ > pid; exec sleep 60" } }]));
  keys("Sleep.", "Enter");
  await expect.poll(() => file("pid")).toMatch(/\d\n/);
  tmux("kill-server");
  await expect.poll(() => spawnSync("kill", ["-0", file("pid").trim()], { shell: true }).status).not.toBe(0);
  await expect.poll(async () => (await chat(["/status"], "--resume")).stdout).toContain("was stopped");
});
