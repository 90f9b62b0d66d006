import { describe, expect, it } from "vitest";
import { audited } from "../support/audit.ts";
import { cluster } from "../support/cluster.ts";
import { answerTo } from "../support/private-messages.ts";
import { hasRedis } from "../support/redis.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell, UNTIL_GO, write } from "../support/tools.ts";

const rollback = {
  description: "Roll back",
  run: ["sh", "-c", 'touch "$THREADHAND_WORKSPACE/undone"'],
  duringFreeze: true,
};

describe.each(PLATFORMS)("on %s", (platform) => {
  it("stops an open card but not the rollback, across a restart, until /unfreeze", async () => {
    const { bot, chat, model, mention } = await story(platform, {
      config: ({ chat, folder }) => ({
        tools: { ...deployTool(folder), rollback },
        channels: { [chat.channels[1]]: { mode: "bypass", approvers: [chat.users.dee] } },
      }),
    });
    model.script(callsThenSays([deploy()]));
    const [early, patient] = [mention("Deploy api."), mention("Deploy api, too.")];
    await Promise.all([early.card("Approve"), patient.card("Approve")]);

    await mention("/freeze 1h", { user: "dee", channel: 1 }).shows("You are not allowed to set or end a freeze");
    await mention("/freeze for 1h 30m: *checkout* is down", { user: "ben", channel: 2 }).shows(
      /by ben holds until .* UTC: “.*checkout.* is down”/,
    );
    await Promise.all([early, patient].map((thread) => thread.shows("Approving runs nothing now")));
    await bot.restart();
    await early.click("Approve");
    await early.shows(/deploy call did not run.*by ben.*is down/);
    await early.ended();

    model.script(callsThenSays([shell("touch made"), write("notes.md"), shell("ls"), { name: "rollback", args: {} }]));
    await mention("Undo it.", { channel: 1 }).shows("Done.");
    expect(model.requests.at(-1).results[0]).toMatch(/freeze by ben.*is down/);
    expect(["deploys.log", "made", "notes.md", "undone"].map(bot.file)).toEqual([undefined, undefined, "hi", ""]);

    await mention("/unfreeze", { user: "dee", channel: 1 }).shows("You are not allowed");
    await mention("/unfreeze").shows("ana ended the freeze");
    await until(() => !patient.text().includes("freeze"));
    await patient.click("Approve");
    await until(() => bot.file("deploys.log"));
    expect((await audited(bot, 10)).filter(({ subject }) => subject.startsWith("/"))).toMatchObject([
      { outcome: "frozen", by: [`ben (${chat.users.ben})`], channel: chat.channels[2], reason: "*checkout* is down" },
      { outcome: "unfrozen", by: [`ana (${chat.users.ana})`] },
    ]);
  });
});

it("lets a running command finish, and refuses the next", async () => {
  const { bot, model, mention } = await story("slack", { config: { defaults: { mode: "bypass" } } });
  model.script(callsThenSays([shell(`${UNTIL_GO}; touch first`), shell("touch second")]));
  const thread = mention("Do both.");
  await until(() => bot.file("began") === "");
  thread.say("/freeze");
  await thread.shows("holds until /unfreeze");
  bot.write("go", "");
  await thread.shows("Done.");
  expect([bot.file("first"), bot.file("second")]).toEqual(["", undefined]);
});

it("refuses a memory note, and a runbook's check that is not provably read-only", async () => {
  const steps = ["df .", "touch checked"].map((run) => ({ name: run, tool: "rollback", verify: { run } }));
  const { bot, chat, model, mention } = await story("slack", {
    files: { "runbooks/undo.yaml": JSON.stringify({ steps }) },
    config: { runbooks: "./runbooks", tools: { rollback }, defaults: { mode: "bypass", inspect: ["host"] } },
  });
  await answerTo(chat, "freeze", "1h release day");
  model.script(callsThenSays([{ name: "memory_save", args: { text: "A fact." } }]));
  await mention("Remember it.").ended();
  expect(model.requests.at(-1).results[0]).toContain("release day");
  expect(await answerTo(chat, "memory")).toContain("I remember nothing");

  const thread = mention("/run undo");
  await thread.shows(/check was not run.*release day/);
  expect(thread.text()).toMatch(/✓.*df \./);
  expect([bot.file("undone"), bot.file("checked")]).toEqual(["", undefined]);
});

it("keeps a freeze when it is only asked about, or when the new one is not valid", async () => {
  const { chat, mention } = await story("discord");
  const first = await answerTo(chat, "freeze", "2h release day");
  const [said] = first.match(/A change freeze.*release day”/);
  expect(await answerTo(chat, "freeze", "400d")).toContain("may be 365 days");
  expect(await answerTo(chat, "freeze", `1h ${"x".repeat(501)}`)).toContain("500 characters");
  for (const word of ["off", "status", "0m"]) expect(await answerTo(chat, "freeze", word)).toContain("Nothing changed");
  for (const command of ["freeze", "status"]) expect(await answerTo(chat, command)).toContain(said);
  await mention("/freeze 1500ms latency").shows("until /unfreeze: “1500ms latency”");
});

it.runIf(hasRedis)("reaches a worker in another process, whose gateway has been replaced", async () => {
  const { add, bot, chat, model, mention } = await cluster("discord");
  const [first] = await Promise.all([add("gateway"), add("worker")]);
  model.script(callsThenSays([shell("touch made")]));
  const thread = mention("Touch it.");
  await thread.card("Approve");
  expect(await answerTo(chat, "freeze", "1h")).toContain("holds until");
  await thread.shows("Approving runs nothing now");
  await first.kill("SIGTERM");
  await add("gateway");
  await until(() => chat.connections === 2);
  await thread.click("Approve");
  await thread.shows("shell call did not run");
  expect(bot.file("made")).toBeUndefined();
});
