import { once } from "node:events";
import { readFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { folderWith } from "../support/folder.ts";
import { launch, runScript, threadhand } from "../support/process.ts";

it("prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  expect(await threadhand(folderWith(), ["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
});

it("suggests the command that was meant", async () => {
  expect(await threadhand(folderWith(), ["docter"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Did you mean doctor?"),
  });
});

it("prints a config's mistakes without a stack", async () => {
  const folder = folderWith({ "bot.yaml": "timezone: UTC\nretension: 9d\n" });
  expect(await threadhand(folder, ["cost", "--config", "bot.yaml"])).toEqual({
    code: 1,
    stdout: "",
    stderr: 'bot.yaml:2 retension: Unknown key. Did you mean "retention"?\n',
  });
});

it("finishes when its reader has left", async () => {
  const { child } = launch(folderWith(), ["init"]);
  child.stdout.destroy();
  expect(await once(child, "close")).toEqual([0, null]);
});

it("logs JSON to stderr without secrets, from LOG_LEVEL up", async () => {
  const script = `
    import { createRedactor } from ${JSON.stringify(packagePath("src/base/redact.ts"))};
    import { createLogger } from ${JSON.stringify(packagePath("src/cli/logger.ts"))};
    const log = await createLogger(createRedactor(['very"secret-1']));
    log.info("quiet");
    log.child({ key: 'very"secret-1' }).warn({ err: new Error('got very"secret-1') }, "failed");`;
  const { stdout, stderr } = await runScript(folderWith({ "log.mts": script }), "log.mts", { LOG_LEVEL: "WARN" });
  expect(stdout).toBe("");
  expect(stderr).not.toContain("secret-1");
  expect(JSON.parse(stderr)).toMatchObject({ msg: "failed", key: "[redacted]", err: { message: "got [redacted]" } });
});

it("starts with a warning if a token is not used, or nobody can reach the bot", async () => {
  const folder = folderWith({ "threadhand.yaml": "web: false\nhttp: { port: 0 }\n" });
  const bot = launch(folder, ["start"], { DISCORD_TOKEN: "a-token-that-is-never-sent" });
  onTestFinished(() => void bot.kill());
  await expect.poll(() => bot.stderr).toContain('"started"');
  expect(bot.stderr).toMatch(/DISCORD_TOKEN is set, but nothing uses it[\s\S]*Nobody can reach the bot/);
  expect(await bot.kill("SIGTERM")).toBe(0);
});
