import { describe, expect, it } from "vitest";
import { newGate } from "../support/gate.ts";
import { toldPrivately } from "../support/private-messages.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { shell, UNTIL_GO, write } from "../support/tools.ts";

const BYPASS = { config: { defaults: { mode: "bypass" } } };

/** A first answer that stays open until the returned function is called. Later ones repeat the last message. */
function holdFirst(model) {
  const gate = newGate();
  model.script(({ last }) =>
    model.requests.length === 1 ? { text: ["First ", gate.wait, "answer."] } : `Heard ${last}`,
  );
  return gate.open;
}

describe.each(PLATFORMS)("on %s", (platform) => {
  it("runs once however often a mention arrives, and not for a link preview or another bot", async () => {
    const { chat, model, mention } = await story(platform);
    const thread = mention("See https://example.com");
    chat.redeliver(thread.root);
    await thread.ended();
    chat.redeliver(thread.root);
    chat.unfurl(thread.root);
    thread.say("Thanks, bot!", { user: "otherbot" });

    thread.say("cost");
    const report = await thread.shows("Today");
    expect(report.text).toContain("$0.0006");
    thread.say("/status");
    await thread.shows("Idle");
    expect(model.requests).toHaveLength(1);
    expect(thread.count("OK.")).toBe(1);
  });

  it("delivers a long answer, a long fenced block and three-byte text whole", async () => {
    const { model, mention } = await story(platform);
    const words = Array.from({ length: 1000 }, (_, i) => `word${String(i).padStart(4, "0")}`);
    const keys = Array.from({ length: 320 }, (_, i) => `key${i}: value${i}`);
    const text = `${words.join(" ")}\n\n\`\`\`yaml\n${keys.join("\n")}\n\`\`\`\n\n${"語".repeat(5000)}`;
    model.script(() => ({ text, chunkSize: 500 }));
    const thread = mention("Tell me everything.");
    await thread.ended();
    await expect.poll(() => thread.count("語")).toBe(5000);

    expect(thread.text().match(/word\d{4}/g)).toEqual(words);
    expect(thread.text().match(/key\d+: value\d+/g)).toEqual(keys);
    for (const message of thread.messages()) expect(message.text.split("```").length % 2).toBe(1);
  });

  it("notifies nobody by a post, an edit or a card", async () => {
    const { chat, model, mention } = await story(platform);
    const pings = `@everyone @here <!channel> <@&${chat.group.split(":")[1]}> <@${chat.users.ben.split(":")[1]}>`;
    const question = { name: "ask_user", args: { question: pings, options: [pings] } };
    model.script(({ results }) =>
      results.length
        ? `${pings} Done.`
        : { text: pings, chunkSize: 3, paceMs: 2, calls: [shell(`touch '${pings}'`), question] },
    );
    const thread = mention("Quote it.");
    await thread.click("Deny with a reason…", "ben", pings);
    await thread.click("Something else…", "ana", pings);
    await thread.shows("Done.");
    expect(chat.pings).toEqual([]);
  });

  it("never cuts an emoji in half, for the platform or the model", async () => {
    const emoji = (count: number) => `x${"😀".repeat(count)}`;
    const { chat, model, mention } = await story(platform, { files: { "work/big.txt": emoji(200_000) } });
    model.script(callsThenSays([shell("cat big.txt"), shell(`touch a # ${emoji(5000)}`)], emoji(7000)));
    const thread = mention(emoji(100));
    await thread.click("Deny");
    await thread.ended();

    const texts = chat.messages.flatMap(({ history }) => history.map(({ text }) => text));
    texts.push(...model.requests.flatMap(({ prompt, results }) => [prompt, ...results]));
    expect(texts.filter((text) => !text.isWellFormed() || text.includes("\ufffd"))).toEqual([]);
  });

  it("keeps a long answer, a card and an error in the thread it was asked in", async () => {
    const { chat, model, mention } = await story(platform);
    model.script(({ results }) =>
      results.length ? { status: 401 } : { text: "long ".repeat(3000), chunkSize: 1000, calls: [write("a.md")] },
    );
    const root = chat.say("db-3 is slow", { mention: false, user: "ben" });
    const thread = mention("Look into it.", { thread: root.id });
    await thread.click("Approve");
    await thread.shows("Failed.");

    const threads = chat.messages.filter(({ author }) => author === "self").map((message) => message.thread);
    expect(threads.length).toBeGreaterThan(2);
    expect(new Set(threads)).toEqual(new Set([root.id]));
  });

  it("says so when the model returns nothing", async () => {
    const { model, mention } = await story(platform);
    model.script(() => ({ text: "" }));
    await mention("Hello?").shows("The model returned nothing");
  });

  it("stops during the second of three calls, and goes on with a valid history", async () => {
    const { bot, model, mention } = await story(platform, BYPASS);
    model.script(({ results }) =>
      results.length ? "Going on." : { calls: [shell("touch one"), shell(UNTIL_GO), shell("touch three")] },
    );
    const thread = mention("Do three things.");
    await until(() => bot.file("began") !== undefined);
    thread.stop("dee");
    await thread.shows("Stopped by dee");

    thread.say("continue");
    await thread.shows("Going on.");
    expect([bot.file("one"), bot.file("three")]).toEqual(["", undefined]);
    expect(model.requests[1].results).toEqual([
      expect.any(String),
      expect.stringContaining("cut short"),
      expect.stringContaining("Not finished"),
    ]);
  });

  it("takes a typed stop like the reaction", async () => {
    const { bot, model, mention } = await story(platform, BYPASS);
    model.script(callsThenSays([shell(UNTIL_GO)]));
    const thread = mention("Take your time.");
    await until(() => bot.file("began") !== undefined);
    thread.say("STOP");
    await thread.shows("Stopped by ana");
    expect(model.requests).toHaveLength(1);
  });

  it("goes on after 🛑 on an earlier run, or from a guest", async () => {
    const { bot, chat, model, mention } = await story(platform, BYPASS);
    const thread = mention("Hello");
    const earlier = await thread.ended();
    model.script(callsThenSays([shell(UNTIL_GO)]));
    const request = thread.say("Now work.");
    await until(() => bot.file("began") !== undefined);
    chat.react(earlier, "🛑");
    thread.stop();
    chat.react(request, "🛑", "guest");
    thread.say("/status");
    await thread.shows("Mode");

    bot.write("go", "");
    await thread.shows("Done.");
    expect(thread.text()).not.toContain("Stopped");
  });

  it("queues another person's request, and says so", async () => {
    const { model, mention } = await story(platform);
    const release = holdFirst(model);
    const thread = mention("One");
    await thread.shows("First");
    thread.say("Two", { user: "ben" });
    await thread.shows("Queued behind");
    expect(model.requests).toHaveLength(1);

    release();
    await thread.shows("Heard ben: Two");
    await expect.poll(() => thread.text()).not.toContain("Queued");
    expect(thread.count("First answer.")).toBe(1);
  });

  it("needs no mention in a DM", async () => {
    const { model, mention } = await story(platform);
    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.", { channel: "ana" });
    await thread.click("Approve");
    await thread.shows("Done.");
  });

  it("turns a guest away without calling the model", async () => {
    const { chat, model, mention } = await story(platform);
    await mention("Hello", { user: "guest" }).shows("not allowed");
    await chat.slash("cost", "", { user: "guest" });
    await toldPrivately(chat, "guest", "not allowed");
    expect(model.requests).toEqual([]);
  });

  it("lets only the listed users and groups ask", async () => {
    const { mention } = await story(platform, { config: ({ chat }) => ({ defaults: { users: [chat.group] } }) });
    await mention("Hello", { user: "dee" }).shows("not allowed");
    await mention("Hello", { user: "cy" }).shows("OK.");
  });

  it("answers /help, /status and a mistyped command without the model", async () => {
    const { chat, model, mention } = await story(platform);
    const help = await mention("Help").shows("/status");
    for (const name of ["cost", "stop", "compact", "fork", "plan", "goal", "run", "memory"])
      expect(help.text).toContain(`/${name}`);
    await mention("/cots").shows("There is no command");
    await chat.slash("help");
    await toldPrivately(chat, "ana", "/status");
    expect(model.requests).toEqual([]);

    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.");
    await thread.card("Approve");
    thread.say("/status", { user: "ben" });
    expect((await thread.shows("Mode")).text).toMatch(/Waiting for approval.*for ana.*Create a\.md/s);
    expect(model.requests).toHaveLength(1);
  });
});

it("answers a mention of the bot's managed role on Discord", async () => {
  const { mention } = await story("discord");
  await mention("Hello", { mention: "role" }).shows("OK.");
});

it("answers only listed people in a Discord DM", async () => {
  const { model, mention } = await story("discord");
  await mention("Hello", { channel: "dee" }).shows("not allowed");
  expect(model.requests).toEqual([]);
});

it("refuses a request when it cannot look the person up", async () => {
  const { chat, model, mention } = await story("slack");
  chat.fail({ on: "lookup", with: "error", times: 3, containing: "UANA" });
  await mention("Hello").shows("could not check");
  expect(model.requests).toEqual([]);
  await mention("Hello again").shows("OK.");
});

it("needs no mention while one person is alone with it, and takes other messages as context", async () => {
  const { model, mention } = await story("slack");
  model.script(() => `Answer ${model.requests.length}.`);
  const thread = mention("One");
  await thread.shows("Answer 1.");
  thread.say("Two", { mention: false });
  await thread.shows("Answer 2.");

  thread.say("It is the disk.", { mention: false, user: "ben" });
  thread.say("I agree, ben.", { mention: false });
  thread.say("Three");
  await thread.shows("Answer 3.");
  expect(model.requests[2].prompt).toMatch(/ben: It is the disk.\n<\/data>\n.*\nana: I agree, ben.\nana: Three$/);
});

it("needs a mention again once someone else has used a command in the thread", async () => {
  const { model, mention } = await story("slack");
  const thread = mention("One");
  await thread.ended();
  thread.say("cost", { user: "ben" });
  await thread.shows("Today");
  thread.say("Cheap, ben.", { mention: false });
  thread.say("Two");
  await thread.ended(2);
  expect(model.requests.map(({ last }) => last)).toEqual(["ana: One", "ana: Two"]);
});

it("lets the requester stop while look-ups fail", async () => {
  const { bot, chat, model, mention } = await story("slack");
  model.script(callsThenSays([write("a.md")]));
  const thread = mention("Make a note.");
  await thread.card("Approve");
  await bot.restart();
  chat.fail({ on: "lookup", with: "error", times: 99 });
  thread.stop();
  await thread.shows("Stopped by ana");
});

it("says why a slash command could not open its thread", async () => {
  const { chat } = await story("slack");
  chat.fail({ on: "post", with: "forbidden" });
  await chat.slash("plan", "tidy up");
  expect((await toldPrivately(chat, "ana", "not accepted")).text).toContain("Slack");
});

it("adds the requester's next message to the run in progress", async () => {
  const { bot, model, mention } = await story("slack", BYPASS);
  model.script(({ results }) => (results.length ? "Done." : { calls: [shell(UNTIL_GO)] }));
  const thread = mention("Check api.");
  await until(() => bot.file("began") !== undefined);
  thread.say("And web too.");
  await thread.shows("at my next step");
  bot.write("go", "");

  await thread.shows("Done.");
  await thread.shows("Added to the request");
  expect(model.requests.map(({ last }) => last)).toEqual(["ana: Check api.", "ana: And web too."]);
});

it("stops only the queued request that 🛑 is on", async () => {
  const { chat, model, mention } = await story("slack");
  const release = holdFirst(model);
  const thread = mention("One");
  const second = thread.say("Two", { user: "ben" });
  await thread.shows("Queued behind");
  chat.react(second, "🛑", "ben");
  await thread.shows("Stopped by ben");
  release();
  await thread.shows("First answer.");
  expect(model.requests).toHaveLength(1);
});

it("stops a request whose file is still on its way", async () => {
  const { model, mention } = await story("slack");
  model.script(() => ({ end: "hang" }));
  const thread = mention("Read this.", { files: [{ name: "big.log", content: Buffer.alloc(20 * 2 ** 20, "a") }] });
  thread.say("stop");
  await thread.shows("Stopped by ana");
});

describe("limits", () => {
  const limited = (limits: object) => story("slack", { config: { limits } });

  it("refuses what is over a person's requests a minute, and not another person", async () => {
    const { model, mention } = await limited({ runsPerPersonPerMinute: 1 });
    const first = mention("One");
    await first.shows("OK.");
    await mention("Two").shows("limit of 1 request a minute");
    first.say("/fork");
    await first.shows("limit of 1 request a minute");
    await mention("Three", { user: "ben" }).shows("OK.");
    expect(model.requests).toHaveLength(2);
  });

  it("refuses what a thread's queue cannot hold, without flooding it, and still takes commands", async () => {
    const { model, mention } = await limited({ queuedPerThread: 1 });
    const release = holdFirst(model);
    const thread = mention("One");
    await thread.shows("First");
    for (let i = 2; i < 9; i++) thread.say(`Number ${i}`, { user: "ben" });
    await thread.shows("The same goes for any more");
    thread.say("/status");
    await thread.shows("1 request queued");
    expect(thread.count("not accepted")).toBe(3);
    release();
    await thread.shows("Heard ben: Number 2");
  });

  it("makes a run wait for a free slot, and says so", async () => {
    const { model, mention } = await limited({ concurrentRuns: 1 });
    const release = holdFirst(model);
    await mention("One").shows("First");
    const second = mention("Two");
    await second.shows("Waiting for a free slot");
    expect(model.requests).toHaveLength(1);
    release();
    await second.shows("Heard ana: Two");
  });

  it("refuses a message or a command that is too long", async () => {
    const { chat, model, mention } = await limited({ messageChars: 50 });
    await mention("x".repeat(51)).shows("limit of 50 characters");
    await chat.slash("plan", "x".repeat(51));
    await toldPrivately(chat, "ana", "too long");
    expect(model.requests).toEqual([]);
  });

  it("tells the thread and the model of an attachment that is too large", async () => {
    const { chat, model } = await limited({ attachmentMb: 0.001 });
    const thread = threadOf(chat, chat.say("Read it.", { files: [{ name: "big.log", content: "x".repeat(2000) }] }));
    await thread.shows("attachmentMb");
    await thread.shows("OK.");
    expect(model.requests[0].prompt).toContain("big.log could not be read");
  });
});
