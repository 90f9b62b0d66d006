import { expect, it, onTestFinished } from "vitest";
import { BRIDGE, startVoice } from "../support/discord/voice/server.ts";
import { dollarsIn, ledgerOf } from "../support/ledger.ts";
import { has } from "../support/programs.ts";
import { LoopbackProvider } from "../support/realtime/provider.ts";
import { loudness, speech } from "../support/speech.ts";
import { callsThenSays, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";

const equipped = (await has("openssl")) && (await has("espeak-ng"));
const SAGA = `${"It began on a Monday and it went on and on ".repeat(60)}until the very end`;

it.runIf(equipped)("in a Discord voice channel, the bot reads a log, waits for a click and gives way", async () => {
  const live = await LoopbackProvider.start();
  onTestFinished(() => live.close());
  live.reply = ({ heard, texts }) => {
    const [asked, told] = [heard.join(), texts.join()];
    if (told.includes("[Result")) return { say: /disk is full|Deployed/.exec(told)?.[0] };
    if (told.includes("[Card")) return { say: "A card is waiting" };
    if (/log|deploy/.test(asked)) return { call: { name: "hand_over", args: { request: asked } } };
    if (asked.includes("approve")) return { say: "Please click" };
    return { say: asked.includes("history") ? SAGA : told.includes("[Greet") ? "Hello" : undefined };
  };
  let voice: Awaited<ReturnType<typeof startVoice>>;
  const { bot, chat, model } = await story("discord", {
    files: { "work/app.log": "ERROR the disk is full\n" },
    async config({ chat }) {
      voice = await startVoice(chat);
      return { models: { live: live.settings }, defaults: { voice: "live" } };
    },
  });
  const say = (text: string) => {
    live.willHear(text);
    return voice.say("ana", speech(text));
  };

  voice.move("ana", BRIDGE);
  await chat.slash("voice");
  const thread = threadOf(chat, await until(() => chat.messages.find(({ text }) => text.includes("voice call"))));
  await thread.shows("listening");
  expect(voice.botChannel).toBe(BRIDGE);
  /** The thread has the words, and ana's client has played their sound. */
  const saysAloud = async (words: string) => {
    await thread.shows(`**Threadhand:** ${words}`);
    await expect.poll(() => voice.heard.length).toBe(Math.ceil(speech(words).length / 480));
    const played = Int16Array.from(voice.heard.splice(0).flatMap((frame) => [...frame]));
    expect(loudness(played)).toBeGreaterThan(loudness(speech(words)) / 2);
  };
  await saysAloud("Hello");
  await thread.shows("I hear ana");

  model.script(({ messages }) =>
    messages.at(-1)?.role === "tool"
      ? `It says: ${JSON.stringify(messages.at(-1))}`
      : { calls: [{ name: "read_file", args: { path: "app.log" } }] },
  );
  await say("Read the log");
  await thread.shows("**ana:** Read the log");
  await saysAloud("disk is full");

  model.script(callsThenSays([{ name: "shell", args: { command: "echo v2 >> deployed" } }], "Deployed."));
  await say("Now deploy it");
  await thread.card("Approve");
  await saysAloud("A card is waiting");
  await say("Yes I approve");
  await saysAloud("Please click");
  expect(bot.file("deployed")).toBeUndefined();
  await thread.click("Approve", "ben");
  await saysAloud("Deployed");
  expect(bot.file("deployed")).toBe("v2\n");

  await say("Tell me the history");
  const saga = await until(() => live.answers.find(({ reply }) => reply.say === SAGA));
  await until(() => voice.heard.length > 50);
  await say("Hold on a moment");
  const cut = await thread.shows("(interrupted)");
  expect(cut.text).toContain("It began");
  expect(thread.text()).not.toContain("very end");
  await thread.shows("**ana:** Hold on a moment");
  await until(() => saga.truncatedAtMs !== undefined && !voice.session.speaking);
  await expect.poll(() => voice.heard.length * 20).toBe(saga.truncatedAtMs);

  voice.move("self", null);
  await thread.shows("removed from the voice channel");
  const audio = (await ledgerOf(bot)).filter(({ purpose }) => purpose === "voice");
  for (const way of ["input", "output"] as const) expect(audio.some(({ usage }) => usage.audio?.[way])).toBe(true);
  expect(dollarsIn(audio)).toBeGreaterThan(0);
  expect(live.refusals).toEqual([]);
});
