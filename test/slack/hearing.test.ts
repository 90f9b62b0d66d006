import { expect, test } from "vitest";
import { readable } from "../../src/adapters/slack/text.ts";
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

test("a DM grows its own thread, and a reply names its root", async () => {
  const { slack, heard } = await connect();
  const first = slack.say("hello", { channel: "ben" });
  slack.say("again", { channel: "ben", thread: first.id });
  const direct = { direct: true, mentioned: false, thread: first.id, author: { id: slack.users.ben } };
  await expect.poll(() => heard).toMatchObject([direct, direct]);
});

test("edits, previews, deletions and joins are not input; the bot's own post is its own", async () => {
  const { slack, adapter, heard, place, root, post } = await connect();
  const own = await post({ text: "mine" });
  await adapter.edit(place, own.id, { text: "still mine" });
  slack.unfurl(root);
  slack.delete(own);
  const event = { channel: "C00", user: "UANA", ts: root.id, text: "<@UBOT> hi" };
  slack.emit({ ...event, type: "app_mention", edited: { ts: "1.0" } });
  slack.emit({ ...event, type: "message", subtype: "channel_join" });
  slack.emit({ type: "message", channel: "C00" });
  slack.say("last", { mention: false });
  await expect.poll(() => heard).toMatchObject([{ text: "mine", author: { kind: "self" } }, { text: "last" }]);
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

test("history holds the root and the newest replies, oldest first", async () => {
  const { slack, adapter, place, root } = await prepare();
  for (let n = 1; n <= 1100; n++) slack.say(`reply ${n}`, { thread: root.id, deliver: false });
  const texts = (await adapter.history(place)).map(({ text }) => text);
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
