import { describe, expect, it } from "vitest";
import { configFolder } from "../adapters/terminal/harness.ts";
import { startA2aAgent, type Turn } from "../support/a2a-agent.ts";
import { apiConfig, CI } from "../support/api.ts";
import { newGate } from "../support/gate.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { write } from "../support/tools.ts";
import { rootsIn } from "../support/webhook.ts";

const TOKEN = "made-up-billing-token-71c2";
const TASK = { name: "delegate", args: { agent: "billing", task: "Is invoice 42 paid?" } };
const ALLOWED = { allow: ["delegate(billing)"] };
const agents = (url: string) => ({ billing: { description: "Knows invoices", a2a: { url, token: TOKEN } } });
const billing = (script: (turn: Turn) => unknown) => startA2aAgent(script, { token: TOKEN });
const worksOn = (turn: Turn) => new Promise(() => turn.status("WORKING", "Reading invoices"));
const asksTheYear = (turn: Turn) =>
  turn.status("INPUT_REQUIRED", "Which year?", { data: { options: ["2025", "2026"] } });

describe.each(PLATFORMS)("a remote agent on %s", (platform) => {
  it("completes a task with a question across kills of the bot, and gets each message once", async () => {
    const finishing = newGate();
    const remote = await billing(async (turn) => {
      if (!turn.isAnswer) return asksTheYear(turn);
      turn.status("WORKING", "Reading invoices");
      await finishing.wait();
      turn.artifact(`Paid in ${turn.text}, says ${TOKEN}.`);
      turn.status("COMPLETED");
    });
    const { bot, model, mention } = await story(platform, { config: { agents: agents(remote.url) }, process: true });
    model.script(callsThenSays([TASK]));
    const thread = mention("Check invoice 42.");
    const approval = await thread.card("Approve");
    expect(approval.text).toContain("Send a task to billing");
    expect(approval.text).toContain("Is invoice 42 paid?");
    expect(remote.requests).toEqual([]);

    // The agent has the task, and the bot dies before it hears so.
    remote.intercept = ({ method, handle }) => method === "SendMessage" && handle();
    await thread.click("Approve", "ben");
    await until(() => remote.turns.length);
    await bot.stop();
    remote.intercept = undefined;
    await bot.start();
    expect((await thread.card("2026")).text).toMatch(/billing.*Which year\?/s);

    await bot.restart();
    await thread.click("2026");
    await thread.shows("Reading invoices");
    await bot.stop();
    finishing.open();
    await bot.start();
    await thread.shows("Done.");

    expect(remote.turns.map(({ text }) => text)).toEqual(["Is invoice 42 paid?", "2026"]);
    expect(new Set(remote.turns.map(({ taskId }) => taskId)).size).toBe(1);
    expect(model.requests.at(-1).results).toEqual([expect.stringMatching(/^<.*Paid in 2026/s)]);
    expect(JSON.stringify(model.requests) + thread.text() + bot.log()).not.toContain(TOKEN);
    expect(thread.text()).not.toMatch(/unknown/i);
    const { stdout } = await bot.cli("audit", "--json");
    const records = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(records.filter(({ kind, tool }) => kind === "tool" && tool === "delegate")).toMatchObject([
      { args: TASK.args, by: [expect.stringContaining("ben")], outcome: "ok" },
    ]);
  });
});

describe("a remote agent", () => {
  it("gets nothing that was denied, and a later task of the thread continues the context", async () => {
    const remote = await billing((turn) => turn.status("COMPLETED", "Paid."));
    const { bot, model, mention } = await story("slack", { config: { agents: agents(remote.url) } });
    model.script(callsThenSays([TASK]));
    const thread = mention("Check invoice 42.");
    await thread.click("Deny", "ben");
    await thread.ended();
    expect(remote.requests).toEqual([]);

    bot.configure({ defaults: ALLOWED });
    await bot.reload();
    for (const run of [2, 3]) {
      thread.say("Again.");
      await thread.ended(run);
    }
    await mention("Elsewhere.").ended();
    expect(remote.turns.map(({ contextId }) => contextId === remote.turns[0].contextId)).toEqual([true, true, false]);
  });

  it.each([
    ["works", worksOn, "Reading invoices"],
    ["asks", asksTheYear, "Which year?"],
    ["has not replied yet", worksOn, undefined],
  ])("has its task cancelled by a stop while it %s", async (_, script, shown) => {
    const remote = await billing(script);
    if (!shown) remote.intercept = ({ method, handle }) => method === "SendMessage" && handle();
    const { model, mention } = await story("slack", { config: { agents: agents(remote.url), defaults: ALLOWED } });
    model.script(callsThenSays([TASK]));
    const thread = mention("Check invoice 42.");
    await (shown ? thread.shows(shown) : until(() => remote.turns.length));
    thread.stop();
    await thread.shows("Stopped by ana");
    expect(remote.cancelled).toEqual([remote.turns[0].taskId]);
    await expect.poll(thread.controls).toEqual([]);

    model.script(() => "Still here.");
    thread.say("And now?");
    await thread.shows("Still here.");
    expect(model.requests.at(-1).results).toEqual([expect.stringContaining("billing cancelled the task.")]);
  });

  it("has its task cancelled once it is disabled, and the model learns of a task at one that was removed", async () => {
    const remote = await billing(asksTheYear);
    const { bot, model, mention } = await story("slack", { config: { agents: agents(remote.url), defaults: ALLOWED } });
    model.script(callsThenSays([TASK]));
    const threads = [mention("Check invoice 42."), mention("Check it again.")];
    await Promise.all(threads.map((thread) => thread.card("2026")));
    async function resultAfter(changes: Record<string, unknown>, thread: (typeof threads)[number]) {
      bot.configure(changes);
      await bot.reload();
      await thread.click("2026");
      await thread.ended();
      return model.requests.at(-1).results[0];
    }

    expect(await resultAfter({ defaults: { disable: ["billing"] } }, threads[0])).toMatch(
      /billing was sent the task.*billing cancelled the task/,
    );
    expect(await resultAfter({ agents: undefined, defaults: { disable: [], allow: [] } }, threads[1])).toMatch(
      /billing was sent the task.*not cancelled, and may go on/,
    );
    expect([remote.cancelled.length, remote.turns.length]).toEqual([1, 2]);
  });

  it("has its task cancelled when its question expires", async () => {
    const remote = await billing(asksTheYear);
    const defaults = { ...ALLOWED, approvalTimeout: "1s" };
    const { model, mention } = await story("slack", { config: { agents: agents(remote.url), defaults } });
    model.script(callsThenSays([TASK]));
    await mention("Check invoice 42.").ended();
    expect(remote.cancelled).toHaveLength(1);
    expect(model.requests.at(-1).results).toEqual([expect.stringContaining("Nobody answered")]);
  });

  it("leaves the outcome unknown if it drops a task without a word", async () => {
    const remote = await billing(worksOn);
    remote.intercept = ({ method, response }) => method === "SendMessage" && response.destroy();
    const { model, mention } = await story("slack", { config: { agents: agents(remote.url), defaults: ALLOWED } });
    model.script(callsThenSays([TASK]));
    const thread = mention("Check invoice 42.");
    await thread.shows("The connection to billing was lost");
    await thread.shows("Done.");
    expect(model.requests.at(-1).results).toEqual([expect.stringMatching(/^Outcome unknown/)]);
    expect(remote.requests.filter((method) => method === "SendMessage")).toHaveLength(1);
  });

  it("takes a runbook's step as a call of delegate, and not as its agent", async () => {
    const remote = await billing((turn) => turn.status("COMPLETED", "Paid."));
    const runbook = (step: object) => JSON.stringify({ description: "Check", steps: [{ name: "Ask", ...step }] });
    const { model, mention } = await story("slack", {
      config: { agents: agents(remote.url), defaults: ALLOWED, runbooks: "./runbooks" },
      files: {
        "runbooks/check.yaml": runbook({ tool: "delegate", with: TASK.args }),
        "runbooks/wrong.yaml": runbook({ agent: "billing", do: "Check it." }),
      },
    });
    await mention("/run check").shows("Completed");
    expect(remote.turns.map(({ text }) => text)).toEqual([TASK.args.task]);
    await mention("/run wrong").shows("tool: delegate");
    expect(model.requests).toEqual([]);
  });

  it("is waited for by a one-shot run in the terminal", async () => {
    const remote = await billing(worksOn);
    remote.intercept = ({ method }) => void (method === "GetTask" && remote.turns[0].status("COMPLETED", "Paid."));
    const { cli, model } = await configFolder({ agents: agents(remote.url), defaults: ALLOWED });
    model.script(callsThenSays([TASK]));
    expect(await cli("chat", "-p", "Check invoice 42.")).toMatchObject({ code: 0, stdout: "Done.\n" });
    expect(model.requests.at(-1).results).toEqual([expect.stringContaining("Paid.")]);
  });

  it("is never reached by an eval, whose case answers for it", async () => {
    const remote = await billing(worksOn);
    const cases = [{ name: "paid", ask: "Go.", results: { delegate: "Paid." }, expect: { asks: ["delegate"] } }];
    const { bot, model } = await story("slack", {
      config: { agents: agents(remote.url) },
      files: { "cases.yaml": JSON.stringify({ cases }) },
      start: false,
    });
    model.script(callsThenSays([TASK]));
    expect(await bot.cli("eval", "cases.yaml")).toMatchObject({ code: 0 });
    expect(model.requests.at(-1).results).toEqual([expect.stringContaining("Paid.")]);
    expect(remote.requests).toEqual([]);
  });
});

describe("two Threadhands", () => {
  it("pass a question to the caller's people, and keep an approval with the callee's", async () => {
    const callee = await story("discord", {
      config: ({ chat }) => ({ api: { ...apiConfig(chat), a2a: { channel: chat.channels[0] } } }),
    });
    const caller = await story("slack", {
      config: {
        agents: { billing: { description: "Bills", a2a: { url: callee.bot.url, token: CI } } },
        defaults: ALLOWED,
      },
    });
    const question = { name: "ask_user", args: { question: "Which years?", options: ["2025", "2026"] } };
    const turns = [{ calls: [question] }, { calls: [write("paid.md")] }, "It is paid."];
    callee.model.script(({ results }) => turns[results.length]);
    caller.model.script(callsThenSays([TASK]));

    const here = caller.mention("Check invoice 42.");
    expect((await here.card("2026")).text).toMatch(/billing/);
    await here.click("2026");
    await here.shows("needs approval or sign-in on its side");
    expect(callee.model.requests.at(-1).results).toEqual([expect.stringContaining("2026")]);
    await Promise.all([caller.bot.restart(), callee.bot.restart()]);
    await expect.poll(here.controls).toEqual([]);
    expect(callee.bot.file("paid.md")).toBeUndefined();

    const there = threadOf(callee.chat, rootsIn(callee.chat)[0]);
    await there.click("Approve", "ben");
    await here.ended();
    expect(callee.bot.file("paid.md")).toBe("hi");
    expect(caller.model.requests.at(-1).results).toEqual([expect.stringContaining("It is paid.")]);

    // A later task goes to the same thread, and a stop here ends its run there.
    callee.model.script(() => ({ end: "hang" }));
    const before = callee.model.requests.length;
    const request = here.say("And invoice 43?");
    await until(() => callee.model.requests.length > before);
    caller.chat.react(request, "🛑");
    await there.shows("Stopped");
    expect(rootsIn(callee.chat)).toHaveLength(1);

    const { stdout } = await caller.bot.cli("doctor", "--json");
    expect(stdout).toContain('"check":"Agent billing","status":"ok"');
  });
});
