import { expect, test } from "vitest";
import { story } from "../../support/story.ts";

test("a DM can be forked into a thread that remembers it", async () => {
  const { chat, model, mention } = await story("slack");
  model.script(({ last }) => (last.includes("which host?") ? "That one." : "Noted."));
  const dm = mention("db-3 is slow", { channel: "ana" });
  await dm.shows("Noted.");
  chat.say("/fork", { channel: "ana" });
  const { thread } = await dm.shows("I remember the old thread");
  chat.say("which host?", { channel: "ana", thread });
  expect((await dm.shows("That one.")).thread).toBe((await dm.shows("ana forked")).id);
  expect(model.requests.at(-1)?.prompt).toContain("db-3 is slow");
});

test("a schedule can be added in a DM", async () => {
  const { mention } = await story("slack");
  const dm = mention('/schedule add "0 9 * * 1-5" Summarise open incidents', { channel: "ana" });
  expect((await dm.card("Approve")).text).toContain("Summarise open incidents");
});

test("a thread opened under an answer in a DM knows that answer", async () => {
  const { chat, model, mention } = await story("slack");
  model.script(({ last }) => (last.includes("why?") ? "Logs." : "The disk is full."));
  const dm = mention("db-3 is slow", { channel: "ana" });
  const answer = await dm.shows("The disk is full.");
  chat.say("why?", { channel: "ana", thread: answer.id });
  expect((await dm.shows("Logs.")).thread).toBe(answer.id);
  expect(model.requests.at(-1)?.prompt).toContain("The disk is full.");
});
