import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { diskOf } from "../support/disk.ts";
import { PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { write } from "../support/tools.ts";

/** A bot that has answered in one thread, and has been backed up since. */
async function backedUp(platform) {
  const world = await story(platform, { process: true });
  const { bot, mention } = world;
  const thread = mention("Before the backup.");
  await thread.ended();
  expect((await bot.cli("backup", "copy")).code).toBe(0);
  async function restore() {
    await bot.stop();
    rmSync(diskOf(bot).dataDir, { recursive: true });
    renameSync(join(bot.folder, "copy"), diskOf(bot).dataDir);
    await bot.start();
  }
  return { ...world, thread, restore };
}

describe.each(PLATFORMS)("after a restore on %s", (platform) => {
  it("repeats no request that it has answered, even one that is edited, and goes on catching up", async () => {
    const { bot, chat, model, mention, restore } = await backedUp(platform);
    const answered = mention("After the backup.");
    await answered.ended();
    await restore();

    // A channel is read in order, so this one comes after any repeat.
    await bot.stop();
    const missed = mention("Missed.", { deliver: false });
    await bot.start();
    await missed.ended();
    expect(answered.messages()).toHaveLength(1);

    chat.edit(answered.root, "After the backup!");
    await answered.shows("I may have done it already");
    expect(model.requests).toHaveLength(3);
  });

  it("lets no card that it has forgotten approve a new call, and overwrites none of its messages", async () => {
    const { bot, chat, model, thread, restore } = await backedUp(platform);
    model.script(({ last, results }) =>
      results.length ? "Saved." : { calls: [write(/\w+\.txt/.exec(last)[0], "x")] },
    );
    thread.say("Write staging.txt");
    const forgotten = await thread.card("Approve");
    await restore();

    thread.say("Write prod.txt");
    const card = await until(() =>
      thread.messages().find(({ text, controls }) => controls.length && /prod/.test(text)),
    );
    await chat.click(forgotten, "Approve", "ana");
    await until(() => chat.messages.some(({ text }) => text.includes("no longer on record")));
    expect(forgotten.text).toContain("staging.txt");
    expect(bot.file("prod.txt")).toBeUndefined();

    await chat.click(card, "Approve", "ana");
    await thread.shows("Saved.");
    expect([bot.file("staging.txt"), bot.file("prod.txt")]).toEqual([undefined, "x"]);
  });
});
