import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { ADMINS, BOT, CHANNELS, DMS, FORUM, GROUP, USERS, user } from "../../support/discord/guild.ts";
import { connect } from "./harness.ts";

test("a message names its parent channel and its thread, wherever it is written", async () => {
  const { discord, next } = await connect();
  const root = discord.say("hello", { channel: 1 });
  expect(await next()).toEqual({
    type: "message",
    channel: discord.channels[1],
    thread: root.id,
    id: root.id,
    at: expect.closeTo(Date.now(), -5),
    author: { id: discord.users.ana, name: "ana", kind: "person" },
    text: "hello",
    files: [],
    mentioned: true,
    direct: false,
  });
  discord.say("more", { thread: root.id, mention: false });
  expect(await next()).toMatchObject({ channel: discord.channels[1], thread: root.id, mentioned: false });
  discord.say("psst", { channel: "ben" });
  expect(await next()).toMatchObject({ channel: `discord:${DMS.ben}`, thread: DMS.ben, direct: true });
});

test("messages in a thread never heard of keep their order through one failed look-up", async () => {
  const { discord, next, calls } = await connect();
  const { id } = discord.say("old", { deliver: false });
  discord.say("older reply", { thread: id, deliver: false });
  discord.fail({ on: "lookup", with: "error" });
  for (const text of ["one", "two"]) discord.say(text, { thread: id });
  for (const text of ["one", "two"])
    expect(await next()).toMatchObject({ text, channel: discord.channels[0], thread: id });
  expect(calls("lookup")).toHaveLength(2);
});

test("the bot, its role and a pinging reply are mentions; everyone, other roles and code are not", async () => {
  const { discord, next } = await connect();
  discord.say("by role", { mention: "role" });
  expect(await next()).toMatchObject({ text: "by role", mentioned: true });
  discord.post(
    discord.getChannel(CHANNELS[0]),
    { content: "re" },
    { author: "ana", extra: { type: 19, mentions: [user("self")] } },
  );
  expect(await next()).toMatchObject({ text: expect.stringMatching(/^re\b/), mentioned: true });
  discord.say(`@everyone <@&${GROUP}> <@${USERS.ben}> see <#${CHANNELS[2]}>`, { mention: false });
  expect(await next()).toMatchObject({ text: "@everyone @oncall @ben see #channel-2", mentioned: false });
  discord.say(`\`<@${BOT}>\``, { mention: false });
  expect(await next()).toMatchObject({ mentioned: false });
});

test("a reply to the bot that addresses somebody else is a mention only if the bot is named too", async () => {
  const { discord, next } = await connect();
  const reply = (content) => {
    const extra = { type: 19, mentions: [user("self"), user("ben")] };
    discord.post(discord.getChannel(CHANNELS[0]), { content }, { author: "ana", extra });
    return next();
  };
  expect(await reply(`<@${USERS.ben}> do you know?`)).toMatchObject({ mentioned: false, addressesOthers: true });
  expect(await reply(`<@${USERS.ben}> try \`<@${BOT}>\``)).toMatchObject({ mentioned: false });
  expect(await reply(`<@${BOT}> tell <@${USERS.ben}>`)).toMatchObject({ mentioned: true });
});

test("system messages, link previews, other emoji and the bot's own posts are not events", async () => {
  const { discord, next, show } = await connect();
  const linked = discord.say("https://example.com", { deliver: false });
  discord.post(discord.getChannel(CHANNELS[0]), { content: "a thread's name" }, { author: "ana", extra: { type: 18 } });
  discord.unfurl(linked);
  discord.react(linked, "👍");
  await show({ channel: discord.channels[0] }, { text: "mine" });
  discord.say("last");
  expect(await next()).toMatchObject({ text: "last" });
});

test("what an alert says in embeds and components is its text", async () => {
  const { discord, next } = await connect();
  const embeds = [{ title: "Firing", description: "disk full", fields: [{ name: "host", value: "db-3" }] }];
  const components = [{ type: 17, components: [{ type: 10, content: "97% used" }] }];
  discord.post(discord.getChannel(CHANNELS[0]), { embeds, components }, { author: "otherbot" });
  expect(await next()).toMatchObject({ author: { kind: "bot" }, text: "Firing\ndisk full\nhost: db-3\n97% used" });
});

test("a stop sign counts on a message that the bot never saw", async () => {
  const { discord, next } = await connect();
  const root = discord.say("root", { deliver: false });
  const reply = discord.say("reply", { thread: root.id, deliver: false });
  discord.react(reply, "🛑", "ben");
  expect(await next()).toEqual({
    type: "stop",
    user: discord.users.ben,
    channel: discord.channels[0],
    message: reply.id,
  });
});

test("a thread's history starts with its root, with or without a thread, and holds the newest 200", async () => {
  const { discord, adapter } = await connect();
  const root = discord.say("db-3 disk at 97%", { user: "otherbot", rich: true, mention: false, at: Date.now() - 9000 });
  const place = { channel: discord.channels[0], thread: root.id };
  const texts = async (target, since = undefined) => (await adapter.history(target, since)).map(({ text }) => text);
  expect(await texts(place)).toEqual(["db-3 disk at 97%"]);
  discord.say("looking", { thread: root.id });
  expect(await texts(place)).toEqual(["db-3 disk at 97%", "looking"]);
  expect(await texts(place, Date.now() - 8000)).toEqual(["looking"]);
  const replies = Array.from({ length: 250 }, (_, i) => `reply ${i}`);
  for (const text of replies) discord.say(text, { thread: root.id, deliver: false });
  expect(await texts(place)).toEqual(["db-3 disk at 97%", ...replies.slice(-199)]);
  expect(await adapter.history({ channel: place.channel })).toMatchObject([{ id: root.id, thread: root.id }]);
});

test("a forum post is a thread of its forum", async () => {
  const { discord, adapter, next } = await connect();
  const id = discord.nextId();
  const post = discord.post(
    discord.startThread(id, FORUM, "Help", false),
    { content: "why?" },
    { author: "ana", extra: { id }, deliver: false },
  );
  const place = { channel: `discord:${FORUM}`, thread: id };
  await adapter.open(place, "why?");
  discord.redeliver(post.shown);
  expect(await next()).toMatchObject({ ...place, id });
  await adapter.acknowledge(place, id);
  expect(post.shown.reactions).toEqual(["👀"]);
  expect(await adapter.history(place)).toMatchObject([{ text: "why?" }]);
});

test("a file downloads even after its address has expired", async () => {
  const { discord, adapter, next } = await connect();
  const message = discord.say("read", {
    files: [{ name: "a.log", content: "boom", type: "text/plain; charset=utf-8" }],
  });
  const [file] = (await next()).files;
  expect(file).toMatchObject({ name: "a.log", mediaType: "text/plain", bytes: 4 });
  discord.fail({ on: "download", with: "error" });
  await expect(adapter.download(file)).rejects.toMatchObject({ kind: "passing" });
  discord.signature++;
  expect(String(await buffer(await adapter.download(file)))).toBe("boom");
  discord.delete(message);
  await expect(adapter.download(file)).rejects.toMatchObject({ kind: "gone" });
});

test("only Manage Server makes an admin, and nobody is a member in a DM", async () => {
  const { discord, adapter } = await connect();
  const standing = async (name, channel = discord.channels[0]) => {
    const { member, admin } = await adapter.person(discord.users[name], channel);
    return [member, admin];
  };
  expect(await standing("ana")).toEqual([true, false]);
  expect(await standing("root")).toEqual([true, true]);
  expect(await standing("guest")).toEqual([false, false]);
  expect(await standing("otherbot")).toEqual([false, false]);
  expect(await standing("root", `discord:${DMS.root}`)).toEqual([false, false]);
});

test("roles count in the server and in a DM", async () => {
  const { discord, adapter } = await connect();
  for (const channel of [discord.channels[0], `discord:${DMS.ana}`]) {
    expect(await adapter.inGroup(discord.users.ana, [discord.users.ben, discord.group], channel)).toBe(true);
    expect(await adapter.inGroup(discord.users.ana, [`discord:${ADMINS}`, `slack:${GROUP}`], channel)).toBe(false);
  }
});

test("events save look-ups and bring role changes; other look-ups are shared, and fail loudly", async () => {
  const { discord, adapter, next, calls } = await connect();
  const [channel] = discord.channels;
  for (const [roles, admin] of [
    [[ADMINS], true],
    [[], false],
  ]) {
    discord.rolesOf.dee = roles;
    discord.say("hi", { user: "dee" });
    await next();
    expect(await adapter.person(discord.users.dee, channel, true)).toMatchObject({ name: "dee", admin });
  }
  expect(calls("lookup")).toHaveLength(0);
  discord.fail({ on: "lookup", with: "error" });
  await expect(adapter.inGroup(discord.users.cy, [discord.group], channel)).rejects.toMatchObject({ kind: "passing" });
  await Promise.all([1, 2, 3].map(() => adapter.person(discord.users.cy, channel)));
  expect(calls("lookup")).toHaveLength(2);
});
