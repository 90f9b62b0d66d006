import fc from "fast-check";
import { expect, test } from "vitest";
import { measure, toDiscord } from "../../../src/adapters/discord/markdown.ts";
import { CHANNELS, DMS, GROUP, GUILD, USERS } from "../../support/discord/guild.ts";
import { connect, prepare } from "./harness.ts";

test("nothing in a post or an edit notifies anybody", async () => {
  const { discord, adapter, thread, show } = await connect();
  const place = await thread();
  const bait = `@everyone @here <@${USERS.ana}> <@&${GROUP}>`;
  const message = await show(place, { text: bait, footer: bait });
  await adapter.edit(place, message.id, { text: `${bait} again` });
  expect(message).toMatchObject({ thread: place.thread, text: `${bait} again` });
  expect(discord.pings).toEqual([]);
});

test("code and footers stay literal", async () => {
  const { discord, thread, show } = await connect();
  const code = "echo ```\n# not a heading\n`````` \\* **x**";
  const footer = "gpt_4 *x* [a](b) `c`";
  const message = await show(await thread(), { text: "Run?", code: { text: code, language: "sh\n```" }, footer });
  expect(message.text).toBe(`Run?\n\`\`\`sh\n${code}\n\`\`\`\n${footer}`);
  const [, block, note] = discord.stored.get(message.id).raw.components;
  expect(block.content.split("```")).toHaveLength(3);
  expect(note.content).toBe("-# gpt\\_4 \\*x\\* \\[a](b) \\`c\\`");
});

test("the limits hold in the worst case", async () => {
  const { adapter, thread, show } = await connect();
  const [place, footer, { limits }] = [await thread(), "*".repeat(300), adapter];
  const full = await show(place, { text: "x".repeat(limits.text), footer });
  expect(full.text).toBe(`${"x".repeat(limits.text)}\n${footer}`);
  const code = { text: "`".repeat(limits.code), language: "a".repeat(20) };
  const card = await show(place, { text: `~~~\n${"`".repeat(592)}\n~~~`, code, footer });
  expect(card.text).toContain(code.text);
  expect((await show(place, { text: " " })).text).toBe("…");
});

test("Markdown that Discord lacks is rewritten, outside code only", () => {
  expect(toDiscord("#### Plan\n---\n- [x] done\n~~~~md extra\n#### kept\n```\n~~~~\n- [ ] next")).toBe(
    "### Plan\n───\n- ☑ done\n```md\n#### kept\n``\u200b`\n```\n- ☐ next",
  );
});

test("rewritten Markdown is never longer than measured", () => {
  const piece = fc.constantFrom("`", "```", "~~~", "\n", "\n", "#### ", "---", "- [ ] ", "> ", "js", " ", "😀");
  const property = fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => {
    expect(toDiscord(pieces.join("")).length).toBeLessThanOrEqual(measure(pieces.join("")));
  });
  fc.assert(property, { seed: 7, numRuns: 2000 });
});

test("a post whose answer was lost is not doubled, and is found by a later process", async () => {
  const { discord, adapter, thread, calls } = await connect();
  const [place, since] = [await thread(), Date.now()];
  discord.fail({ on: "post", with: "landed" });
  await expect(adapter.post(place, { text: "once" }, "abc")).rejects.toMatchObject({ kind: "passing" });
  expect(calls("post")).toHaveLength(1);
  const id = await adapter.post(place, { text: "once" }, "abc");
  expect(discord.messages.filter(({ text }) => text === "once")).toMatchObject([{ id }]);
  await adapter.edit(place, id, { text: "edited" });
  await adapter.stop();

  discord.nonces.clear();
  for (let i = 0; i < 150; i++) discord.say("chatter", { thread: place.thread, deliver: false });
  const later = prepare(discord);
  await later.start();
  expect(await later.adapter.find(place, "abc", since)).toBe(id);
  expect(await later.adapter.find(place, "other", since)).toBeUndefined();
});

test("open makes a thread once, accepts one that is there, and leaves DMs alone", async () => {
  const { discord, adapter, thread, calls } = await connect();
  const place = await thread("😀".repeat(200));
  await adapter.open(place, "again");
  await adapter.open({ channel: `discord:${DMS.ana}`, thread: DMS.ana }, "direct");
  expect(calls("open")).toHaveLength(1);
  expect(adapter.limits.rates("open", place)).toEqual([]);
  const { id } = discord.say("theirs", { deliver: false });
  discord.startThread(id, CHANNELS[0], "theirs", false);
  await adapter.open({ ...place, thread: id }, "mine");
  const deleted = discord.say("oops", { deliver: false });
  discord.delete(deleted);
  await expect(adapter.open({ ...place, thread: deleted.id }, "")).rejects.toMatchObject({ kind: "gone" });
});

test("an edit reopens an archived thread, and reports a locked or deleted one", async () => {
  const { discord, adapter, thread, show } = await connect();
  const place = await thread();
  const message = await show(place, { text: "before" });
  const state = discord.getChannel(place.thread).thread_metadata;
  state.archived = true;
  await adapter.edit(place, message.id, { text: "after" });
  expect(message.text).toBe("after");
  Object.assign(state, { archived: true, locked: true });
  const edit = () => adapter.edit(place, message.id, { text: "never" });
  await expect(edit()).rejects.toMatchObject({ kind: "refused", message: expect.stringContaining("Unlock") });
  discord.channelsById.delete(place.thread);
  await expect(edit()).rejects.toMatchObject({ kind: "gone" });
});

test.each([
  ["error", { kind: "passing" }],
  ["soft", { kind: "passing" }],
  ["forbidden", { kind: "refused", message: expect.stringContaining("Send Messages in Threads") }],
  [{ retryAfter: 20 }, { kind: "limited", retryAfterMs: 20_000 }],
])("a post that meets %j fails at once", async (fault, error) => {
  const { discord, thread, show, calls } = await connect();
  discord.fail({ on: "post", with: fault });
  await expect(show(await thread(), { text: "x" })).rejects.toMatchObject({ name: "PlatformError", ...error });
  expect(calls("post")).toHaveLength(1);
});

test("a spent bucket refuses without drawing a 429", async () => {
  const { adapter, thread, show, calls } = await connect({ server: { rateLimits: true } });
  const place = await thread();
  const { id } = await show(place, { text: "0" });
  const edits = await Promise.allSettled([1, 2, 3, 4, 5, 6].map((n) => adapter.edit(place, id, { text: `${n}` })));
  expect(edits.flatMap((edit) => edit.reason?.kind ?? [])).toEqual(["limited"]);
  expect(calls("edit").map(({ status }) => status)).toEqual([200, 200, 200, 200, 200]);
});

test("a call that hangs does not hold up the channel's other threads", async () => {
  const gate = { held: false, release: () => {} };
  const before = (call) => {
    if (gate.held || !call.endsWith("/threads")) return undefined;
    gate.held = true;
    return new Promise((resolve) => Object.assign(gate, { release: resolve }));
  };
  const { thread, show } = await connect({ server: { before } });
  const slow = thread("slow");
  expect((await show(await thread("quick"), { text: "through" })).text).toBe("through");
  gate.release();
  await slow;
});

test("files, reactions and removals land where they belong", async () => {
  const { discord, adapter, thread, show } = await connect();
  const place = await thread();
  const file = { name: "chart.png", content: Uint8Array.of(0, 255, 13, 10) };
  for (const _ of [1, 2]) await adapter.upload(place, file, "up");
  expect(discord.messages.flatMap(({ files }) => files)).toEqual([{ ...file, content: Buffer.from(file.content) }]);
  const reply = discord.say("more", { thread: place.thread });
  for (const id of [place.thread, reply.id]) await adapter.acknowledge(place, id);
  expect([discord.messages[0].reactions, reply.reactions]).toEqual([["👀"], ["👀"]]);
  const { id } = await show(place, { text: "brief" });
  await adapter.remove(place, id);
  await expect(adapter.edit(place, id, { text: "late" })).rejects.toMatchObject({ kind: "gone" });
});

test("a notification is plain text that pings only its own list, never everyone, and is found by a later process", async () => {
  const { discord, adapter, thread } = await connect();
  const [place, since] = [await thread(), Date.now()];
  const notify = [USERS.ana, GROUP, GUILD].map((id) => `discord:${id}`);
  const id = await adapter.post(place, { text: `Look, @everyone and <@${USERS.ben}>`, notify }, "call");
  expect(discord.pings).toEqual(["ana", GROUP]);
  expect(discord.stored.get(id).raw.content).toContain("Look, @everyone");
  expect(discord.stored.get(id).raw.content).not.toContain(GUILD);

  const later = prepare(discord);
  await later.start();
  expect(await later.adapter.find(place, "call", since)).toBe(id);
  expect(await later.adapter.find(place, "another", since)).toBeUndefined();
  expect((await later.adapter.history(place)).at(-1).text).not.toMatch(/\p{Cf}/u);
});
