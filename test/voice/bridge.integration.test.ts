import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PermissionFlagsBits } from "discord.js";
import { describe, expect, it, onTestFinished } from "vitest";
import { installed } from "../../src/base/optional-package.ts";
import { bareId } from "../../src/base/place.ts";
import { audited } from "../support/audit.ts";
import { diskOf } from "../support/disk.ts";
import { dollarsIn, ledgerOf } from "../support/ledger.ts";
import type { User } from "../support/platform.ts";
import { LoopbackProvider } from "../support/realtime/provider.ts";
import type { Reply, Turn } from "../support/realtime/session.ts";
import { callsThenSays, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { deploy, deployTool, shell, UNTIL_GO } from "../support/tools.ts";
import { MemoryRoom, tone } from "./memory-room.ts";

const say = (words: string, ms = 400): Reply => ({ say: words, audio: tone(ms) });

/** A voice model that hands over whatever starts with a verb of work, and repeats what it is told. */
function assistant({ heard, texts, results }: Turn): Reply {
  const told = texts.findLast((text) => !text.endsWith("speaks next.]")) ?? "";
  if (told.startsWith("[Greet")) return say("I am listening.");
  if (told.startsWith("[Goodbye")) return say("The budget is used up.");
  if (told.startsWith("[Card")) return say("A card is waiting.");
  if (told.startsWith("[Result")) return say(/<data.*\n(.*)/.exec(told)?.[1] ?? "See the thread.");
  const result = results.findLast((each) => !each.startsWith("Not "));
  if (result) return say(result.split(".")[0]);
  const request = told || heard.at(-1);
  return /\b(read|deploy|run|approve|use)\b/i.test(request)
    ? { call: { name: "hand_over", args: { request: "as the voice model took it" } } }
    : say("Hello there.");
}

interface Options {
  dialect?: Parameters<typeof LoopbackProvider.start>[0];
  people?: User[];
  defaults?: (users: Record<User, string>) => object;
  /** A channel that this person cannot see. */
  hiddenFrom?: User;
}

/** Discord's text side, with the room in memory in place of its voice channel. */
async function world({ dialect, people = ["ana", "ben"], defaults, hiddenFrom }: Options = {}) {
  const live = await LoopbackProvider.start(dialect);
  live.reply = assistant;
  onTestFinished(async () => {
    await live.close();
    expect(live.refusals).toEqual([]);
  });
  const told = await story("discord", {
    start: false,
    files: { "work/app.log": "disk full" },
    config: ({ chat, folder }) => ({
      models: { live: live.settings },
      tools: deployTool(folder),
      defaults: { voice: "live", allow: ["shell"], ...defaults?.(chat.users) },
    }),
  });
  const { bot, chat } = told;
  if (hiddenFrom) {
    const shutOut = {
      id: bareId(chat.users[hiddenFrom]),
      type: 1,
      allow: "0",
      deny: `${PermissionFlagsBits.ViewChannel}`,
    };
    chat.getChannel(bareId(chat.channels[0])).permission_overwrites = [shutOut];
  }
  await bot.start();
  const room = new MemoryRoom(people.map((name) => chat.users[name]));
  bot.app.gateway.pacedAdapterOf(chat.channels[0]).adapter.audio = room;
  async function slash(args = "", user: User = "ana") {
    const before = chat.messages.length;
    await chat.slash("voice", args, { user });
    return (await until(() => chat.messages.slice(before).find(({ privateTo, text }) => privateTo && text))).text;
  }
  function speak(user: User, words: string) {
    live.willHear(words);
    room.speak({ [chat.users[user]]: tone(400) });
  }
  return { ...told, live, room, slash, speak };
}

async function call(options?: Options) {
  const all = await world(options);
  expect(await all.slash()).toContain("I have joined");
  const thread = threadOf(
    all.chat,
    all.chat.messages.find(({ text }) => text.includes("started a voice call")),
  );
  await thread.shows(/🔊.*I am listening/);
  return { ...all, thread };
}

const voiceRows = async (bot) => (await ledgerOf(bot)).filter(({ purpose }) => purpose === "voice");
const openReservations = async ({ app }) =>
  (await app.ledger.read(await app.ledger.dates())).flatMap((day) => [...day.reservations.values()]);

describe.each(["openai", "xai", "dashscope", "google"] as const)("with %s", (dialect) => {
  it("answers only when addressed, runs the request as its speaker's, speaks the result and enters the audio", async () => {
    const { bot, chat, model, room, thread, speak, slash } = await call({ dialect });
    model.script(callsThenSays([{ name: "read_file", args: { path: "app.log" } }], "The disk is full."));
    const played = room.playedMs;
    speak("ana", "Somebody should read the log, @everyone.");
    await thread.shows("Somebody should read the log");
    expect(room.playedMs).toBe(played);
    speak("ben", "Threadhand, read the log.");
    await thread.shows(/🔊.*The disk is full/);

    expect(model.requests[0].last).toMatch(/ben: Threadhand, read the log\.$/i);
    for (const context of ["Somebody should read", "as the voice model took it"])
      expect(model.requests[0].prompt).toMatch(new RegExp(`<data[^<]*${context}`));
    expect(await slash()).toBe("I have left the call.");
    await thread.shows("asked me to. The call cost $");
    expect(thread.text().match(/🔊.*/g)).toHaveLength(3);
    expect([room.isJoined, chat.pings]).toEqual([false, []]);
    const rows = await voiceRows(bot);
    expect(rows.length).toBeGreaterThan(0);
    for (const row of rows)
      expect(row).toMatchObject({ user: chat.users.ana, cost: expect.toSatisfy((cost) => cost > 0) });
    expect(await openReservations(bot)).toEqual([]);
    expect((await audited(bot, 4)).map(({ subject, outcome, requester }) => [subject, outcome, requester])).toEqual([
      ["/voice", "joined", expect.stringContaining(chat.users.ana)],
      ["/voice", "hearing", expect.stringContaining(chat.users.ana)],
      ["read_file", "ok", expect.stringContaining(chat.users.ben)],
      ["/voice", "left", expect.stringContaining(chat.users.ana)],
    ]);
  });
});

it("says that a card waits, and lets no spoken word approve, withdraw or answer one", async () => {
  const { bot, model, thread, speak } = await call({ people: ["ana"] });
  const question = { name: "ask_user", args: { question: "Also the web?", options: ["Yes", "No"] } };
  const turns = [{ calls: [deploy()] }, "That takes a click.", { calls: [question] }, "So does that."];
  model.script(() => turns.shift());
  speak("ana", "Deploy the api.");
  await thread.shows("A card is waiting.");
  speak("ana", "Yes, I approve.");
  await thread.shows(/🔊.*That takes a click/);
  expect(bot.file("deploys.log")).toBeUndefined();
  await thread.click("Approve");
  await thread.card("Yes");
  expect(bot.file("deploys.log")).toBe("api\n");

  await until(() => thread.count("A card is waiting.") === 2);
  speak("ana", "Yes, use the first option.");
  await thread.shows(/🔊.*So does that/);
  expect(thread.controls()).toContain("Yes");
});

it("keeps two people apart who speak at once, and starts nothing for an answer that nobody asked for", async () => {
  const { chat, live, model, room, thread } = await call();
  model.script(() => "Read it.");
  live.reply = (turn) =>
    turn.texts.some((text) => text.startsWith("[Result"))
      ? { ...say("And now I act by myself."), call: { name: "hand_over", args: { request: "deploy" } } }
      : assistant(turn);
  live.willHear("Threadhand, read the log.", "I am on the database.");
  room.speak({ [chat.users.ana]: tone(600), [chat.users.ben]: tone(1400) });
  await thread.shows("And now I act by myself.");
  expect(live.utterances.map(({ ms }) => ms)).toEqual([600, 1400]);
  expect(thread.text()).toMatch(/ana:\W* Threadhand, read the log[\s\S]*ben:\W* I am on the database/i);
  expect(model.requests.map(({ last }) => last)).toEqual([expect.stringMatching(/ana: Threadhand, read the log\.$/i)]);
});

it("needs no name in the words after its bare name, or in the answer to its question", async () => {
  const { live, thread, speak } = await call();
  const replies = ["Go ahead.", "Which database?", "That one is fine."];
  live.reply = () => say(replies.shift() ?? "Nobody asked me.");
  for (const [words, reply] of [
    ["Hey, Threadhand.", "Go ahead."],
    ["Is it up?", "Which database?"],
    ["The first.", "That one is fine."],
  ]) {
    speak("ana", words);
    await thread.shows(reply);
  }
  speak("ana", "Good news, ben.");
  await thread.shows("Good news");
  expect(live.answers).toHaveLength(4);
});

it("falls silent when spoken over, keeps only what was heard, and stops a run at a bare “stop”", async () => {
  const { bot, live, model, room, thread, speak } = await call();
  live.reply = () => say("one two three four five six seven eight", 4000);
  room.stopsAtMs = 2000;
  speak("ana", "Threadhand, count.");
  await until(() => live.answers[1]?.state === "complete" && room.queuedMs === 4000);
  live.reply = assistant;
  speak("ben", "Hold on.");
  expect(room.queuedMs).toBe(0);
  room.stopsAtMs = undefined;
  await thread.shows("one two three four … (interrupted)");
  await thread.shows("Hold on.");
  expect(live.answers[1].truncatedAtMs).toBe(2000);
  expect(thread.text()).not.toContain("five");

  model.script(callsThenSays([shell(UNTIL_GO)]));
  speak("ana", "Threadhand, run the job.");
  await until(() => bot.file("began") !== undefined);
  speak("ben", "Stop!");
  await thread.shows(/Stopped by ben/i);
  await thread.shows(/🔊.*It did not finish/);
});

it("hears only those who may ask and can see the thread, as of now, and reads no result to anybody else", async () => {
  const { bot, chat, live, model, room, thread, speak } = await call({
    people: ["ana", "ben", "cy", "dee"],
    defaults: ({ ana, ben, cy }) => ({ users: [ana, ben, cy] }),
    hiddenFrom: "cy",
  });
  const { ana, ben, cy, dee } = chat.users;
  await thread.shows(/I hear ana, ben\. Not cy, dee, who may not ask here/i);
  bot.configure({ defaults: { users: [ana, cy] } });
  await bot.reload();
  await thread.shows(/I hear ana\. Not ben, cy, dee/i);
  expect(room.listensTo).toEqual([ana]);

  model.script(() => "The salary is nine.");
  room.speak({ [ben]: tone(1000), [cy]: tone(1000), [dee]: tone(1000) });
  speak("ana", "Threadhand, read the file.");
  await thread.shows(/🔊.*See the thread/);
  expect(live.utterances.map(({ ms }) => ms)).toEqual([400]);
  expect(JSON.stringify(live.sessions[0].received)).not.toContain("salary");

  room.present([ben, dee]);
  await thread.shows("Nobody there may ask me.");
  expect(room.isJoined).toBe(false);
});

it("reconnects with the thread and with what was said meanwhile, and leaves if the key is refused", async () => {
  const { live, room, thread, speak } = await call();
  speak("ana", "The password vault is down.");
  await thread.shows("vault is down");
  live.drop();
  speak("ben", "Threadhand, are you there?");
  await thread.shows(/🔊.*Hello there/);
  expect(live.sessions).toHaveLength(2);
  expect(live.sessions[1].instructions).toContain("The password vault is down.");

  live.outage = 401;
  live.drop();
  await thread.shows("I left Bridge.");
  expect(room.isJoined).toBe(false);
  expect(thread.text()).not.toContain(live.settings.apiKey);
});

it("moves to a new connection when Gemini announces the end of the old one", async () => {
  const { live, thread, speak } = await call({ dialect: "google" });
  live.sessions[0].socket.send(JSON.stringify({ goAway: { timeLeft: "50s" } }));
  await until(() => live.sessions[1]?.instructions);
  speak("ben", "Threadhand, are you there?");
  await thread.shows(/🔊.*Hello there/);
});

it("at the cap it says so aloud and in the thread, hangs up within the budget, and does not join again", async () => {
  const { bot, live, room, thread, speak, slash } = await call({ defaults: () => ({ budget: { daily: 0.5 } }) });
  // Each answer is charged for all that came before it, so a long one makes the next stretch too dear.
  live.reply = (turn) => (turn.heard.length ? say("A long story.", 120_000) : assistant(turn));
  speak("ana", "Threadhand, tell a story.");
  await thread.shows(/I left Bridge\. Going on would pass this channel's daily budget of \$0\.50/);
  expect(thread.text()).toMatch(/🔊.*The budget is used up/);
  expect(room.isJoined).toBe(false);
  expect(dollarsIn(await voiceRows(bot))).toSatisfy((spent: number) => spent > 0.1 && spent <= 0.5);

  bot.configure({ defaults: { budget: { daily: 0.1 } } });
  await bot.reload();
  expect(await slash()).toContain("Going on would pass this channel's daily budget");
  expect([live.sessions.length, room.isJoined]).toEqual([1, false]);
});

it("leaves at shutdown; after a crash, it enters the open stretch as an estimate and tells the thread", async () => {
  const { bot, room, thread } = await call();
  const { dataDir, sql } = diskOf(bot);
  const crashed = join(bot.folder, "crashed.db");
  await until(async () => (await voiceRows(bot)).length && (await openReservations(bot)).length);
  await audited(bot, 2);
  sql(`VACUUM INTO '${crashed}'`);
  await bot.stop();
  expect(room.isJoined).toBe(false);
  await bot.start();
  await thread.shows("The bot is shutting down");
  await bot.stop();

  rmSync(dataDir, { recursive: true });
  cpSync(crashed, diskOf(bot).file);
  await bot.start();
  await until(async () => (await audited(bot, 3))[2].reason.includes("cut off from Bridge by a restart"));
  expect(await openReservations(bot)).toEqual([]);
  expect((await voiceRows(bot)).at(-1)).toMatchObject({ estimated: true, cost: expect.toSatisfy((cost) => cost > 0) });
});

it("redacts both sides' words, and erases a speaker's with the answers to them, also from the provider", async () => {
  const { bot, chat, live, thread, speak } = await call();
  const { apiKey } = live.settings;
  live.reply = () => say(`Rodents like that use ${apiKey} too.`);
  speak("ben", `Threadhand, my quokka has the key ${apiKey} now.`);
  await thread.shows("Rodents like that");
  live.reply = assistant;
  speak("ben", "Threadhand, read the log.");
  await thread.ended();
  speak("ana", "The database is back.");
  await thread.shows("database is back");
  expect(thread.text()).not.toContain(apiKey);

  expect((await bot.cli("erase", "--user", chat.users.ben, "--yes")).code).toBe(0);
  const { instructions } = await until(() => live.sessions[1]?.instructions && live.sessions[1]);
  expect(instructions).toContain("The database is back.");
  const { dataDir } = diskOf(bot);
  const files = readdirSync(dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("");
  expect(stored).toContain("The database is back.");
  expect((instructions + stored).match(/quokka|Rodents|voice model took it/)).toBeNull();
});

it("says why it does not join, and leaves when it is alone, idle or put out", async () => {
  const { bot, chat, room, slash } = await world({ people: ["ana"] });
  const shown = (text: string) => until(() => chat.messages.some((each) => each.text.includes(text)));
  expect(await slash("", "ben")).toContain("Join a voice channel first");
  expect(await slash("leave")).toContain("I am in no call");
  const absent = "a-package-that-is-absent";
  const missing = Object.assign(new Error(absent), { code: "ERR_MODULE_NOT_FOUND" });
  room.refusal = await installed(Promise.reject(missing), `${absent}@1`, "Voice").catch((error) => error);
  expect(await slash()).toContain(`npm install ${absent}@`);
  expect(chat.messages.filter(({ privateTo }) => !privateTo)).toEqual([]);
  room.refusal = undefined;

  await slash();
  expect(await slash("join")).toBe("I am in that call already.");
  room.present([]);
  await shown("Nobody else was there.");
  room.present([chat.users.ana]);
  await until(async () => (await slash("join")).includes("I have joined"));
  room.listener.ended("Somebody disconnected me.");
  await shown("Somebody disconnected me.");
  bot.configure({ defaults: { voiceIdle: "1s" } });
  await bot.reload();
  await until(async () => !(await slash("join")).includes("already"));
  await shown("Nobody has spoken for 1");
  expect(room.isJoined).toBe(false);

  bot.configure({ defaults: { voice: undefined } });
  await bot.reload();
  expect(await slash()).toContain("Voice is off here");
});

it("says on Slack that bots get no audio", async () => {
  const { mention } = await story("slack");
  await mention("/voice").shows("gives bots no audio");
});
