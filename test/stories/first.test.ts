import { describe, expect, it } from "vitest";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";

describe.each(PLATFORMS)("on %s", (platform) => {
  it("writes the file when the approval comes after a kill", async () => {
    const { bot, model, mention } = await story(platform, { process: true });
    model.script(callsThenSays([{ name: "write_file", args: { path: "a.md", content: "hi" } }]));
    const thread = mention("Make a note.");
    await thread.card("Approve");
    await bot.restart();
    expect(bot.file("a.md")).toBeUndefined();

    await thread.click("Approve", "ben");
    await thread.shows("Done.");

    expect(bot.file("a.md")).toBe("hi");
    await thread.shows("Approved by ben");
    expect(thread.controls()).toEqual([]);
  });

  it("answers with the model, the time and the cost in a footer", async () => {
    const { mention } = await story(platform);
    const reply = await mention("Hello").ended();
    expect(reply.text).toMatch(/^OK\.\n.*test-model · [\d.]+s · \$0\.0006$/);
  });
});
