import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openSqlite } from "../../src/store/sqlite.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { write } from "../support/tools.ts";

/** A story whose store can be made to fail whenever a thread is looked up. */
async function withFailingStore(platform: (typeof PLATFORMS)[number]) {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-catch-up-"));
  const store = openSqlite(join(folder, "store.db"));
  onTestFinished(async () => {
    await store.close();
    rmSync(folder, { recursive: true });
  });
  const outage = { on: false, failures: 0 };
  const get = store.get.bind(store);
  vi.spyOn(store, "get").mockImplementation(async (key) => {
    if (!outage.on || !key.startsWith("thread:")) return get(key);
    outage.failures++;
    throw new Error("The store is down");
  });
  return { ...(await story(platform, { app: { store } })), store, outage };
}

describe.each(PLATFORMS)("a catch-up on %s", (platform) => {
  it("runs what was missed, and not what was refused", async () => {
    const { bot, model, mention, store, outage } = await withFailingStore(platform);
    await mention("First.").ended();
    outage.on = true;
    const refused = mention("Refused.");
    await refused.shows("not accepted");
    outage.on = false;
    await until(() => store.get(`refused:${platform}`));

    await bot.stop();
    const missed = mention("Missed.", { deliver: false });
    await bot.start();
    await missed.ended();
    expect(refused.messages()).toHaveLength(1);
    expect(model.requests.filter(({ prompt }) => prompt.includes("Refused."))).toEqual([]);
  });

  it("goes on looking while the platform's history fails", async () => {
    const { bot, chat, mention } = await story(platform);
    await mention("First.").ended();
    await bot.stop();
    const missed = mention("Missed.", { deliver: false });
    chat.fail({ on: "history", with: "error", times: 6 });
    await bot.start();
    await missed.ended();
  });

  it("lets no click overtake what the requester wrote while the bot was down", async () => {
    const { bot, chat, model, mention } = await story(platform);
    model.script(callsThenSays([write("note.txt", "x")]));
    const thread = mention("Make a note.");
    const card = await thread.card("Approve");
    await bot.stop();
    model.script(() => "Left alone.");
    thread.say("Never mind.", { deliver: false });
    // Failures put the catch-up's next try off, so the click comes before it.
    chat.fail({ on: "history", with: "error", times: 100 });
    await bot.start();
    await until(() => chat.calls.filter(({ status }) => status >= 500).length >= 6);
    chat.endFaults();
    await chat.click(card, "Approve", "ana");

    await thread.shows("Left alone.");
    expect(thread.text()).toContain("Withdrawn");
    expect(bot.file("note.txt")).toBeUndefined();
  });

  it("waits for the store instead of refusing what was answered", async () => {
    const { bot, chat, model, mention, outage } = await withFailingStore(platform);
    await mention("Answered.").ended();
    await bot.stop();
    const missed = mention("Missed.", { deliver: false });
    outage.on = true;
    await bot.start();
    await until(() => outage.failures >= 2);
    outage.on = false;

    await missed.ended();
    expect(chat.messages.filter(({ text }) => text.includes("not accepted"))).toEqual([]);
    expect(model.requests).toHaveLength(2);
  });
});
