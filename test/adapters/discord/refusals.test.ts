import { expect, test } from "vitest";
import { CHANNELS, USERS } from "../../support/discord/guild.ts";
import { COMMANDS, connect, prepare, startServer } from "./harness.ts";

const answering = (pattern, answer) => ({ server: { intercept: (call) => pattern.test(call) && answer } });
const refusal = (status, code) => ({ status, body: { code, message: "No" } });
const card = { request: "r", controls: [{ type: "button", label: "Approve", action: "approve" }] };

test.each([
  [refusal(403, 50013), { kind: "refused", message: expect.stringContaining("Create Public Threads") }],
  [refusal(400, 160006), { kind: "refused", message: expect.stringContaining("Archive") }],
  [refusal(400, 200001), { kind: "refused", message: expect.stringContaining("AutoMod") }],
  [
    { status: 429, body: { retry_after: 280.5 }, headers: { "retry-after": "1", "x-ratelimit-scope": "shared" } },
    { kind: "limited", retryAfterMs: 280_500 },
  ],
])("a thread that meets %j fails with the reason", async (answer, error) => {
  const { thread } = await connect(answering(/threads$/, answer));
  await expect(thread()).rejects.toMatchObject(error);
});

test.each([
  [refusal(400, 200000), "refused", "AutoMod"],
  [refusal(400, 240000), "refused", "links"],
  [refusal(400, 50035), "refused", "50035"],
  [{ status: 413, body: {} }, "refused", "smaller"],
  [{ status: 403, body: { error: "blocked" } }, "refused", "HTTP 403 Forbidden"],
  [{ status: 407, body: {}, headers: { "content-type": "text/html" } }, "refused", "HTTP 407 Proxy Authentication"],
  [{ status: 408, body: {} }, "passing", "HTTP 408"],
])("a post or an edit that meets %j is %s", async (answer, kind, words) => {
  const { discord, adapter } = await connect(answering(/^(POST|PATCH) \/channels/, answer));
  const target = { channel: discord.channels[0] };
  const error = { name: "PlatformError", kind, message: expect.stringContaining(words) };
  await expect(adapter.post(target, { text: "x" }, "key")).rejects.toMatchObject(error);
  await expect(adapter.edit(target, "1", { text: "x" })).rejects.toMatchObject(error);
});

test("without a thread, a card and a file reply in the channel, ping nobody, and work as usual", async () => {
  const { discord, adapter, next } = await connect();
  const [request, since] = [discord.say("save it", { deliver: false }), Date.now()];
  const target = { channel: discord.channels[0], replyTo: request.id };
  const id = await adapter.post(target, { text: "Well?", card }, "card");
  await adapter.upload(target, { name: "a.txt", content: Buffer.from("hi") }, "file");
  const replies = discord.timeline(CHANNELS[0]).slice(1);
  expect(replies.map((raw) => raw.referenced_message.id)).toEqual([request.id, request.id]);
  const { shown } = discord.stored.get(id);
  await discord.click(shown, "Approve", "ana");
  discord.react(shown, "🛑");
  for (const type of ["click", "stop"]) expect(await next()).toMatchObject({ type, channel: target.channel });

  const later = prepare(discord);
  await later.start();
  expect(await later.adapter.find(target, "card", since)).toBe(id);
  await later.adapter.edit(target, id, { text: "Approved." });
  expect(shown).toMatchObject({ text: "Approved.", controls: [] });
  discord.delete(request);
  await adapter.post(target, { text: "still shown" }, "late");
  expect([discord.messages.at(-1).text, discord.pings]).toEqual(["still shown", []]);
});

test("a thread that is there already opens in spite of a limit", async () => {
  const { discord, adapter } = await connect(answering(/threads$/, { status: 429, body: { retry_after: 280 } }));
  const { id } = discord.say("theirs", { deliver: false });
  discord.startThread(id, CHANNELS[0], "theirs", false);
  await expect(adapter.open({ channel: discord.channels[0], thread: id }, "mine")).resolves.toBeUndefined();
});

test("a post that a thread forbids, or that meets a locked thread, says that the channel may do instead", async () => {
  const { discord, thread, show } = await connect();
  const place = await thread();
  const threadless = (target) => show(target, { text: "x" }).catch((error) => error.threadless);
  discord.fail({ on: "post", with: "forbidden", times: 2 });
  expect([await threadless(place), await threadless({ channel: place.channel })]).toEqual([true, false]);
  discord.getChannel(place.thread).thread_metadata.locked = true;
  expect(await threadless(place)).toBe(true);
});

test("where replies are forbidden, the post is made without one", async () => {
  const intercept = (_, body) => body.includes("message_reference") && refusal(403, 160002);
  const { discord, show } = await connect({ server: { intercept } });
  const target = { channel: discord.channels[0], replyTo: discord.say("hi").id };
  expect((await show(target, { text: "shown" })).text).toBe("shown");
});

test.each([
  ["**Create a_b.txt**\nRequested by ana. It adds `shell(rm *)`, a\\|b.", true],
  ...["||", "a `", "**", "~~", "```", "[a](", "__a", "*a", ">>> a", "`a``", "a\\", "http://a/` b`"].map((text) => [
    text,
    false,
  ]),
  ["x".repeat(1990), false],
])(
  "a card is plain content, which a push notification shows, unless its text could reach its code: %#",
  async (text, plain) => {
    const { discord, thread, show } = await connect();
    const code = { text: `a || b @everyone <@${USERS.ana}>`, language: "sh" };
    const { id, controls } = await show(await thread(), { text, code, footer: "@here", card });
    expect(discord.stored.get(id).raw.content.startsWith(text)).toBe(plain);
    expect([controls, discord.pings]).toEqual([["Approve"], []]);
  },
);

test("commands are registered even if they cannot be read", async () => {
  const { discord } = await connect(answering(/^GET .*commands$/, { status: 404, body: {} }));
  await expect.poll(() => discord.commands.length).toBe(COMMANDS.length + 1);
});

test.each([
  [{ contentIntent: false }, "Message Content Intent"],
  [{ loginsLeft: 5 }, "keeps restarting"],
])("with %j, the start fails without spending a login", async (state, fix) => {
  const discord = Object.assign(await startServer(), state);
  await expect(prepare(discord).start()).rejects.toMatchObject({ fix: expect.stringContaining(fix) });
  expect(discord.gateway.attempts.sockets).toBe(0);
});

test.each([
  [refusal(404, 10003), "gone"],
  [refusal(403, 160005), "refused"],
])("a write in a thread that meets %j says that the channel may do instead", async (answer, kind) => {
  const { adapter, thread } = await connect(answering(/^(POST .*messages|PATCH .*)$/, answer));
  const place = await thread();
  const threadless = { threadless: true };
  await expect(adapter.post(place, { text: "x" }, "post")).rejects.toMatchObject(threadless);
  await expect(adapter.upload(place, { name: "a", content: Buffer.from("a") }, "file")).rejects.toMatchObject(
    threadless,
  );
  await expect(adapter.edit(place, "1", { text: "x" })).rejects.toMatchObject({ kind, ...threadless });
  await expect(adapter.edit(place, place.thread, { text: "x" })).rejects.toMatchObject({ threadless: false });
});
