import { join } from "node:path";
import { expect, it } from "vitest";
import { finished } from "../support/process.ts";
import { story } from "../support/story.ts";
import { until } from "../support/thread.ts";

// Both SDKs and the encryption of Discord's voice are CommonJS, so they show in require's cache however they were imported.
const REPORT = `process.on("exit", () => {
  const loaded = (name) => Object.keys(require.cache).some((path) => path.includes("node_modules/" + name + "/"));
  require("node:fs").writeSync(2, "SDKs: " + ["@slack/bolt", "discord.js", "@snazzah/davey"].filter(loaded) + ".");
});`;

it.each([
  ["slack", "@slack/bolt"],
  ["discord", "discord.js"],
] as const)("with only %s configured, start loads only %s, and help loads no SDK", async (platform, sdk) => {
  const { bot } = await story(platform, { start: false, files: { "report.cjs": REPORT } });
  const env = { NODE_OPTIONS: `--require ${join(bot.folder, "report.cjs")}` };
  const running = bot.spawn(["start"], env);
  await until(() => running.stderr.includes('"started"'));
  await running.kill("SIGTERM");
  expect(running.stderr).toContain(`SDKs: ${sdk}.`);

  const help = await finished(bot.spawn(["init", "--help"], env));
  expect(help).toMatchObject({ stdout: expect.stringContaining(`--${platform}-api-url`), stderr: "SDKs: ." });
});
