import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { SCRIPTED_AGENT } from "../support/acp-agent.ts";
import { audited } from "../support/audit.ts";
import { has } from "../support/programs.ts";
import { startSsh } from "../support/ssh.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const SECRET = "agent-only-secret-9731";
const files = { "agent.cjs": SCRIPTED_AGENT, "home/settings": "mine", "work/notes.md": "hi\n" };
const AGENT = { command: process.execPath, args: ["agent.cjs"], home: "home", env: { AGENT_KEY: SECRET } };

/** A process that has ended may stay listed, but without its command line. */
const isRunning = (pid: string) => existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`).length > 0;

async function withAgent(defaults: object = {}, acp: object = {}, more: { process?: boolean } = {}) {
  const world = await story("slack", {
    ...more,
    files,
    config: {
      limits: { runsPerPersonPerMinute: 100 },
      defaults: { allow: ["delegate(coder)"], ...defaults },
      agents: { coder: { description: "Writes code", acp: { ...AGENT, ...acp } } },
    },
  });
  const { bot, model, mention } = world;
  const plan = (task: string) => model.script(callsThenSays([{ name: "delegate", args: { agent: "coder", task } }]));
  const start = (task: string) => {
    plan(task);
    return mention("Have it coded.");
  };
  const result = () => model.requests.at(-1).results.at(-1);
  return {
    ...world,
    plan,
    start,
    result,
    resultOf: (task: string) => start(task).ended().then(result),
    answers: () => bot.file("answers")?.trim().split("\n"),
  };
}

it("judges an agent's requests by the rules of the bot's own tools, and never answers always", async () => {
  const { bot, resultOf, answers } = await withAgent({
    mode: "unattended",
    allow: ["delegate(coder)", "shell(npm test)", "edit_file(notes.md)"],
    deny: ["shell(rm *)", "write_file(locked)"],
    disable: ["web_fetch"],
  });
  const edit = (path: string, newText = "'b'") =>
    `await ask({ kind: "edit", content: [{ type: "diff", path: ${path}, oldText: "a", newText: ${newText} }] })`;
  const requests: [string, string, RegExp?][] = [
    [`(await run("npm test"))("failed")`, "failed"],
    [`(await run(["cat", "notes.md"]))()`, "ok"],
    [`(${edit(`process.cwd() + "/notes.md"`)})()`, "ok"],
    [`await run("npm test && sudo rm -r src")`, "denied", /A deny rule/],
    [`await run("cat notes.md", { cwd: "/etc" })`, "denied", /not provably read-only/],
    [`await ask({ kind: "delete", locations: [{ path: "notes.md" }] })`, "denied", /does not show the change/],
    [`await ask({ kind: "read", locations: [{ path: ".env" }] })`, "denied", /may hold secrets/],
    [`await ask({ kind: "switch_mode" })`, "denied", /coder__switch_mode/],
    [edit(`"locked/a"`), "denied", /write_file\(locked\)/],
    [edit(`"../threadhand.yaml"`), "failed", /outside the workspace/],
    [edit(`"notes.md"`, "process.env.AGENT_KEY"), "failed", /hold a secret/],
    [`await ask({ kind: "fetch" })`, "failed", /disabled/],
    [`await ask({ kind: "execute", title: "npm test" }, ["allow_always", "reject_always"])`, "failed", /just once/],
  ];

  const result = await resultOf(requests.map(([code]) => code).join(";\n"));

  expect(answers()).toEqual([...Array(3).fill("allow_once!"), ...Array(9).fill("reject_once!"), "cancelled"]);
  for (const [, , reason = /./] of requests) expect(result).toMatch(reason);
  const inner = (await audited(bot, requests.length + 1)).filter(({ member }) => member === "coder");
  const inOrder = inner.toSorted((a, b) => a.call.localeCompare(b.call, "en", { numeric: true }));
  expect(inOrder.map(({ outcome }) => outcome)).toEqual(requests.map(([, outcome]) => outcome));
  expect(JSON.stringify(inner)).not.toContain(SECRET);
});

it("stops an agent that ignores the cancel, with what it has started, and later resumes its session", async () => {
  const { bot, start, plan, result, answers } = await withAgent();
  const thread = start(`
    fs.writeFileSync("pid", String(require("node:child_process").spawn("sleep", ["600"], { detached: true }).pid));
    say("Working with " + process.env.AGENT_KEY + " on it.\\n");
    cancelled.then(() => fs.writeFileSync("cancelled", "yes"));
    await run("make");
    await never;`);
  await thread.card("Approve");
  await thread.shows(/Working with .* on it/);
  expect(thread.text()).not.toContain(SECRET);

  thread.stop();
  await thread.ended();

  expect([bot.file("cancelled"), answers()]).toEqual(["yes", ["cancelled"]]);
  await expect.poll(() => isRunning(bot.file("pid"))).toBe(false);
  await expect.poll(thread.controls).toEqual([]);
  plan(`say([past.includes("make"), fs.readFileSync(process.env.HOME + "/settings")].join())`);
  thread.say("Go on.");
  await thread.ended(2);
  expect(result()).toBe('<data source="tool">\ntrue,mine\n</data>');

  const homes = join(bot.app.settings.dataDir, "agents");
  const [session] = readdirSync(homes);
  expect((await bot.cli("erase", "--thread", session, "--yes")).stderr).toBe("");
  expect(readdirSync(homes)).toEqual([]);
});

it("cancels an agent when the requester writes while its card is open", async () => {
  const { bot, model, start, result } = await withAgent();
  const thread = start(`await run("make"); await cancelled; return { stopReason: "cancelled" }`);
  await thread.card("Approve");
  model.script(({ last }) => `Heard: ${last}`);

  thread.say("Not make.");

  await thread.shows(/Heard: .*Not make/s);
  expect(result()).toMatch(/coder was cancelled.*ana wrote/s);
  expect((await bot.cli("doctor")).stdout).toMatch(/ok +Agent coder +scripted 1\.0 starts/);
});

it("fails the call of an agent that is dead, silent, endless or missing, and says why", async () => {
  const { bot, start, resultOf, result } = await withAgent({ mode: "bypass" });
  const configure = (acp: object) => {
    bot.configure({ agents: { coder: { acp } } });
    return bot.reload();
  };
  const dying = start(`await run("make"); console.error("no memory for", process.env.AGENT_KEY); process.exit(3)`);
  await dying.shows("The connection to coder was lost while a shell call ran");
  await dying.ended();
  expect(result()).toMatch(/coder ended before it had answered, with exit code 3.*no memory for \[/s);

  expect(await resultOf(`throw new Error("No quota")`)).toContain("coder refused session/prompt: No quota.");
  expect(await resultOf(`return { stopReason: 7 }`)).toContain("does not follow the protocol");
  expect(await resultOf(`say("Half."); return { stopReason: "max_tokens" }`)).toMatch(/limit of tokens.*Half\./s);
  expect(await resultOf(`setInterval(() => say("x".repeat(1e5))); await never`)).toContain("1,000,000 characters");
  expect(await resultOf(`process.stdout.write("x".repeat(17e6)); await never`)).toContain("more than 16 MB");
  expect(await resultOf(`console.log("y\\n".repeat(1e5)); await never`)).toContain("does not speak the Agent Client");
  expect(await resultOf("/extensions install x")).toContain("Task: /extensions install x");

  await configure({ maxDuration: "1s" });
  expect(await resultOf(`setInterval(say, 50, "."); await cancelled`)).toMatch(/not done after.*acp\.maxDuration/);
  await configure({ maxDuration: "1h", timeout: "1s" });
  expect(await resultOf("await cancelled")).toContain("It was silent for 1.0s.");
  await configure({ timeout: "10m", command: "no-such-agent" });
  expect(await resultOf("say(1)")).toMatch(/could not be started. Check agents\.coder\.acp\.command.*not found/s);
});

it("enters what an agent adds to its session's cost, and cancels it at a cap", async () => {
  const { start, plan, bot, result } = await withAgent({ budget: { daily: 1 } });
  const thread = start("cost(0.1); cost(0.25)");
  expect((await thread.ended()).text).toContain("~$0.2512");

  plan("cost(1.25); await cancelled");
  thread.say("More.");

  await thread.card("Allow more");
  await thread.click("Allow more");
  expect((await thread.ended(2)).text).toContain("~$1.00");
  expect(result()).toContain("It has used up this channel's daily budget.");
  expect((await bot.cli("cost")).stdout).toMatch(/coder.*\$1\.25/);
});

it("counts agents in two threads together under a cap", async () => {
  const { start, result } = await withAgent({ budget: { perRun: 5, daily: 1 } });
  await start(`cost(0.6); await run("make")`).card("Approve");
  const second = start(`setInterval(cost, 50, 0.6); await cancelled`);

  await second.click("Allow more");
  await second.ended();

  expect(result()).toContain("It has used up this channel's daily budget.");
});

it("charges an agent's spend once across a kill, and says that a restart ended its next task", async () => {
  const { bot, start, plan, result } = await withAgent({}, {}, { process: true });
  const thread = start(`cost(1); await run("make"); await run("make all")`);
  await thread.card("Approve");
  await until(async () => /coder.*\$1\.00/.test((await bot.cli("cost")).stdout));
  await thread.click("Deny");
  await until(() => thread.messages().some(({ text, controls }) => controls.length > 0 && text.includes("make all")));
  await bot.restart();
  expect((await thread.ended()).text).toContain("~$1.00");

  plan(`cost(1.25); await run("make"); await cancelled`);
  thread.say("Go on.");
  await thread.card("Approve");
  await bot.restart("SIGTERM");

  expect((await thread.ended(2)).text).toContain("~$0.25");
  expect(result()).toContain("coder was cancelled. Not run: the bot had to restart.");
});

it("refuses the requests of an agent that was disabled while it worked", async () => {
  const { bot, start, result, answers } = await withAgent();
  const thread = start(`await run("make")`);
  await thread.card("Approve");
  bot.configure({ defaults: { disable: ["coder"] } });
  await bot.reload();

  await thread.click("Approve");
  await thread.ended();

  expect([answers(), result()]).toEqual([["reject_once!"], expect.stringContaining("coder is disabled here")]);
});

it("gives two members that call an agent at once the same session", async () => {
  const { bot, model, mention } = await withAgent();
  bot.configure({ agents: { a: { description: "A", prompt: "A" }, b: { description: "B", prompt: "B" } } });
  await bot.reload();
  const delegate = (agent: string, task: string) => ({ name: "delegate", args: { agent, task } });
  const ofMember = [delegate("coder", `fs.appendFileSync("sessions", sessionId + " ")`)];
  const ofLeader = [delegate("a", "Pass it on."), delegate("b", "Pass it on.")];
  model.script((request) => callsThenSays(request.last.includes("Pass it on.") ? ofMember : ofLeader)(request));

  await mention("Have it coded.").ended();

  expect(bot.file("sessions")).toMatch(/^(s\d+ )\1$/);
});

it.runIf(await has("bubblewrap"))("starts unasked in the sandbox, which keeps the bot's files from it", async () => {
  const node = dirname(dirname(process.execPath));
  const { bot, resultOf, mention } = await withAgent(
    { sandbox: "bubblewrap", allow: [] },
    { home: undefined, files: [node] },
  );
  const sees = ["notes.md", "../threadhand.yaml", "../home"].map((path) => `fs.existsSync("${path}")`);
  expect(await resultOf(`say([${sees}, fs.readdirSync(process.env.HOME).length].join())`)).toContain(
    "true,false,false,1",
  );
  expect((await bot.cli("doctor")).stdout).toMatch(/fail +Agent coder +It has no network/);

  await mention("/freeze 1h").shows("freeze");
  expect(await resultOf(`fs.writeFileSync("a", "")`)).toContain("change freeze");
  expect(bot.file("a")).toBeUndefined();
});

it.runIf(await has("sshd"))("works in a remote workspace, where starting it asks", async () => {
  const ssh = await startSsh();
  onTestFinished(ssh.close);
  const remote = ssh.settings();
  mkdirSync(remote.dir, { recursive: true });
  const { start, result, bot } = await withAgent(
    { allow: [], remote: { ssh: remote } },
    { args: ["-e", SCRIPTED_AGENT], home: undefined, env: { HOME: remote.dir } },
  );
  const thread = start(`(await run("make"))(); say("Made.")`);
  await thread.click("Approve");
  await until(() =>
    thread.messages().some(({ text, controls }) => controls.length > 0 && text.includes("member coder")),
  );
  await thread.click("Approve");
  await thread.ended();

  expect(result()).toContain("Made.");
  expect([existsSync(join(remote.dir, "answers")), bot.file("answers")]).toEqual([true, undefined]);
});
