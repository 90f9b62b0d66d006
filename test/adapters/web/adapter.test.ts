import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { Agent, request } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { channel, SECRET, startChat } from "./stand-in.ts";

const texts = async (chat, target) => (await chat.adapter.history(target)).map(({ text }) => text);

async function everything(store) {
  const all = {};
  for await (const key of store.keys("")) all[key] = await store.get(key);
  return all;
}

test("a message mentions the bot and starts a thread, and a reply joins it", async () => {
  const chat = await startChat();
  const place = await chat.ask("one\ntwo");
  await chat.say({ ...place, user: "web:member", text: "/var/log is full" });
  expect(chat.heard).toMatchObject([
    { type: "message", ...place, id: place.thread, text: "one\ntwo", mentioned: true, author: { kind: "person" } },
    { type: "message", ...place, text: "/var/log is full", mentioned: true, author: { id: "web:member" } },
  ]);
  expect(await texts(chat, { channel })).toEqual(["one\ntwo"]);
  expect(await chat.adapter.person("web:member", channel)).toMatchObject({ member: true, admin: false });
  expect(await chat.adapter.person("web:second-approver", channel)).toMatchObject({ admin: true });
});

test("sending again stores nothing more and delivers the same id, even across a restart", async () => {
  const chat = await startChat();
  await Promise.all([1, 2, 3].map(() => chat.say({ id: "same", text: "deploy" })));
  await chat.start();
  await chat.say({ id: "same", text: "deploy" });
  expect(await texts(chat, { channel })).toEqual(["deploy"]);
  expect(chat.heard).toEqual(Array(4).fill(chat.heard[0]));
});

test("a command returns its notice and leaves no message", async () => {
  const chat = await startChat();
  chat.respond = () => ["$0.0123"];
  expect(await (await chat.say({ text: " /COST  this month" })).json()).toEqual({ notice: ["$0.0123"] });
  expect(chat.heard).toMatchObject([{ type: "command", name: "cost", args: "this month", channel }]);
  expect(await texts(chat, { channel })).toEqual([]);
});

test("secrets reach neither the store nor the bot", async () => {
  const chat = await startChat();
  await chat.ask(`use ${SECRET} at ${chat.adapter.link()}`, [new File(["x"], `${SECRET}.txt`)]);
  expect(JSON.stringify([await everything(chat.store), chat.heard])).not.toContain(SECRET);
  expect(chat.heard[0]).toMatchObject({ text: expect.stringMatching(/^use .*token=\[redacted/) });
});

test.each([
  [{ text: "  " }, "Write a message"],
  [{ text: "hi", user: "web:threadhand" }, "user"],
  [{ text: "hi", channel: "slack:C1" }, "channel"],
  [{ text: "hi", thread: "missing" }, "no longer exists"],
  [{ text: "hi", thread: "a:b" }, "thread"],
])("%j is refused", async (said, reason) => {
  const chat = await startChat();
  const response = await chat.say(said);
  expect([response.status, (await response.json()).error]).toEqual([400, expect.stringContaining(reason)]);
  expect(chat.heard).toEqual([]);
});

test("a body that cannot be read is refused", async () => {
  const chat = await startChat();
  for (const path of ["messages", "clicks", "stops"]) {
    expect((await chat.fetch(`/api/${path}`, { method: "POST", body: "{" })).status).toBe(400);
  }
});

test("a file arrives whole, and downloads as a file whatever it claims to be", async () => {
  const chat = await startChat();
  const content = randomBytes(700_000);
  const { thread } = await chat.ask("", [new File([content], "ré'port.html", { type: "text/html" })]);
  const [file] = (await chat.adapter.history({ channel, thread }))[0].files;
  expect(file).toMatchObject({ name: "ré'port.html", mediaType: "text/html", bytes: 700_000 });
  expect((await buffer(await chat.adapter.download(file))).equals(content)).toBe(true);

  const response = await chat.fetch(`/api/files/${channel}/${thread}/${thread}/0`);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": "attachment; filename*=UTF-8''r%C3%A9%27port.html",
    "x-content-type-options": "nosniff",
  });
  expect(content.equals(Buffer.from(await response.arrayBuffer()))).toBe(true);
});

test("files over the limit are refused, with its name", async () => {
  const chat = await startChat();
  const half = new File([new Uint8Array(2 ** 19 + 1)], "half");
  const response = await chat.say({}, [half, half]);
  expect([response.status, (await response.json()).error]).toEqual([413, expect.stringContaining("attachmentMb")]);
  expect(chat.heard).toEqual([]);
});

test("the message after one that was far too large is accepted", async () => {
  const chat = await startChat();
  const dispatcher = new Agent({ connections: 1 });
  onTestFinished(() => dispatcher.destroy());
  const post = async (text: string) => {
    const form = new FormData();
    form.set("message", JSON.stringify({ id: "m", user: "web:approver", channel, text }));
    const encoded = new Response(form);
    const headers = { authorization: `Bearer ${chat.token()}`, "content-type": encoded.headers.get("content-type") };
    const body = Buffer.from(await encoded.arrayBuffer());
    const response = await request(`${chat.url}/api/messages`, { method: "POST", headers, body, dispatcher });
    await response.body.dump();
    return response.statusCode;
  };
  expect([await post("x".repeat(3 * 2 ** 20)), await post("hello")]).toEqual([413, 200]);
});

test("posts are found by key, edited and removed, at the top level too", async () => {
  const chat = await startChat();
  const { adapter } = chat;
  const thread = await adapter.post({ channel }, { text: "alert" }, "k1");
  const place = { channel, thread };
  expect(await adapter.find(place, "k2", 0)).toBeUndefined();
  const reply = await adapter.post(place, { text: "draft" }, "k2");
  expect([await adapter.find({ channel }, "k1", 0), await adapter.find(place, "k2", 0)]).toEqual([thread, reply]);

  await adapter.edit({ channel }, thread, { text: "resolved" });
  await adapter.edit(place, reply, { text: "final" });
  expect(await texts(chat, place)).toEqual(["resolved", "final"]);
  await adapter.remove(place, reply);
  await expect(adapter.edit(place, reply, { text: "x" })).rejects.toMatchObject({ kind: "gone" });
  await expect(adapter.post({ channel: "web:other" }, { text: "x" }, "k3")).rejects.toThrow("web.channels");
});

test("redraws cost no write, yet cards, final text and the redraw before a card outlive a crash", async () => {
  const chat = await startChat();
  const place = await chat.ask("go");
  const reply = await chat.adapter.post(place, { text: "a", live: true }, "k1");
  const writes = vi.spyOn(chat.store, "set");
  for (const text of ["ab", "abc"]) await chat.adapter.edit(place, reply, { text, live: true });
  expect(writes).not.toHaveBeenCalled();
  await chat.adapter.post(place, { text: "card", card: { request: "r", controls: [] } }, "k2");
  await chat.start();
  expect(await texts(chat, place)).toEqual(["go", "abc", "card"]);

  await chat.adapter.edit(place, reply, { text: "final" });
  await chat.start();
  expect(await texts(chat, place)).toEqual(["go", "final", "card"]);
});

test("a store fault is reported, and never reads as a missing message", async () => {
  const chat = await startChat();
  const place = await chat.ask("go");
  vi.spyOn(chat.store, "set").mockRejectedValue(new Error("disk full"));
  expect((await chat.say({ ...place, text: "more" })).status).toBe(500);
  await expect(chat.adapter.post(place, { text: "x" }, "k")).rejects.toMatchObject({ kind: "passing" });
  expect(await texts(chat, place)).toEqual(["go"]);
});

test("start-up reads no history", async () => {
  const chat = await startChat();
  await chat.ask("old");
  const [scans, reads] = [vi.spyOn(chat.store, "keys"), vi.spyOn(chat.store, "get")];
  await chat.start();
  expect([scans.mock.calls, reads.mock.calls]).toEqual([[], [["webtoken:link"]]]);
});

test("forgetting a thread leaves the store as it was before it", async () => {
  const chat = await startChat();
  await chat.ask("keep", [new File(["kept"], "a.txt")]);
  const before = await everything(chat.store);
  const place = await chat.ask("drop", [new File(["dropped"], "b.txt")]);
  await chat.adapter.upload(place, { name: "c.txt", content: Buffer.from("sent") }, "k");
  await chat.adapter.forget(place);
  expect(await everything(chat.store)).toEqual(before);
  expect(await texts(chat, place)).toEqual([]);
});

test("stopping the adapter ends its streams", async () => {
  const chat = await startChat();
  const events = await chat.fetch("/api/events");
  await chat.adapter.stop();
  expect(await events.text()).toContain('"type":"snapshot"');
  expect((await chat.say({ text: "late" })).status).toBe(503);
});

test.each([
  [undefined, "Switch to Approver or Second approver"],
  [["web:member", "slack:U1"], "Switch to Member, then"],
  [["slack:U1"], "Add `web:approver`"],
])("with the approvers %j, a refused click is told whom to act as", async (approvers, advice) => {
  expect((await startChat()).adapter.howToApprove(approvers)).toContain(advice);
});

test("a notification names its people, and a file for a whole channel stands at its top level", async () => {
  const chat = await startChat();
  await chat.adapter.upload(
    { channel, thread: channel.split(":")[1] },
    { name: "a.diff", content: Buffer.from("+") },
    "a",
  );
  await chat.adapter.post({ channel }, { text: "Look.", notify: ["web:approver", "web:nobody"] }, "b");
  expect(await chat.adapter.history({ channel })).toMatchObject([
    { files: [{ name: "a.diff" }] },
    { text: "**@Approver** Look." },
  ]);
});
