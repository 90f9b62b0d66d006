import { expect, test } from "vitest";
import { readable } from "../../../src/adapters/slack/text.ts";
import { connect, prepare } from "./harness.ts";

test("a mention's two events, and their retries, are the same message", async () => {
  const { slack, heard } = await connect();
  const said = slack.say("is a < b && c > d?");
  slack.redeliver(said);
  const message = {
    type: "message",
    id: said.id,
    thread: said.id,
    channel: slack.channels[0],
    at: expect.closeTo(Date.now(), -4),
    author: { id: slack.users.ana, kind: "person" },
    text: "is a < b && c > d?",
    files: [],
    mentioned: true,
    direct: false,
  };
  await expect.poll(() => heard).toEqual([message, message, message, message]);
});

test("a DM is one conversation, answered in place; a thread in it is another", async () => {
  const { slack, adapter, heard } = await connect();
  const first = slack.say("hello", { channel: "ben" });
  slack.say("again", { channel: "ben" });
  slack.say("aside", { channel: "ben", thread: first.id });
  const place = { channel: "slack:DUBEN", thread: "DUBEN" };
  const direct = { ...place, direct: true, mentioned: false, author: { id: slack.users.ben } };
  await expect.poll(() => heard).toMatchObject([direct, direct, { ...direct, thread: first.id }]);
  await slack.slash("reset", "", { channel: "ben" });
  await expect.poll(() => heard[3]).toMatchObject({ name: "reset", ...place });

  const id = await adapter.post(place, { text: "hi" }, "key");
  await adapter.upload(place, { name: "a.txt", content: Buffer.from("a") }, "file");
  expect(await adapter.find(place, "key", 0)).toBe(id);
  expect(await adapter.history(place)).toMatchObject(["hello", "again", "hi", ""].map((text) => ({ text, ...place })));
});

test("previews, joins and the bot's own edits are not input; its own post is its own, and may be deleted", async () => {
  const { slack, adapter, heard, place, root, post } = await connect();
  const own = await post({ text: "mine" });
  await adapter.edit(place, own.id, { text: "still mine" });
  slack.change(slack.stored(own), { edited: { user: "UBOT", ts: slack.nextTs() } });
  slack.unfurl(root);
  slack.delete(own);
  slack.emit({ type: "message", subtype: "channel_join", channel: "C00", user: "UANA", ts: root.id, text: "<@UBOT>" });
  slack.emit({ type: "message", channel: "C00" });
  slack.say("last", { mention: false });
  await expect
    .poll(() => heard)
    .toMatchObject([
      { text: "mine", author: { kind: "self" } },
      { type: "deleted", message: own.id },
      { text: "last" },
    ]);
});

test("a person's edit is the same message again; a later preview, or another's change, is not", async () => {
  const { slack, adapter, heard, place, root } = await connect();
  slack.edit(root, "what now?");
  const editedAt = Math.floor(slack.stored(root).raw.edited.ts * 1000);
  expect(await adapter.history(place)).toMatchObject([{ editedAt }]);
  slack.unfurl(root);
  slack.change(slack.stored(root), { text: "<@UBOT> not her words", edited: { user: "UCY", ts: slack.nextTs() } });
  slack.say("last", { mention: false });
  const edit = { id: root.id, thread: root.id, text: "what now?", mentioned: true, editedAt };
  await expect.poll(() => heard).toMatchObject([edit, edit, { text: "last" }]);
});

test("a deletion is heard, also where a root with replies leaves a tombstone", async () => {
  const { slack, heardOf, root } = await connect();
  const reply = slack.say("oops", { thread: root.id });
  slack.delete(root);
  slack.delete(reply);
  await expect
    .poll(() => heardOf("deleted"))
    .toEqual(
      [root, reply].map(({ id }) => ({ type: "deleted", channel: slack.channels[0], message: id, thread: root.id })),
    );
});

test("an alert's blocks and attachments are its text", async () => {
  const { slack, heard } = await connect();
  const blocks = [
    { type: "header", text: { type: "plain_text", text: "FIRING" } },
    { type: "actions", elements: [{ type: "button", text: { text: "Graph" }, url: "https://g.example/?a=1&b=2" }] },
    { type: "rich_text", elements: [{ type: "rich_text_section", elements: [{ type: "text", text: "<b> &lt;" }] }] },
  ];
  const attachments = [
    { title: "Disk", text: "97% &gt; 90%", fields: [{ title: "host", value: "db-3" }], fallback: "repeated" },
    { fallback: "only a fallback" },
    { from_url: "https://g.example/", text: "a preview" },
  ];
  const sender = { subtype: "bot_message", bot_id: "B09", username: "Alerts" };
  slack.emit({ type: "message", channel: "C00", ts: "1.000001", text: "", ...sender, blocks, attachments });
  const text = "FIRING\nGraph (https://g.example/?a=1&b=2)\n<b> &lt;\nDisk\n97% > 90%\nhost\ndb-3\nonly a fallback";
  await expect.poll(() => heard).toMatchObject([{ text, author: { id: "slack:B09", name: "Alerts", kind: "bot" } }]);
});

test.each([
  ["<https://a.example/?x=1&amp;y=2>", "https://a.example/?x=1&y=2"],
  ["<http://db.example.com|db.example.com>", "db.example.com"],
  ["<mailto:a@b.example|a@b.example>", "a@b.example"],
  ["<https://a.example|the docs>", "the docs (https://a.example)"],
  ["<#C01|ops> <!here> <!subteam^S01|@oncall> <@U9>", "#ops @here @oncall @U9"],
  ["&amp;lt; &lt;@U9&gt;", "&lt; <@U9>"],
])("%s reads as %s", (markup, text) => {
  expect(readable(markup, new Map())).toBe(text);
});

test("a message that needs a name looked up keeps its place, and survives a failed look-up", async () => {
  const { slack, heard } = await connect();
  slack.fail({ on: "lookup", with: "error", containing: "UCY" });
  slack.say("ask <@UBEN> or <@UCY>", { mention: false });
  slack.say("second", { mention: false });
  await expect.poll(() => heard).toMatchObject([{ text: "ask @ben or @UCY" }, { text: "second" }]);
});

test("only a stop sign stops, and does not wait for earlier messages to be handled", async () => {
  const { slack, heardOf, root } = await connect({ receive: () => new Promise(() => {}) });
  slack.say("slow");
  slack.react(root, "👍");
  slack.react(root, "🛑", "ben");
  const item = { type: "message", channel: "C00", ts: root.id };
  slack.emit({ type: "reaction_added", user: "UCY", reaction: "octagonal_sign::skin-tone-3", item });
  const stop = { type: "stop", channel: slack.channels[0], message: root.id };
  await expect
    .poll(() => heardOf("stop"))
    .toEqual([slack.users.ben, slack.users.cy].map((user) => ({ ...stop, user })));
});

test("history holds the root and the newest replies, oldest first, and marks the gap", async () => {
  const { slack, adapter, place, root } = await prepare();
  for (let n = 1; n <= 1100; n++) slack.say(`reply ${n}`, { thread: root.id, deliver: false });
  const history = await adapter.history(place);
  expect(history.filter(({ afterGap }) => afterGap)).toMatchObject([{ text: "reply 902" }]);
  const texts = history.map(({ text }) => text);
  expect(texts).toEqual([root.text, ...Array.from({ length: 199 }, (_, n) => `reply ${902 + n}`)]);
});

test("a channel's history is its top level, from `since` on", async () => {
  const { slack, adapter, place, root, post } = await prepare();
  slack.say("yesterday", { at: Date.now() - 86_400_000 });
  await post({ text: "a reply" });
  slack.say("paged", { user: "otherbot", rich: true });
  const history = (since?: number) => adapter.history({ channel: place.channel }, since);
  expect((await history()).map(({ text }) => text)).toEqual(["yesterday", root.text, "paged"]);
  expect((await history(Date.now() - 3_600_000)).map(({ text }) => text)).toEqual([root.text, "paged"]);
});

test.each([
  [200, []],
  [201, ["message 2"]],
])("of %i messages, those after a gap are %j", async (count, marked) => {
  const { slack, adapter } = await prepare();
  for (let n = 1; n <= count; n++) slack.say(`message ${n}`, { channel: 1, deliver: false });
  const history = await adapter.history({ channel: slack.channels[1] });
  expect(history).toHaveLength(200);
  expect(history.filter(({ afterGap }) => afterGap).map(({ text }) => text)).toEqual(marked);
});
