import { expect, test } from "vitest";
import { Records } from "../../../src/store/log.ts";
import { openStore } from "../../../src/store/open.ts";
import { BOT, DMS, GUILD } from "../../support/discord/guild.ts";
import { story } from "../../support/story.ts";
import { connect, prepare, scratchStore, startServer } from "./harness.ts";

const DAY = 86_400_000;
const mention = (discord, rawChannel, text, deliver = true) =>
  discord.post(rawChannel, { content: `<@${BOT}> ${text}` }, { author: "dee", deliver }).shown;

/** Starts a bot, and gives the ids of the servers in which it hears a mention. */
async function served(discord, options = {}, meanwhile = () => {}) {
  const { adapter, heard, start } = prepare(discord, options);
  await start();
  meanwhile();
  for (const { id } of discord.guilds) mention(discord, discord.guild(id).channels[0], id);
  discord.say("last", { channel: "ana" });
  await expect.poll(() => heard.events.at(-1)?.text).toBe("last");
  await adapter.stop();
  return heard.events.slice(0, -1).map(({ text }) => text);
}

test("no kind of event from a server that came later is heard, and the log names the fix once", async () => {
  const { discord, heard, next, calls } = await connect();
  const { id, rawChannel } = discord.join();
  const message = mention(discord, rawChannel, "list your files");
  discord.edit(message, "list them all");
  discord.react(message, "🛑", "dee");
  mention(discord, discord.startThread(message.id, rawChannel.id, "plot"), "in a thread");
  discord.delete(message);
  const interaction = { id: "1", token: "t", application_id: BOT, guild_id: id, channel: rawChannel };
  const member = discord.member("dee");
  for (const [type, data] of [
    [2, { name: "cost" }],
    [3, { custom_id: "button|approve|0|request" }],
    [5, { custom_id: "text|answer||request" }],
  ])
    discord.gateway.dispatch("INTERACTION_CREATE", { ...interaction, member, type, data });
  discord.say("ours");
  expect(await next()).toMatchObject({ text: "ours" });
  expect([heard.events.length, calls("interaction").length]).toEqual([1, 0]);
  expect(heard.warnings).toEqual([expect.stringMatching(new RegExp(`${id}.*discord.servers`))]);
});

test("owning an unserved server, or a role in it, gives no right there or in a DM", async () => {
  const { discord, adapter, next } = await connect();
  const { id, role, channel } = discord.join();
  discord.say("hello", { channel: "dee" });
  await next();
  for (const where of [channel, `discord:${DMS.dee}`, discord.channels[0]]) {
    expect(await adapter.person(discord.users.dee, where, true)).toMatchObject({ admin: false });
    expect(await adapter.inGroup(discord.users.dee, [role, `discord:${id}`], where)).toBe(false);
  }
  expect(await adapter.person(discord.users.dee, channel)).toMatchObject({ member: false });
});

test("nothing is read or shown in an unserved server", async () => {
  const { discord, adapter, next } = await connect();
  const { rawChannel, channel } = discord.join();
  const { id } = mention(discord, rawChannel, "missed", false);
  discord.say("ours");
  await next();
  const place = { channel, thread: id };
  for (const call of [
    () => adapter.history({ channel }),
    () => adapter.open(place, "title"),
    () => adapter.post({ channel }, { text: "a secret" }, "key"),
    () => adapter.edit({ channel }, id, { text: "a secret" }),
    () => adapter.upload(place, { name: "a.txt", content: Buffer.from("a secret") }, "key"),
  ])
    await expect(call()).rejects.toMatchObject({
      kind: "refused",
      message: expect.stringContaining("discord.servers"),
    });
});

test("the servers of the first start are remembered, even after the bot has left them", async () => {
  const [discord, store] = [await startServer(), scratchStore()];
  const second = discord.join();
  expect(await served(discord, { store })).toEqual([GUILD, second.id]);
  discord.join(Date.now() - DAY);
  expect(await served(discord, { store })).toEqual([GUILD, second.id]);
  discord.guilds.splice(0, 2);
  expect(await served(discord, { store })).toEqual([]);
});

test("a bot in no server serves the first that it joins, also if it was down at the time", async () => {
  const discord = await startServer();
  discord.guilds = [];
  const joinTwo = () => [1000, 2000].map((later) => discord.join(Date.now() + later));
  expect(await served(discord, {}, joinTwo)).toEqual([discord.guilds[0].id]);
  discord.guilds.reverse();
  expect(await served(discord, { firstStartAt: Date.now() - DAY })).toEqual([discord.guilds[1].id]);
});

test("a list decides, and removing it lets no other server in", async () => {
  const [discord, store] = [await startServer(), scratchStore()];
  await served(discord, { store });
  const { id } = discord.join();
  expect(await served(discord, { store, servers: [`discord:${id}`] })).toEqual([id]);
  expect(await served(discord, { store })).toEqual([id]);
});

test("of two gateways, the one that stores its choice first decides for both", async () => {
  const [discord, store] = [await startServer(), scratchStore()];
  discord.join();
  const create = async (key, value) => {
    await store.create(key, { ...value, ids: [GUILD] });
    return store.create(key, value);
  };
  expect(await served(discord, { store: { get: (key) => store.get(key), create } })).toEqual([GUILD]);
});

test("a store that cannot be read fails the start", async () => {
  const discord = await startServer();
  const store = { get: () => Promise.reject(new Error("disk failed")) };
  await expect(prepare(discord, { store }).start()).rejects.toThrow("disk failed");
  expect(discord.gateway.attempts.logins).toBe(0);
});

test("after an upgrade, a server that came after the first start is not served, nor caught up on", async () => {
  const { bot, chat, model, mention: ask } = await story("discord", { start: false, config: { dataDir: "data" } });
  const since = Date.now() - 10 * DAY;
  const [early, late] = [chat.join(since - DAY), chat.join(since + DAY)];
  const store = await openStore({ dataDir: `${bot.folder}/data` });
  const presence = { at: Date.now(), since, channels: [late.channel, early.channel], threads: [] };
  await new Records(store, "presence", undefined).set("discord", presence);
  await store.close();
  mention(chat, late.rawChannel, "from the stranger", false);
  mention(chat, early.rawChannel, "from the early one", false);
  await bot.start();
  await expect.poll(() => model.requests.length).toBe(1);
  await ask("from the stranger", { channel: "dee" }).shows("not allowed");
  expect(JSON.stringify(model.requests)).toContain("from the early one");
  expect(JSON.stringify(model.requests)).not.toContain("from the stranger");
  expect(bot.log()).toContain(`list \\"${late.id}\\"`);
});
