import { describe, expect, it } from "vitest";
import { textOf, useBrowser } from "../adapters/web/browser.ts";
import { signInAt, withConsole } from "../console/support.ts";
import { apiConfig, tokenClient } from "../support/api.ts";
import { PLATFORMS } from "../support/story.ts";
import { until } from "../support/thread.ts";

const open = useBrowser();

const RELEASE = {
  inputs: { version: { pattern: "[\\d.]+" } },
  steps: [
    { name: "Stage", tool: "ship", with: { what: "staging-{{version}}" }, signOff: true },
    { name: "Publish", tool: "ship", with: { what: "production-{{version}}" } },
  ],
};
const ship = {
  description: "Ships",
  inputs: { what: { pattern: "[\\w.-]+" } },
  run: ["sh", "-c", 'echo "$0" | tee -a work/shipped', "{{what}}"],
};

describe.each(PLATFORMS)("on %s", (platform) => {
  it("a script's release is signed off in the console, and the script sees it complete across a kill", async () => {
    const { bot, chat, url } = await withConsole(platform, {
      process: true,
      files: { "runbooks/release.yaml": JSON.stringify(RELEASE) },
      config: ({ chat }) => ({
        runbooks: "./runbooks",
        api: apiConfig(chat),
        tools: { ship },
        defaults: { allow: ["ship"] },
      }),
    });
    const script = tokenClient(bot.url);
    const started = await script.post("/runs", {
      channel: chat.channels[0],
      runbook: "release",
      inputs: { version: "2.14.0" },
    });
    const inChat = await until(() => chat.messages.find(({ controls }) => controls.includes("Sign off")));
    await script.reaches(started.body.id, "waiting");

    const { page, button } = await open(url);
    await signInAt(page, "ana");
    const card = page.getByRole("article", { name: "Sign off: Stage" });
    await textOf(card).toMatch(/Waiting \d+.*release version=2\.14\.0.*staging-2\.14\.0/s);
    await textOf(page.getByRole("complementary")).toContain(`ana\n${chat.users.ana}`);

    await bot.stop("SIGKILL");
    await page.getByText("Reconnecting").waitFor();
    await bot.start();
    expect(bot.file("shipped")).toBe("staging-2.14.0\n");

    await button("Sign off").click();
    await textOf(card).toContain("Signed off by ana");
    await until(() => inChat.text.includes("Signed off by ana") && !inChat.controls.length);
    await script.reaches(started.body.id, "completed");
    expect(bot.file("shipped")).toBe("staging-2.14.0\nproduction-2.14.0\n");

    await card.getByRole("link", { name: "release" }).click();
    await textOf(page.getByRole("list", { name: "Timeline" })).toMatch(/Signed off by ana.*production.*Completed/s);
  });
});
