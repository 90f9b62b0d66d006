import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { BOT_ROLE, CHANNELS, FORUM, GROUP, GUILD, PRIVATE_THREAD, TAG, USERS } from "../../support/discord/guild.ts";
import { collectGarbage } from "../../support/garbage.ts";
import { connect } from "./harness.ts";

const write = (discord, content, extra = {}, author = "ana") =>
  discord.post(discord.getChannel(CHANNELS[0]), { content }, { author, extra });
const replyTo = (discord, { id }, referenced_message = discord.stored.get(id).raw) => ({
  type: 19,
  message_reference: { message_id: id },
  referenced_message,
});

test("a reply carries the message that it is to, with its files, whether or not Discord sent that along", async () => {
  const { discord, adapter, next } = await connect();
  const files = [{ name: "df.txt", content: "97%" }];
  const alert = discord.say("disk full", { user: "otherbot", rich: true, mention: false, files, deliver: false });
  for (const change of [{}, { referenced_message: undefined }]) {
    write(discord, "why?", { ...replyTo(discord, alert), ...change });
    const { text, repliesTo } = await next();
    expect([text, repliesTo]).toMatchObject(["why?", { id: alert.id, author: { kind: "bot" }, text: "disk full" }]);
    expect(String(await buffer(await adapter.download(repliesTo.files[0])))).toBe("97%");
  }
  write(discord, "why?", replyTo(discord, alert, null));
  expect((await next()).text).toBe("why?\n[This is a reply to a message that was deleted.]");
  discord.fail({ on: "history", with: "forbidden" });
  write(discord, "why?", { ...replyTo(discord, alert), referenced_message: undefined });
  expect((await next()).text).toContain("could not be read");
});

test("a message addresses others if it mentions or replies to anybody but the bot and its author", async () => {
  const { discord, next, show } = await connect();
  const [own, bens] = ["ana", "ben"].map((user) => discord.say("earlier", { user, deliver: false }));
  const bots = await show({ channel: discord.channels[0] }, { text: "an answer" });
  for (const [content, extra, expected] of [
    [`<@${USERS.ben}> yours`, {}, true],
    [`<@&${GROUP}> yours`, { mention_roles: [] }, true],
    ["@here anybody?", {}, true],
    ["thanks", replyTo(discord, bens), true],
    ["thanks", replyTo(discord, bots), false],
    ["and also", replyTo(discord, own), false],
    [`<@&${BOT_ROLE}> \`<@&${GROUP}>\``, {}, false],
  ]) {
    write(discord, content, extra);
    expect([content, Boolean((await next()).addressesOthers)]).toEqual([content, expected]);
  }
});

test("a title is the name and tags that a person gave a thread, never the bot's own", async () => {
  const { discord, adapter, next, thread } = await connect();
  const id = discord.nextId();
  const rawChannel = discord.startThread(id, FORUM, "Exit 137", false, { applied_tags: [TAG] });
  discord.post(rawChannel, { content: "any idea?" }, { author: "ana", extra: { id } });
  expect(await next()).toMatchObject({ title: "Exit 137 [staging]", text: "any idea?" });
  expect(await adapter.history({ channel: `discord:${FORUM}`, thread: id })).toMatchObject([
    { title: "Exit 137 [staging]" },
  ]);
  const root = discord.say("db-7 is slow", { mention: false, deliver: false });
  discord.startThread(root.id, CHANNELS[0], "Since the upgrade");
  discord.say("why?", { thread: root.id });
  expect(await next()).toMatchObject({ title: "Since the upgrade" });
  discord.say("more", { thread: (await thread("mine")).thread });
  expect((await next()).title).toBeUndefined();
});

test("stickers, polls, emoji, times and public threads are spelt out, but not inside code", async () => {
  const { discord, next } = await connect();
  const [open, hidden] = [{}, { type: PRIVATE_THREAD }].map(
    (fields) => discord.startThread(discord.nextId(), CHANNELS[1], "outage", true, fields).id,
  );
  const poll = {
    question: { text: "Roll back?" },
    answers: ["Yes", "No"].map((text, answer_id) => ({ answer_id, poll_media: { text } })),
    results: { answer_counts: [{ id: 0, count: 2 }] },
  };
  const content = `<a:fire:12> at <t:1700000000:R> in <#${open}> <#${hidden}> </cost:34> \`<t:1:R>\` <t:${"9".repeat(19)}>`;
  write(discord, content, { poll, sticker_items: [{ name: "Dumpster Fire" }] });
  expect((await next()).text.split("\n")).toEqual([
    `:fire: at 2023-11-14T22:13:20Z in #outage <#${hidden}> /cost \`<t:1:R>\` <t:${"9".repeat(19)}>`,
    "[Sticker: Dumpster Fire]",
    "[Poll: Roll back?]",
    "- Yes (2 votes)",
    "- No",
  ]);
});

test("a forward is marked as one, so that it is no command, and brings its files", async () => {
  const { discord, adapter, next } = await connect();
  const files = [{ name: "voice-message.ogg", content: "OggS", type: "audio/ogg" }];
  const { raw } = discord.stored.get(discord.say("/run deploy", { files, deliver: false }).id);
  write(discord, "", { message_snapshots: [{ message: raw }] });
  const message = await next();
  expect(message).toMatchObject({ text: "[Forwarded message]\n/run deploy", mentioned: false });
  expect(message.files).toMatchObject([{ name: "voice-message.ogg", mediaType: "audio/ogg" }]);
  expect(String(await buffer(await adapter.download(message.files[0])))).toBe("OggS");
});

test("an alert's pictures are fetched only from Discord, and named where they cannot be", async () => {
  const { discord, adapter, next } = await connect();
  const { raw } = discord.stored.get(discord.say("", { files: [{ name: "a", content: "PNG" }], deliver: false }).id);
  const [{ url: proxy_url }] = raw.attachments;
  const url = "https://grafana.invalid/panel.png";
  const embeds = [{ image: { url, proxy_url, content_type: "image/png" } }, { image: { url } }];
  const components = [{ type: 9, accessory: { type: 2, label: "Runbook", url: "https://wiki.invalid/disk" } }];
  write(discord, "Firing", { embeds, components }, "otherbot");
  const { text, files } = await next();
  expect(text).toBe(`Firing\nRunbook: https://wiki.invalid/disk\n[A picture that cannot be read: ${url}]`);
  expect(files).toMatchObject([{ mediaType: "image/png" }]);
  expect(String(await buffer(await adapter.download(files[0])))).toBe("PNG");
});

test("an edit is delivered once; a late preview and the bot's own edits are not", async () => {
  const { discord, adapter, next, show } = await connect();
  const message = discord.say("is it up?", { mention: false });
  expect((await next()).editedAt).toBeUndefined();
  discord.edit(message, "is it up?");
  expect(await next()).toMatchObject({ id: message.id, mentioned: true, editedAt: expect.closeTo(Date.now(), -5) });
  discord.unfurl(message);
  const target = { channel: discord.channels[0] };
  await adapter.edit(target, (await show(target, { text: "draft" })).id, { text: "final" });
  discord.gateway.dispatch("MESSAGE_UPDATE", { id: message.id, channel_id: CHANNELS[0], guild_id: GUILD, embeds: [] });
  discord.say("last");
  expect(await next()).toMatchObject({ text: "last" });
});

test("deletions name the parent channel: one by one, in bulk, and of a whole forum post", async () => {
  const { discord, next, thread } = await connect();
  const place = await thread();
  const reply = discord.say("oops", { thread: place.thread, deliver: false });
  discord.delete(reply);
  discord.gateway.dispatch("MESSAGE_DELETE_BULK", { ids: ["1", "2"], channel_id: place.thread, guild_id: GUILD });
  for (const message of [reply.id, "1", "2"]) expect(await next()).toEqual({ type: "deleted", ...place, message });
  discord.gateway.dispatch("THREAD_DELETE", { id: "3", type: 11, parent_id: FORUM, guild_id: GUILD });
  expect(await next()).toEqual({ type: "deleted", channel: `discord:${FORUM}`, message: "3" });
});

test.each([
  [199, []],
  [200, ["reply 1"]],
  [450, ["reply 251"]],
])("in a thread of %i replies, the gap is before %j", async (count, expected) => {
  const { discord, adapter } = await connect();
  const { id } = discord.say("root", { deliver: false });
  for (let i = 0; i < count; i++) discord.say(`reply ${i}`, { thread: id, deliver: false });
  const history = await adapter.history({ channel: discord.channels[0], thread: id });
  expect([history.length, history[0].text]).toEqual([200, "root"]);
  expect(history.filter(({ afterGap }) => afterGap).map(({ text }) => text)).toEqual(expected);
});

test("an event that discord.js could not parse is read all the same", async () => {
  const { discord, next, show } = await connect();
  const card = { request: "r", controls: [{ type: "button", label: "Go", action: "approve" }] };
  const message = await show({ channel: discord.channels[0] }, { text: "Well?", card });
  const dispatch = discord.gateway.dispatch.bind(discord.gateway);
  discord.gateway.dispatch = (type, data) => dispatch(type, { ...data, authorizing_integration_owners: undefined });
  // Vitest fails the run on the unhandled rejection that discord.js would cause.
  await discord.click(message, "Go", "ana");
  expect(await next()).toMatchObject({ action: "approve" });
});

test("a download is whole even if garbage is collected before it is read", async () => {
  const { discord, adapter, next } = await connect();
  discord.say("look", { files: [{ name: "a.log", content: "all of it" }] });
  const content = await adapter.download((await next()).files[0]);
  await collectGarbage();
  expect(String(await buffer(content))).toBe("all of it");
});
