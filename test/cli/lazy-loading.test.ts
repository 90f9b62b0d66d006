import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { finished } from "../support/process.ts";
import { story } from "../support/story.ts";
import { until } from "../support/thread.ts";

// The debugger names every script that the process has loaded, however that was done.
const REPORT = `process.on("exit", () => {
  const [session, urls] = [new (require("node:inspector").Session)(), []];
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url));
  session.post("Debugger.enable");
  require("node:fs").writeFileSync("loaded.json", JSON.stringify(urls));
});`;

const HEAVY = `@slack/bolt discord.js @discordjs/voice node-datachannel @evan/opus @a2a-js/sdk @agentclientprotocol/sdk
  @modelcontextprotocol/client @earendil-works/pi-tui bullmq ioredis openid-client @opentelemetry/sdk-trace-base
  @opentelemetry/api prom-client`.split(/\s+/);

/** The heavy packages that the last process loaded: from their own folders, or within a chunk of the bundle. */
function heavyPackages(folder: string): string[] {
  const urls: string[] = JSON.parse(readFileSync(join(folder, "loaded.json"), "utf8"));
  const sources = urls
    .flatMap((url) => (url.startsWith("file:") ? fileURLToPath(url) : []))
    .flatMap((file) =>
      existsSync(`${file}.map`) ? [file, ...JSON.parse(readFileSync(`${file}.map`, "utf8")).sources] : file,
    );
  return HEAVY.filter((name) => sources.some((source) => source.includes(`node_modules/${name}/`)));
}

it.each([
  ["slack", "@slack/bolt"],
  ["discord", "discord.js"],
] as const)("with only %s configured, a run loads only %s, and help loads no SDK", async (platform, sdk) => {
  const { bot, mention } = await story(platform, { start: false, files: { "report.cjs": REPORT } });
  const env = { NODE_OPTIONS: `--require ${join(bot.folder, "report.cjs")}` };
  const running = bot.spawn(["start"], env);
  await until(() => running.stderr.includes('"started"'));
  await mention("Hello").ended();
  await running.kill("SIGTERM");
  expect(heavyPackages(bot.folder)).toEqual([sdk]);

  const help = await finished(bot.spawn(["init", "--help"], env));
  expect(help.stdout).toContain(`--${platform}-api-url`);
  expect(heavyPackages(bot.folder)).toEqual([]);
});
