import fc from "fast-check";
import { expect, test } from "vitest";
import { LIMITS } from "../../../src/adapters/slack/limits.ts";
import { render } from "../../../src/adapters/slack/render.ts";
import type { View } from "../../../src/channels/adapter.ts";
import { check, pingsOf } from "../../support/slack/screen.ts";
import { prepare } from "./harness.ts";

const BAIT = "@here @channel _@everyone_ <!channel> <!here|here> <@UANA> <@UANA|ana> <!subteam^S01> <<!everyone>>";

test("text, code and footer reach the thread as they were written", async () => {
  const { slack, root, post } = await prepare();
  const text = "> quote\n`a < b && c` <!DOCTYPE html> <!-- x --> ops@here.example @types/node";
  const code = { text: "echo '<!channel>' &amp; ``` *x*", language: "bash" };
  const message = await post({ text, code, footer: "a < b &amp; *c*" });
  expect(message.thread).toBe(root.id);
  expect(message.text).toBe(`${text}\n\`\`\`bash\n${code.text}\n\`\`\`\na < b &amp; *c*`);
  expect(slack.stored(message).raw.blocks[0].text).toBe(text);
});

test("nothing pings, wherever it stands", async () => {
  const { slack, adapter, place, post } = await prepare();
  const view: View = {
    text: BAIT,
    code: { text: BAIT, language: "" },
    footer: BAIT,
    card: {
      request: "r",
      controls: [
        { type: "options", labels: BAIT.split(" "), multiple: false },
        { type: "text", label: "<!here>", action: "answer", prompt: BAIT },
      ],
    },
  };
  const message = await post(view);
  await adapter.edit(place, message.id, view);
  await post({ text: "", footer: BAIT });
  const labels = [`${"x".repeat(68)} @hereford`];
  await post({ text: "Cut", card: { request: "r", controls: [{ type: "options", labels, multiple: false }] } });
  expect(message.text).toContain(BAIT);
  expect(slack.pings).toEqual([]);
  expect(pingsOf({ text: BAIT })).not.toEqual([]);
});

test("any view within the limits is accepted and pings nobody", () => {
  const piece = fc.constantFrom(
    "<",
    "@",
    "!",
    "here",
    "U1",
    ">",
    "&",
    "amp;",
    "🛑",
    "\ud83d",
    "語",
    " ",
    "\n",
    "<@U",
    "|",
  );
  const filling = (length: number) =>
    fc.array(piece, { minLength: 1, maxLength: 8 }).map((pieces) => pieces.join("").repeat(length).slice(0, length));
  const shorten = (text: string): string => (LIMITS.measure(text) > LIMITS.text ? shorten(text.slice(0, -50)) : text);
  const body = fc.oneof(
    fc.record({ text: filling(LIMITS.text).map(shorten) }),
    fc.record({ text: filling(600), code: fc.record({ text: filling(LIMITS.code), language: fc.constant("diff") }) }),
  );
  const labels = fc.array(filling(120), { maxLength: 100, size: "max" });
  fc.assert(
    fc.property(body, filling(300), labels, fc.boolean(), (body, footer, labels, multiple) => {
      const content = render({
        ...body,
        footer,
        card: { request: "r", controls: [{ type: "options", labels, multiple }] },
      });
      check(content);
      expect(pingsOf(content)).toEqual([]);
    }),
    { seed: 7, numRuns: 100 },
  );
});

test("an edit takes away the buttons, even if nothing else is left", async () => {
  const { adapter, place, post } = await prepare();
  const controls = [{ type: "button", label: "Approve", action: "approve" } as const];
  const card = await post({ text: "Run it?", card: { request: "r", controls } });
  expect(card.controls).toEqual(["Approve"]);
  await adapter.edit(place, card.id, { text: " " });
  expect(card.controls).toEqual([]);
});

test("markdown that Slack cannot lay out arrives unformatted", async () => {
  const { slack, post } = await prepare();
  slack.api.refusals.set("chat.postMessage", ["invalid_blocks"]);
  const message = await post({ text: "# One\n<!here>" });
  expect(message.text).toBe("# One\n<!here>");
  expect(slack.stored(message).raw.blocks[0].type).toBe("rich_text");
});

test.each([
  ["msg_too_long", "short"],
  ["msg_blocks_too_long", "short"],
  ["a_code_of_next_year", "short"],
  ["invalid_blocks", "a paragraph\n\n".repeat(60)],
])("%s is refused at once, for the caller to split", async (code, text) => {
  const { slack, post, callsOf } = await prepare();
  slack.api.refusals.set("chat.postMessage", [code]);
  await expect(post({ text })).rejects.toMatchObject({ kind: "refused", message: expect.stringContaining(code) });
  expect(callsOf("chat.postMessage")).toBe(1);
});

test.each(["invalid_blocks", "invalid_attachments"])("%s for the unformatted text too is refused", async (code) => {
  const { slack, adapter, place, post } = await prepare();
  const { id } = await post({ text: "draft" });
  slack.api.refusals.set("chat.update", [code, code]);
  await expect(adapter.edit(place, id, { text: "final" })).rejects.toMatchObject({ kind: "refused" });
});

test.each([
  ["cannot_reply_to_message", /new message/],
  ["restricted_action_non_threadable_channel", /allows no threads/],
])("%s names its fix", async (code, fix) => {
  const { slack, post } = await prepare();
  slack.api.refusals.set("chat.postMessage", [code]);
  await expect(post({ text: "hi" })).rejects.toThrow(fix);
});

test.each([
  ["**Create a.txt**\nRequested by _ana_", "Create a.txt Requested by ana"],
  ["## Disk\n---\n- see [the **graph**](https://g.example)\n> ~~old~~", "Disk see the graph old"],
  ["```sh\nls my_own_dir\n```\n`*.log` 2 * 3 * 4 \\*x\\* a<b", "ls my_own_dir *.log 2 * 3 * 4 *x* a&lt;b"],
  ["@**here** <**!channel**>", "@\u200bhere &lt;\u200b!channel&gt;"],
])("the notification for %j is %j", (text, words) => {
  expect(render({ text }).text).toBe(words);
});

test("a post that landed despite an error is found by its key, also after an edit", async () => {
  const { slack, adapter, place, post } = await prepare();
  const since = Date.now();
  await post({ text: "other" }, "other");
  slack.fail({ on: "post", with: "landed" });
  await expect(post({ text: "once" }, "mine")).rejects.toMatchObject({ kind: "passing" });
  const landed = slack.messages.filter(({ text }) => text === "once");
  expect(landed).toHaveLength(1);
  await adapter.edit(place, landed[0].id, { text: "edited" });
  expect(await adapter.find(place, "mine", since)).toBe(landed[0].id);
  expect(await adapter.find(place, "never", since)).toBeUndefined();

  const top = await adapter.post({ channel: place.channel }, { text: "top" }, "top");
  expect(await adapter.find({ channel: place.channel }, "top", since + 60_000)).toBe(top);
});

test.each([
  ["error", { kind: "passing" }],
  ["soft", { kind: "passing" }],
  [{ retryAfter: 20 }, { kind: "limited", retryAfterMs: 20_000 }],
  ["forbidden", { kind: "refused", message: expect.stringContaining("/invite") }],
] as const)("the fault %j is reported after one call", async (fault, error) => {
  const { slack, post, callsOf } = await prepare();
  slack.fail({ on: "post", with: fault });
  await expect(post({ text: "hi" })).rejects.toMatchObject({ name: "PlatformError", ...error });
  expect(callsOf("chat.postMessage")).toBe(1);
});

test("other failures say what they are and how to mend them", async () => {
  const { slack, adapter, place, post } = await prepare();
  const message = await post({ text: "hi" });
  await adapter.remove(place, message.id);
  expect(message.deleted).toBe(true);
  await expect(adapter.edit(place, message.id, { text: "x" })).rejects.toMatchObject({ kind: "gone" });
  slack.api.refusals.set("chat.postMessage", ["is_archived"]);
  await expect(post({ text: "hi" })).rejects.toThrow(/Unarchive/);
  slack.fail({ on: "history", with: "forbidden" });
  await expect(adapter.history(place)).rejects.toThrow(/Add the scope channels:history/);
  await slack.close();
  await expect(post({ text: "hi" })).rejects.toMatchObject({ kind: "passing" });
});

test("the declared rates are no higher than the server's", async () => {
  const { adapter, place, post } = await prepare({ rateLimits: true });
  const [posts] = adapter.limits.rates("post", place);
  const [edits] = adapter.limits.rates("edit", place);
  const [{ id }] = await Promise.all(Array.from({ length: posts.limit }, () => post({ text: "hi" })));
  for (let n = 0; n < edits.limit; n++) await adapter.edit(place, id, { text: `frame ${n}` });
  await expect(adapter.edit(place, id, { text: "one too many" })).rejects.toMatchObject({ kind: "limited" });
  expect(edits.scarce).toBe(true);
});

test("acknowledging twice leaves one reaction", async () => {
  const { adapter, place, root } = await prepare();
  await adapter.acknowledge?.(place, root.id);
  await adapter.acknowledge?.(place, root.id);
  expect(root.reactions).toEqual(["👀"]);
});
