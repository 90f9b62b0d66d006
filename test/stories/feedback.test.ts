import { expect, test } from "vitest";
import { withApi } from "../support/api.ts";
import type { User } from "../support/platform.ts";
import { callsThenSays, PLATFORMS } from "../support/story.ts";
import { until } from "../support/thread.ts";

async function answered(platform: (typeof PLATFORMS)[number]) {
  const world = await withApi(platform, {
    config: ({ chat }) => ({ defaults: { users: [chat.users.ana, chat.users.dee] } }),
  });
  const { bot, model, mention } = world;
  model.script(callsThenSays([{ name: "write_file", args: { path: "a.md", content: "a" } }]));
  const thread = mention("Make a note.");
  const card = await thread.card("Approve");
  await thread.click("Approve");
  const answer = await thread.ended();
  const latest = async () => (await world.as("ana").get("/runs")).runs[0];
  const { id } = await until(latest);
  const nameOf = (user: string) => Object.keys(world.chat.users).find((name) => world.chat.users[name] === user);
  async function ratings(): Promise<Partial<Record<User, string>>> {
    const { feedback } = await world.as("ana").get(`/runs/${id}`);
    return Object.fromEntries(feedback.map(({ by, rating }) => [nameOf(by.id), rating]));
  }
  async function metrics() {
    const text = await (await fetch(`${bot.url}/metrics`, { headers: { connection: "close" } })).text();
    const samples = text.matchAll(/^threadhand_feedback_(\w+)\{rating="(\w+)"\} (\d+)/gm);
    return Object.fromEntries(Array.from(samples, ([, name, rating, value]) => [`${name} ${rating}`, Number(value)]));
  }
  return { ...world, thread, card, answer, latest, ratings, metrics };
}

test.each(PLATFORMS)(
  "on %s, each person has one rating of an answer, which they can change and take back",
  async (platform) => {
    const { bot, chat, model, thread, card, answer, latest, ratings, metrics } = await answered(platform);
    // Neither a card nor a request is an answer, and cy may not use the bot.
    chat.react(card, "👎", "ben");
    chat.react(thread.root, "👎", "dee");
    chat.react(answer, "👎", "cy");
    chat.react(answer, "👍", "ana");
    chat.react(answer, "👍", "ana");
    chat.react(answer, "👍🏽", "ana");
    chat.react(answer, "👎", "dee");
    await expect.poll(ratings).toEqual({ ana: "up", dee: "down" });
    await expect.poll(latest).toMatchObject({ up: 1, down: 1 });
    expect(await metrics()).toEqual({
      "total up": 1,
      "total down": 1,
      "withdrawn_total up": 0,
      "withdrawn_total down": 0,
    });

    await bot.restart();
    chat.unreact(answer, "👍", "ana");
    chat.react(answer, "👍", "dee");
    await expect.poll(ratings).toEqual({ ana: "up", dee: "up" });
    chat.unreact(answer, "👍🏽", "ana");
    chat.unreact(answer, "👍", "dee");
    await expect.poll(ratings).toEqual({ dee: "down" });
    await expect.poll(latest).toMatchObject({ up: 0, down: 1 });
    expect(await metrics()).toEqual({
      "total up": 1,
      "total down": 1,
      "withdrawn_total up": 2,
      "withdrawn_total down": 1,
    });
    expect(model.requests).toHaveLength(2);
  },
);

test("Slack's late and repeated deliveries bring back no rating that was taken back", async () => {
  const { bot, chat, answer, ratings } = await answered("slack");
  const item = { type: "message", channel: chat.channels[0].replace("slack:", ""), ts: answer.id };
  const emit = (type: string, user: User, reaction: string, event_ts: string) =>
    chat.emit({ type: `reaction_${type}`, user: chat.users[user].replace("slack:", ""), reaction, item, event_ts });
  emit("added", "ana", "thumbsup", "100.1");
  await expect.poll(ratings).toEqual({ ana: "up" });
  emit("removed", "ana", "+1", "100.2");
  await expect.poll(ratings).toEqual({});
  await bot.restart();
  emit("added", "ana", "thumbsup", "100.1");
  emit("removed", "ben", "-1", "101.2");
  emit("added", "ben", "-1", "101.1");
  emit("added", "dee", "thumbsdown::skin-tone-6", "102.1");
  await expect.poll(ratings).toEqual({ dee: "down" });
});

test("a Discord moderator who clears reactions removes their ratings", async () => {
  const { chat, answer, ratings } = await answered("discord");
  chat.react(answer, "👍", "ana");
  chat.react(answer, "👎", "ben");
  chat.react(answer, "👎", "dee");
  await expect.poll(ratings).toEqual({ ana: "up", ben: "down", dee: "down" });
  chat.clearReactions(answer, "👎");
  await expect.poll(ratings).toEqual({ ana: "up" });
  chat.clearReactions(answer);
  await expect.poll(ratings).toEqual({});
});
