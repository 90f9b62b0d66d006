import { expect, test } from "vitest";
import { configFolder } from "../adapters/terminal/harness.ts";
import { finished } from "../support/process.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const WRITE = { name: "write_file", args: { path: "a.txt", content: "A" } };
const eventsIn = (stdout: string) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("stdout is the answer alone, and what would ask is refused", async () => {
  const { cli, model, file } = await configFolder();
  const calls = [WRITE, { name: "ask_user", args: { question: "Which?" } }];
  model.script(({ results }) => (results.length ? "**Not** done." : { text: "Let me see.", calls }));
  const { code, stdout, stderr } = await cli("chat", "-p", "Write.");
  expect([code, stdout, file("a.txt")]).toEqual([0, "**Not** done.\n", undefined]);
  expect(stderr).toMatch(/^Refused: write_file a.txt.*\nRefused: ask_user.*\n$/);
});

test("--json tells the run in order, and takes back an attempt that broke off", async () => {
  const { spawn, model, file } = await configFolder({ defaults: { mode: "accept-edits" } });
  const turns = [
    { text: "Writing.", calls: [WRITE] },
    { text: ["Half of ", () => until(() => running.stdout.includes("Half of"))], end: "cut" },
    "All of it is written, at last.",
  ];
  model.script(() => turns.shift());
  const running = spawn("chat", "-p", "Write.", "--json");
  running.child.stdin.end();
  const { code, stdout } = await finished(running);
  const events = eventsIn(stdout);
  expect(events.map(({ type }) => type).filter((type, index, all) => type !== all[index - 1])).toEqual([
    ...["run.started", "text.delta", "text.finished", "tool.started", "tool.finished"],
    ...["text.delta", "text.discarded", "text.delta", "text.finished", "run.ended"],
  ]);
  expect(events.map(({ type, text }) => (type === "text.delta" ? text : "")).join("")).toBe(
    "Writing.Half of All of it is written, at last.",
  );
  expect(events.every(({ v, conversation }) => v === 1 && conversation)).toBe(true);
  expect(events.at(-1)).toMatchObject({
    reason: "completed",
    answer: "All of it is written, at last.",
    model: "test-model",
  });
  expect(events.at(-1).usd).toBeGreaterThan(0);
  expect([code, file("a.txt")]).toEqual([0, "A"]);
});

test("the exit code says how the run ended", async () => {
  const { cli, model, configure, spawn } = await configFolder({ defaults: { maxSteps: 1 } });
  model.script(() => ({ status: 401 }));
  expect(await cli("chat", "-p", "Hi.")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/key/) });
  model.script(() => ({ calls: [{ name: "current_time" }] }));
  expect((await cli("chat", "-p", "Hi.")).code).toBe(2);

  model.script(() => ({ text: "Hm. ", end: "hang" }));
  const hanging = spawn("chat", "-p", "Hi.", "--json");
  await expect.poll(() => hanging.stdout).toContain("text.delta");
  expect(await hanging.kill("SIGINT")).toBe(130);
  expect(eventsIn(hanging.stdout).at(-1)).toMatchObject({ type: "run.ended", reason: "stopped" });

  configure({ defaults: { budget: { daily: 0.0001 } } });
  expect((await cli("chat", "-p", "Hi.")).code).toBe(3);
});

test("mistakes are named, also as an event", async () => {
  const { cli } = await configFolder();
  const cases = [
    [["-p", " "], "empty"],
    [["-p", "/cots"], "no command /cots"],
    [["-p", "Hi.", "--resume"], "no conversation"],
    [["-p", "Hi.", "--resume", "abc123"], "no conversation"],
    [["-p", "Hi.", "--resume", "../x"], "no conversation"],
    [[], "needs a prompt"],
  ];
  for (const [args, problem] of cases) {
    const { code, stdout } = await cli("chat", "--json", ...args);
    expect([code, eventsIn(stdout)]).toEqual([1, [{ v: 1, type: "error", message: expect.stringContaining(problem) }]]);
  }
});

test("a plan's card ends the run instead of hanging it, and - reads stdin", async () => {
  const { chat, model } = await configFolder();
  const { code, stderr } = await chat(["/plan tidy up"], "-p", "-");
  expect([code, stderr]).toEqual([130, expect.stringContaining("not approved")]);
  expect(model.requests[0].prompt).toContain("tidy up");
});

test("two at once beside a live bot, with no chat tokens, share its ledger", async () => {
  const { bot, model, mention, chat } = await story("slack");
  bot.configure({ slack: { botToken: "$" + "{UNSET_BOT_TOKEN}" } });
  model.script(async ({ last }) => {
    await expect.poll(() => model.requests.length).toBeGreaterThan(1);
    return `Echo ${/one|two|three/.exec(last)}`;
  });
  const connections = chat.connections;
  const results = await Promise.all(["one", "two"].map((word) => bot.cli("chat", "-p", word)));
  expect(results).toEqual(["one", "two"].map((word) => ({ code: 0, stdout: `Echo ${word}\n`, stderr: "" })));
  expect(chat.connections).toBe(connections);
  await mention("three").shows("Echo three");
  const channels = async () => eventsIn((await bot.cli("cost", "--json")).stdout).map(({ channel }) => channel);
  await expect.poll(channels).toEqual(["terminal:local", "terminal:local", expect.stringMatching(/^slack:/)]);
});

test("--resume carries the conversation on, and a killed call is not run again", async () => {
  const { cli, chat, spawn, model, file } = await configFolder({ defaults: { mode: "bypass" } });
  // It lasts until the test removes its folder.
  const command = "echo x >> ran; while [ -e ran ]; do sleep 0.2; done";
  model.script(callsThenSays([{ name: "shell", args: { command } }]));
  const killed = spawn("chat", "-p", "Remember the heron.");
  await expect.poll(() => file("ran")).toBe("x\n");
  expect((await cli("chat", "-p", "Hi.", "--resume")).stderr).toContain("open in another terminal");
  await killed.kill();
  expect((await chat([], "--resume")).stdout).toContain("outcome unknown");
  model.script(() => "Yes.");
  expect((await cli("chat", "-p", "Still there?", "--resume")).stdout).toBe("Yes.\n");
  expect([file("ran"), model.requests.at(-1).prompt]).toEqual(["x\n", expect.stringContaining("heron")]);
});
