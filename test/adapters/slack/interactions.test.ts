import { expect, test } from "vitest";
import type { Control } from "../../../src/channels/adapter.ts";
import { connect } from "./harness.ts";

const card = (...controls: Control[]) => ({ text: "Well?", card: { request: "run:7", controls } });
const numbered = (count: number) => Array.from({ length: count }, (_, n) => `option ${n}`);
const APPROVE: Control = { type: "button", label: "Approve", action: "approve", style: "primary" };

test("a click is acknowledged while its work goes on, and each click has its own id", async () => {
  const { slack, post, heardOf } = await connect({ receive: () => new Promise(() => {}) });
  const message = await post(card(APPROVE));
  await slack.click(message, "Approve", "ben");
  await slack.click(message, "Approve", "ben");
  const click = { user: slack.users.ben, channel: slack.channels[0], request: "run:7", action: "approve" };
  await expect.poll(() => heardOf("click")).toMatchObject([click, click]);
  expect(heardOf("click")[0]).not.toEqual(heardOf("click")[1]);
});

test.each([[[]], [["channel_not_found"]]])("a notice is private and in the thread (refusals: %j)", async (refusals) => {
  const { slack, post, root, notices } = await connect({ receive: async () => ["Not you, <!here>."] });
  slack.api.refusals.set("chat.postEphemeral", refusals);
  const message = await post(card(APPROVE));
  await slack.click(message, "Approve", "dee");
  await expect.poll(notices).toMatchObject([{ privateTo: "dee", thread: root.id, text: "Not you, <!here>." }]);
  expect(message.controls).toEqual(["Approve"]);
});

test.each([
  [3, [1], "button"],
  [6, [5], "static_select"],
  [100, [99], "static_select"],
  [5, [1, 3], "checkboxes"],
  [30, [0, 29], "multi_static_select"],
])("of %i options, %j come back through a %s", async (count, choices, type) => {
  const { slack, post, heardOf } = await connect();
  const labels = numbered(count);
  const message = await post(card({ type: "options", labels, multiple: choices.length > 1 }));
  expect(slack.stored(message).widgets[0].element.type).toBe(type);
  await slack.choose(
    message,
    choices.map((index) => labels[index]),
    "ana",
  );
  await expect.poll(() => heardOf("click")).toMatchObject([{ request: "run:7", action: "answer", choices }]);
});

test("options that differ only past the clip can be told apart, and equal ones are accepted", async () => {
  const { slack, post, heardOf } = await connect();
  const message = await post(
    card({ type: "options", labels: ["a", "b"].map((end) => "x".repeat(120) + end), multiple: false }),
  );
  await slack.choose(message, [message.controls[1]], "ana");
  await expect.poll(() => heardOf("click")).toMatchObject([{ choices: [1] }]);
  expect((await post(card({ type: "options", labels: ["a", "a"], multiple: false }))).controls).toEqual(["a", "a"]);
});

test("Submit with nothing ticked asks for a choice", async () => {
  const { slack, post, heardOf, notices } = await connect();
  await slack.click(await post(card({ type: "options", labels: numbered(3), multiple: true })), "Submit", "ana");
  await expect.poll(notices).toMatchObject([{ text: expect.stringContaining("at least one") }]);
  expect(heardOf("click")).toEqual([]);
});

test("a dialog's text comes back with its action, and its notice goes to the thread", async () => {
  const { slack, post, root, heardOf, notices } = await connect({ receive: async () => ["Noted."] });
  const prompt = "Why should this not run? The model will read it.";
  const message = await post(card({ type: "text", label: "Deny with reason", action: "deny", prompt }));
  await slack.click(message, "Deny with reason", "cy", "not <now> & not\nlater");
  await expect.poll(notices).toMatchObject([{ privateTo: "cy", thread: root.id }]);
  expect(heardOf("click")).toMatchObject([{ request: "run:7", action: "deny", text: "not <now> & not\nlater" }]);
});

test.each([
  ["/cost", " month ", "cost", "month"],
  ["/threadhand", "Run rotate a=1&amp;2\nb", "run", "rotate a=1&2\nb"],
  ["/threadhand", "/status", "status", ""],
  ["/threadhand", "", "help", ""],
  ["/memory", "forget 3", "memory", "forget 3"],
])("%s %j is the command %s", async (command, text, name, args) => {
  const { slack, heard } = await connect();
  const payload = { command, text, team_id: "T01", user_id: "UANA", channel_id: "C01", ...slack.trigger("ana", 1) };
  await slack.sockets.send({ type: "slash_commands", payload });
  await expect.poll(() => heard).toMatchObject([{ type: "command", name, args, channel: "slack:C01", direct: false }]);
});

test("a command is answered, page by page, where the bot is no member", async () => {
  const { slack, notices } = await connect({ receive: async () => ["one", "two"] });
  slack.api.refusals.set("chat.postEphemeral", ["not_in_channel", "not_in_channel"]);
  await slack.slash("cost", "", { user: "ben", channel: 4 });
  await expect.poll(notices).toMatchObject(["one", "two"].map((text) => ({ text, channel: 4, privateTo: "ben" })));
});
