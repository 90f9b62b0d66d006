import { expect, test } from "vitest";
import { connect, prepare } from "./harness.ts";

const REQUEST = "discord:900000000000000100/1500000000000000000|17";
const card = (...controls) => ({ text: "Well?", card: { request: REQUEST, controls } });
const options = (labels, multiple = false) => card({ type: "options", labels, multiple });
const numbered = (count) => Array.from({ length: count }, (_, i) => `option ${i}`);
const APPROVE = { type: "button", label: "Approve", action: "approve", style: "primary" };
const whispers = (discord) =>
  discord.messages.filter((each) => each.privateTo && !each.deleted).map(({ privateTo, text }) => [privateTo, text]);

test("a click is acknowledged while its work goes on, and its notice is private", async () => {
  const work = { finish: (_notice) => {} };
  const answer = () => new Promise((finish) => Object.assign(work, { finish }));
  const { discord, adapter, thread, show, next } = await connect({ answer });
  const place = await thread();
  const message = await show(place, card(APPROVE));
  await discord.click(message, "Approve", "dee");
  const click = { type: "click", id: expect.any(String), channel: place.channel, request: REQUEST, action: "approve" };
  expect(await next()).toEqual({ ...click, user: discord.users.dee });
  work.finish(["@everyone Not you."]);
  await expect.poll(() => whispers(discord)).toEqual([["dee", "@everyone Not you."]]);
  expect(discord.pings).toEqual([]);
  await adapter.edit(place, message.id, card());
  expect(message.controls).toEqual([]);
});

test("the work does not wait for the acknowledgement", async () => {
  const seen = { next: async () => ({}), event: undefined };
  const before = async (call) => call.endsWith("/callback") && Object.assign(seen, { event: await seen.next() });
  const { discord, thread, show, next } = await connect({ server: { before } });
  seen.next = next;
  await discord.click(await show(await thread(), card(APPROVE)), "Approve", "ana");
  expect(seen.event).toMatchObject({ action: "approve" });
});

test("a text control asks in a dialog, also after a restart", async () => {
  const { discord, adapter, thread, show } = await connect();
  const why = { type: "text", label: "Deny with a reason", action: "deny", prompt: "Why | not? ".repeat(9) };
  const message = await show(await thread(), card(APPROVE, { type: "button", label: "Deny", action: "deny" }, why));
  await adapter.stop();
  const later = prepare(discord);
  await later.start();
  await discord.click(message, why.label, "ben", "too risky");
  expect(later.heard.events).toMatchObject([{ request: REQUEST, action: "deny", text: "too risky" }]);
});

test.each([
  [3, false, [1]],
  [12, false, [10]],
  [100, false, [99]],
  [5, true, [1, 3]],
  [30, true, [2, 29]],
  [250, true, [0, 26, 249]],
])("of %i options (multiple: %s), %j come back", async (count, multiple, choices) => {
  const { discord, thread, show, heard } = await connect();
  const labels = numbered(count);
  const message = await show(await thread(), options(labels, multiple));
  expect(message.controls).toEqual(expect.arrayContaining(labels));
  await discord.choose(
    message,
    choices.map((index) => labels[index]),
    "ana",
  );
  expect(heard.events).toMatchObject([{ action: "answer", choices }]);
});

test("picks in several menus belong to the person who made them", async () => {
  const { discord, thread, show, heard } = await connect();
  const message = await show(await thread(), options(numbered(30), true));
  await discord.click(message, "option 3", "ana");
  await discord.click(message, "Submit", "ben");
  await expect.poll(() => whispers(discord)).toEqual([["ben", expect.stringContaining("Pick")]]);
  expect(heard.events).toEqual([]);
});

test("long, blank and identical labels work, and too many are refused with the limit", async () => {
  const { discord, thread, show, next } = await connect();
  const place = await thread();
  await discord.click(await show(place, options(["same", "same", " "])), "same", "ana");
  expect((await next()).choices).toEqual([1]);
  const long = await show(place, options([`${"😀".repeat(150)} east`, `${"😀".repeat(51)} west`]));
  const menu = discord.stored.get(long.id).raw.components[0].components[0];
  expect(menu.options.map(({ description }) => description.slice(-4))).toEqual(["east", "west"]);
  await expect(show(place, options(numbered(251)))).rejects.toMatchObject({
    kind: "refused",
    message: expect.stringContaining("250"),
  });
});

test("a slash command is answered in private, page by page, or not at all", async () => {
  const answer = async ({ name }) => (name === "cost" ? ["x".repeat(3000), "page two"] : undefined);
  const { discord, thread, next } = await connect({ answer });
  const place = await thread();
  await discord.slash("audit", "", { channel: 2 });
  expect(await next()).toMatchObject({ name: "audit", args: "", channel: discord.channels[2], thread: undefined });
  await discord.slash("cost", "month", { thread: place.thread, user: "ben" });
  expect(await next()).toMatchObject({ type: "command", name: "cost", args: "month", direct: false, ...place });
  await expect
    .poll(() => whispers(discord))
    .toEqual([
      ["ben", "x".repeat(3000)],
      ["ben", "page two"],
    ]);
});
