import { describe, expect, it, vi } from "vitest";
import { audited } from "../support/audit.ts";
import { setDate } from "../support/clock.ts";
import { toldPrivately } from "../support/private-messages.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { shell, UNTIL_GO, write } from "../support/tools.ts";

const HOUR = 3_600_000;

const ask = (options: string[], multi_select = false) =>
  callsThenSays([{ name: "ask_user", args: { question: "Which one?", options, multi_select } }]);

describe.each(PLATFORMS)("on %s", (platform) => {
  it("approves only the call whose card was clicked", async () => {
    const { bot, chat, model, mention } = await story(platform);
    model.script(callsThenSays([write("first.md"), write("second.md")]));
    const thread = mention("Make two notes.");
    const [first, second] = [await thread.shows("Create first.md"), await thread.shows("Create second.md")];
    await chat.click(second, "Approve", "ben");
    await thread.shows("Approved by ben");
    expect(first.controls).toContain("Approve");

    await chat.click(first, "Deny", "ana");
    await thread.shows("Done.");
    expect([bot.file("first.md"), bot.file("second.md")]).toEqual([undefined, "hi"]);
  });

  it("runs once when Approve is clicked twice after a restart", async () => {
    const { bot, chat, model, mention } = await story(platform);
    model.script(callsThenSays([shell("echo ran >> count")]));
    const thread = mention("Count.");
    const card = await thread.card("Approve");
    await bot.restart();
    await Promise.all([chat.click(card, "Approve", "ben"), chat.click(card, "Approve", "ben")]);
    await thread.shows("Done.");
    await chat.click(card, "Deny", "ana");
    await toldPrivately(chat, "ana", "already settled");

    expect(bot.file("count")).toBe("ran\n");
    await thread.shows("Approved by ben");
    expect(card.controls).toEqual([]);
    expect((await audited(bot, 2)).filter(({ kind }) => kind === "vote")).toHaveLength(1);
  });

  it("lets an outsider's Deny change nothing", async () => {
    const { bot, chat, model, mention } = await story(platform);
    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.");
    await thread.click("Deny", "dee");
    await toldPrivately(chat, "dee", "not allowed");
    await thread.click("Approve", "ben");
    await thread.shows("Done.");
    expect(bot.file("a.md")).toBe("hi");
    expect(thread.text()).not.toContain("dee");
  });

  it.each(["&<>", "```", "@everyone "])("attaches a command that is too long for a card, full of %s", async (piece) => {
    const { chat, model, mention } = await story(platform);
    const command = `touch a # ${piece.repeat(4000)} the end`;
    model.script(callsThenSays([shell(command)]));
    const thread = mention("Run it.");
    const card = await thread.card("Approve");
    expect(card.text).toContain("Only the start fits");
    expect(chat.messages.flatMap(({ files }) => files).map(({ content }) => `${content}`)).toEqual([command]);

    await thread.click("Deny");
    await thread.shows("Denied by ana");
    expect(card.controls).toEqual([]);
  });

  it("opens no card whose attachment could not be sent", async () => {
    const { chat, model, mention } = await story(platform);
    chat.fail({ on: "upload", with: "forbidden", times: 99 });
    model.script(callsThenSays([shell(`touch a # ${"x".repeat(9000)}`)]));
    const thread = mention("Run it.");
    await thread.shows("Done.");
    expect(model.requests[1].last).toContain("undelivered");
    expect(thread.text()).not.toContain("Requested by");
  });

  it("records a card that cannot be posted as undelivered, not as denied", async () => {
    const { bot, chat, model, mention } = await story(platform);
    chat.fail({ on: "post", with: "forbidden", containing: "Approve", times: 99 });
    model.script(callsThenSays([write("a.md")]));
    mention("Make a note.");
    // On Discord, this refusal moves the run to the channel.
    await until(() => chat.messages.some(({ text }) => text.includes("card undelivered")));
    expect(await audited(bot, 1)).toMatchObject([{ outcome: "undelivered", by: [] }]);
    expect(bot.file("a.md")).toBeUndefined();
  });

  it("acknowledges the click and settles the card while the work still runs", async () => {
    const { bot, model, mention } = await story(platform);
    model.script(callsThenSays([shell(UNTIL_GO)]));
    const thread = mention("Take your time.");
    await thread.click("Approve");
    await thread.shows("Approved by ana");
    await until(() => bot.file("began") !== undefined);
    expect(model.requests).toHaveLength(1);
    bot.write("go", "");
    await thread.shows("Done.");
  });

  it("gives the model the reason for a denial", async () => {
    const { model, mention } = await story(platform);
    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.");
    await thread.click("Deny with a reason…", "ben", "Not during the freeze");
    await thread.shows("Denied by ben: Not during the freeze");
    await thread.shows("Done.");
    expect(model.requests[1].last).toMatch(/Denied by ben.*Not during the freeze/);
  });

  it("withdraws open cards on a stop", async () => {
    const { bot, chat, model, mention } = await story(platform);
    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.");
    const card = await thread.card("Approve");
    chat.react(card, "🛑");
    await thread.shows("Withdrawn");
    await thread.shows("Stopped by ana");
    await chat.click(card, "Approve", "ben");
    await toldPrivately(chat, "ben", "Withdrawn");
    expect(bot.file("a.md")).toBeUndefined();
  });

  it("spells out characters that would make a command look like another", async () => {
    const { model, mention } = await story(platform);
    model.script(callsThenSays([shell("echo a\u00a0#; touch \u202egpj.b\u200b\ufe00\r\u001b[2K")]));
    const { text } = await mention("Run it.").card("Approve");
    expect(text).toContain(String.raw`echo a\u{a0}#; touch \u{202e}gpj.b\u{200b}\u{fe00}\u{d}\u{1b}[2K`);
    expect(text).toContain("Hidden characters");
    expect(text).not.toMatch(/\u202e|\r/);
  });

  it.each([
    ["a 120-character option", ["short", `${"long ".repeat(23)}tail!`], 1],
    ["30 options", Array.from({ length: 30 }, (_, i) => `host-${i}`), 29],
    ["two options with the same text", ["other", "same", "same"], 2],
  ])("returns the full value of %s", async (_, options, index) => {
    const { chat, model, mention } = await story(platform);
    model.script(ask(options));
    const thread = mention("Ask me.");
    const card = await thread.card("Something else…");
    await chat.choose(card, [card.controls[index]], "ana");
    await thread.shows("Done.");
    expect(model.requests[1].last).toBe(`ana answered: ${options[index]}`);
  });

  it("takes several options, from the requester or an approver only", async () => {
    const { chat, model, mention } = await story(platform);
    model.script(ask(["api", "web", "db"], true));
    const thread = mention("Ask me.", { user: "dee" });
    const card = await thread.card("api");
    await chat.choose(card, ["web"], "cy");
    await toldPrivately(chat, "cy", "Only the person who asked");
    await chat.choose(card, ["api", "db"], "dee");
    await thread.shows("Answered by dee: api, db");
    await thread.shows("Done.");
    expect(model.requests[1].last).toBe("dee answered: api\ndb");
  });

  it("takes a free answer from the dialog, or from the requester's reply", async () => {
    const { model, mention } = await story(platform);
    model.script(ask(["api", "web"]));
    const typed = mention("Ask me.");
    await typed.click("Something else…", "ben", "the cache");
    await typed.shows("Done.");
    expect(model.requests[1].last).toBe("ben answered: the cache");

    const replied = mention("Ask me again.");
    await replied.card("api");
    replied.say("the queue", { mention: false });
    await replied.shows("Done.");
    expect(model.requests[3].last).toBe("ana answered: the queue");
  });
});

it("expires a card while the bot is down, and one that it found open at the start", async () => {
  const { bot, chat, model, mention } = await story("slack", { config: { defaults: { approvalTimeout: "1h" } } });
  model.script(callsThenSays([write("a.md")]));
  const whileDown = mention("Make a note.");
  const card = await whileDown.card("Approve");
  await bot.stop();
  setDate(Date.now() + HOUR);
  await bot.start();
  await chat.click(card, "Approve", "ben");
  await toldPrivately(chat, "ben", "xpired");
  await whileDown.shows("Done.");
  expect(model.requests[1].last).toContain("expired");

  const asked = Date.now();
  const afterwards = mention("Try again.");
  await afterwards.card("Approve");
  await bot.stop();
  setDate(asked + HOUR - 1000);
  await bot.start();
  await afterwards.shows("Expired");
  expect(bot.file("a.md")).toBeUndefined();
});

it("allows one command for one thread, across a restart", async () => {
  const { bot, model, mention } = await story("slack");
  model.script(({ messages, last }) =>
    messages.at(-1)?.role === "tool"
      ? `Done ${model.requests.length}.`
      : { calls: [shell(last.slice("ana: ".length))] },
  );
  const thread = mention("touch a");
  expect((await thread.card("Allow for this thread")).text).toContain("shell(touch a)");
  await thread.click("Allow for this thread", "ben");
  await thread.shows("Done 2.");
  await bot.restart();
  thread.say("touch a");
  await thread.shows("Done 4.");
  expect((await audited(bot, 3))[2]).toMatchObject({ rule: "shell(touch a)", outcome: "ok" });

  thread.say("touch a b");
  await thread.card("Approve");
  await mention("touch a").card("Approve");
  thread.say("/status");
  await thread.shows(/Allowed for this thread: `?shell\(touch a\)/);
});

it("ignores a click that names a card of another channel", async () => {
  const { bot, chat, model, mention } = await story("slack");
  model.script(callsThenSays([write("a.md")]));
  const card = await mention("Make a note.").card("Approve");
  // As if the message had been shared there.
  const stored = chat.stored(card);
  vi.spyOn(chat, "stored").mockReturnValue(stored);
  await chat.click({ ...card, channel: 1 }, "Approve", "ben");
  await toldPrivately(chat, "ben", "no longer on record");
  expect(bot.file("a.md")).toBeUndefined();
});

it("takes 🛑 on a card that is on the screen but not yet on record", async () => {
  const { bot, chat, model, mention } = await story("slack");
  const { messages } = bot.app.sessions;
  const [get, set] = [messages.get.bind(messages), messages.set.bind(messages)];
  let missed = false;
  messages.get = (key) =>
    get(key).finally(() => {
      missed = true;
    });
  model.script((request) => {
    messages.set = (...record) => until(() => missed).then(() => set(...record));
    return callsThenSays([write("a.md")])(request);
  });
  const thread = mention("Make a note.");
  chat.react(await thread.card("Approve"), "🛑");
  await thread.shows("Stopped by ana");
});
