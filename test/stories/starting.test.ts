import { describe, expect, it, vi } from "vitest";
import { setDate } from "../support/clock.ts";
import { toldPrivately } from "../support/private-messages.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deployTool, shell, UNTIL_GO } from "../support/tools.ts";

const drill = (...steps: object[]) => ({ "runbooks/drill.yaml": JSON.stringify({ description: "A drill", steps }) });
const FAILING = drill({
  name: "Try",
  do: "Try it.",
  attempts: 1,
  verify: { run: "echo checked >> checks.txt; false" },
});
const runbooks = "./runbooks";

describe.each(PLATFORMS)("Retry on %s", (platform) => {
  it("needs the right to ask as it is now, and a runbook that is not disabled", async () => {
    const { bot, chat, mention } = await story(platform, { files: FAILING, config: { runbooks } });
    const thread = mention("/run drill", { user: "dee" });
    await thread.card("Retry");
    bot.configure({ defaults: { users: [chat.users.ana], disable: ["drill"] } });
    await bot.restart();
    await thread.click("Retry", "dee");
    await toldPrivately(chat, "dee", "not allowed to use me");
    await thread.click("Retry", "ana");
    await toldPrivately(chat, "ana", "drill is disabled");
    expect([bot.file("checks.txt"), thread.controls()]).toEqual(["checked\n", ["Retry"]]);
  });
});

describe("Retry", () => {
  it("keeps the first requester, whose vote still does not count", async () => {
    const { bot, chat, mention } = await story("slack", {
      files: drill({ name: "Ship", tool: "deploy", with: { service: "api" } }),
      config: ({ chat, folder }) => ({
        runbooks,
        tools: deployTool(folder, { approvals: 2 }),
        defaults: { approvers: [chat.group] },
      }),
    });
    const thread = mention("/run drill");
    await thread.click("Deny", "cy");
    await thread.click("Retry", "ben");
    expect((await thread.card("Approve")).text).toContain("Requested by ana");
    await thread.click("Approve", "ana");
    await toldPrivately(chat, "ana", "does not count");
    await thread.click("Approve", "ben");
    await thread.click("Approve", "cy");
    await thread.shows("Completed");
    expect(bot.file("deploys.log")).toBe("api\n");
  });

  it("expires", async () => {
    const config = { runbooks, defaults: { approvalTimeout: "1h" } };
    const { bot, mention } = await story("slack", { files: FAILING, config });
    const thread = mention("/run drill");
    await thread.card("Retry");
    await bot.stop();
    setDate(Date.now() + 3_600_000);
    await bot.start();
    await thread.shows("Expired");
    expect(thread.controls()).toEqual([]);
  });

  it("is listed by /status, and dismissed by 🛑", async () => {
    const { chat, mention } = await story("slack", { files: FAILING, config: { runbooks } });
    const thread = mention("/run drill");
    const card = await thread.card("Retry");
    thread.say("/status");
    await thread.shows("Needs a decision");
    chat.react(card, "🛑");
    await until(() => !thread.controls().length);
  });
});

it("stops a runbook that was disabled while it waited on a card", async () => {
  const { bot, mention } = await story("slack", {
    files: drill({ name: "Ship", tool: "deploy", with: { service: "api" } }),
    config: ({ folder }) => ({ runbooks, tools: deployTool(folder) }),
  });
  const thread = mention("/run drill");
  await thread.card("Approve");
  bot.configure({ defaults: { disable: ["drill"] } });
  await bot.restart();
  await thread.click("Approve");
  await thread.shows("drill is disabled here");
  expect(bot.file("deploys.log")).toBeUndefined();
});

describe.each(PLATFORMS)("on %s", (platform) => {
  it("has stored a request by the time it shows 👀, and fetches its file after a restart", async () => {
    const { bot, chat, model, mention } = await story(platform);
    const adapter = bot.app?.gateway?.pacedAdapters.get(platform)?.adapter;
    if (adapter) vi.spyOn(adapter, "download").mockReturnValue(new Promise(() => {}));
    const thread = mention("The database is down.", { user: "ben", mention: false });
    const request = thread.say("Look at this.", { files: [{ name: "app.log", content: "ERROR" }] });
    await until(() => request.reactions.length);
    // Without a history, catching up cannot find the request again.
    chat.fail({ on: "history", with: "forbidden", times: 100 });
    await bot.restart();
    await until(() => model.requests.length);
    expect(bot.file(/attachments\S+/.exec(model.requests[0].prompt)?.[0] ?? "")).toBe("ERROR");
  });

  it("takes a file as the answer to a question", async () => {
    const { model, mention } = await story(platform);
    model.script(callsThenSays([{ name: "ask_user", args: { question: "Which log?" } }]));
    const thread = mention("Why did it crash?");
    await thread.shows("Which log?");
    thread.say("", { files: [{ name: "app.log", content: "ERROR" }] });
    await thread.shows("Done.");
    expect(model.requests[1].results[0]).toMatch(/ana answered: .*app\.log/);
  });

  it("takes a message to a colleague as neither an answer nor a request", async () => {
    const { chat, model, mention } = await story(platform);
    model.script(callsThenSays([{ name: "ask_user", args: { question: "Which host?" } }]));
    const thread = mention("Restart it.");
    await thread.shows("Which host?");
    thread.say(`<@${chat.users.ben.split(":")[1]}> do you know?`, { mention: false });
    thread.say("db-3", { mention: false });
    await thread.shows("Done.");
    expect(model.requests.map(({ results }) => results)).toEqual([[], ["ana answered: db-3"]]);
  });

  it("runs no request that was deleted, and lets a started command end", async () => {
    const { bot, chat, model, mention } = await story(platform, { config: { defaults: { mode: "bypass" } } });
    model.script(callsThenSays([shell(`${UNTIL_GO}; touch ended`)]));
    const thread = mention("A thread.", { user: "cy", mention: false });
    const running = thread.say("Hold on.");
    await until(() => bot.file("began") !== undefined);
    const queued = thread.say("Purge the cache.", { user: "ben" });
    await thread.shows("Queued");
    chat.delete(queued);
    chat.delete(running);
    const session = await bot.app?.sessions.find({ channel: chat.channels[0], thread: thread.root.id });
    await until(() => session?.state.runs.every(({ deleted }) => deleted));
    bot.write("go", "");
    await until(() => session?.state.runs.every(({ end }) => end));
    expect([bot.file("ended"), model.requests.length]).toEqual(["", 1]);
  });

  it("answers a mention that is edited in, once", async () => {
    const { bot, chat, model, mention } = await story(platform);
    model.script(() => `Answer ${model.requests.length}.`);
    const thread = mention("Hello.");
    await thread.shows("Answer 1.");
    const message = thread.say("Is it draining?", { user: "ben", mention: false });
    chat.edit(message, "Is it draining?");
    await thread.shows("Answer 2.");
    await bot.restart();
    chat.edit(message, "Is the queue draining?");
    thread.say("The last word.");
    await thread.shows("Answer 3.");
    expect(model.requests[2].last).toBe("ana: The last word.");
  });
});

it("reads a thread whose first contact is a slash command, and shows who typed it", async () => {
  const { chat, model, mention } = await story("discord");
  const thread = mention("db-3 is slow.", { user: "ben", mention: false });
  thread.say("Since noon.", { user: "cy", mention: false });
  await chat.slash("plan", "find the cause", { thread: thread.root.id });
  await thread.shows(/ana asked: .*plan find the cause/);
  await until(() => model.requests.length);
  expect(model.requests[0].prompt).toMatch(/db-3 is slow.*Since noon.*find the cause/s);
});

it("marks the gap in a thread that is too long to read whole", async () => {
  const { model, mention } = await story("slack");
  const thread = mention("The root.", { user: "ben", mention: false });
  for (let n = 0; n < 260; n++) thread.say(`Remark ${n}.`, { user: "ben", mention: false, deliver: false });
  thread.say("Sum it up.");
  await until(() => model.requests.length);
  expect(model.requests[0].prompt).toMatch(/The root\.\n[^\n]*left out[^\n]*\nben: Remark.*Remark 259/s);
});

describe("what the model has not been told yet", () => {
  async function afterRunbook() {
    const told = await story("slack", { files: drill({ name: "Look", do: "Find it." }), config: { runbooks } });
    told.model.script(() => (told.model.requests.length === 1 ? "A stale resolver." : "Asked."));
    const thread = told.mention("/run drill");
    await thread.shows("Completed");
    thread.say("It began at noon.", { user: "ben", mention: false });
    return { ...told, thread };
  }

  it("goes into a fork", async () => {
    const { chat, model, thread } = await afterRunbook();
    thread.say("/fork");
    const { thread: fork } = await until(() => chat.messages.find(({ text }) => text.includes("I remember")));
    chat.say("What was it?", { thread: fork });
    await until(() => model.requests[1]);
    expect(model.requests[1].prompt).toMatch(/stale resolver.*began at noon/s);
  });

  it("is cleared by /reset", async () => {
    const { model, thread } = await afterRunbook();
    thread.say("/reset");
    await thread.shows("afresh");
    thread.say("What was it?");
    await thread.shows("Asked.");
    expect(model.requests[1].prompt).toBe("ana: What was it?");
  });
});
