import { describe, expect, it, vi } from "vitest";
import { setDate } from "../support/clock.ts";
import { USERS } from "../support/discord/guild.ts";
import type { Saying } from "../support/platform.ts";
import { PLATFORMS, story } from "../support/story.ts";
import { threadOf } from "../support/thread.ts";

async function watching(platform: (typeof PLATFORMS)[number], from?: string) {
  const world = await story(platform, {
    config: ({ chat }) => ({
      triggers: { pages: { from: from ?? chat.users.otherbot, channel: chat.channels[0], prompt: "Triage this." } },
    }),
  });
  const alert = (text: string, how?: Saying) => world.mention(text, { user: "otherbot", mention: false, ...how });
  return { ...world, alert };
}

describe.each(PLATFORMS)("a trigger with `from` on %s", (platform) => {
  it("runs once under that bot's message, which is data, and under no other", async () => {
    const { bot, chat, model, mention, alert } = await watching(platform);
    const thread = alert("/stop db-3 is at 97%", { rich: true });
    chat.redeliver(thread.root);
    await thread.ended();
    expect(model.requests[0].prompt).toMatch(
      /<data source="thread">\n.*otherbot.*\n\/stop db-3 is at 97%\n<\/data>.*Triage this\.$/s,
    );

    thread.say("Still firing.", { user: "otherbot" });
    alert("In another channel.", { channel: 1 });
    alert("A person's words.", { user: "dee" });
    alert("Long over.", { at: Date.now() - 3_600_000 });
    await mention("Done?").ended();
    await bot.stop();
    const missed = alert("db-4 is down", { deliver: false });
    await bot.start();
    chat.redeliver(thread.root);
    chat.edit(thread.root, "db-3 is at 99%", { mention: false });
    await missed.ended();
    await mention("And now?").ended();
    expect(model.requests.map(({ prompt }) => prompt.match(/db-\d|Done|And now/)?.[0])).toEqual([
      "db-3",
      "Done",
      "db-4",
      "And now",
    ]);
  });
});

it("ends an exchange with a bot that answers every post, and stays quiet after a restart", async () => {
  const { bot, chat, model, mention, alert } = await watching("discord");
  setDate(Date.now());
  let thread = alert("Echo.");
  for (let round = 0; round < 20; round++) {
    await thread.ended();
    // Past Discord's limit on new threads.
    vi.setSystemTime(Date.now() + 6000);
    thread = alert("Echo.");
  }
  await thread.shows("limit of 20 runs an hour");
  const ignored = [alert("Echo.")];
  await bot.restart();
  ignored.push(alert("Echo."));
  chat.redeliver(thread.root);
  thread.say("Look at this one.");
  await Promise.all([thread.ended(), mention("Hello.").ended()]);
  expect(model.requests).toHaveLength(22);
  expect(model.requests.find(({ last }) => last.includes("this one"))?.prompt).toContain("Echo.");
  expect([thread.count("limit of"), ...ignored.map((each) => each.messages().length)]).toEqual([1, 0, 0]);
});

it.each(["slack:B77", "slack:A77"])("knows a Slack webhook, which has no member id, as %s", async (from) => {
  const { chat } = await watching("slack", from);
  const fields = { text: "Fire", subtype: "bot_message", user: undefined, bot_id: "B77", app_id: "A77" };
  const thread = threadOf(chat, chat.publish({ author: "otherbot", channel: 0 }, fields).shown);
  expect((await thread.ended()).text).toContain("OK.");
});

it("knows a Discord webhook by its id, and passes over its reply to this bot", async () => {
  const { chat, model } = await watching("discord", "discord:777");
  const post = (content: string, more = {}) => {
    const extra = { webhook_id: "777", author: { id: "777", username: "Grafana" }, ...more };
    return chat.post(chat.getChannel(chat.channels[0].split(":")[1]), { content }, { author: "otherbot", extra });
  };
  const { raw } = chat.stored.get(chat.say("Ours.", { mention: false, deliver: false }).id);
  post("An answer", { type: 19, referenced_message: { ...raw, author: { id: USERS.self, username: "threadhand" } } });
  const thread = threadOf(chat, post("Fire").shown);
  await thread.ended();
  expect(model.requests.map(({ prompt }) => prompt)).toEqual([
    expect.stringContaining("Grafana (a bot) posted:\nFire"),
  ]);
});
