import { expect, it } from "vitest";
import { diskOf, recordsOf } from "../support/disk.ts";
import { callsThenSays, story } from "../support/story.ts";
import { deploy, deployTool } from "../support/tools.ts";

it("holds a format 1 grant, which has no digest of its settings, only while the config is the same", async () => {
  const { bot, model, mention } = await story("slack", {
    config: ({ folder }) => ({
      tools: deployTool(folder, { env: { TARGET: "staging" } }, 'echo "$TARGET" >> targets'),
    }),
  });
  model.script(callsThenSays([deploy()]));
  const thread = mention("Go.");
  await thread.click("Allow for this thread");
  await thread.shows("Done.");
  await bot.stop();
  await diskOf(bot).use(async (store) => {
    for (const [key, entry] of await recordsOf(store, "log:")) {
      await store.set(
        key,
        JSON.parse(JSON.stringify(entry, (name, value) => (name === "settings" ? undefined : value))),
      );
    }
  });

  await bot.start();
  thread.say("Again.");
  await expect.poll(() => thread.count("Done.")).toBe(2);
  bot.configure({ tools: { deploy: { env: { TARGET: "production" } } } });
  await bot.restart();
  thread.say("Once more.");
  await thread.card("Approve");
  expect(bot.file("targets")).toBe("staging\nstaging\n");
});
