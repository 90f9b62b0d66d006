import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { loadSettings } from "../../src/settings/load.ts";
import { GUILD } from "../support/discord/guild.ts";
import { startDiscord } from "../support/discord/server.ts";
import { folderWith } from "../support/folder.ts";
import { startModel } from "../support/model.ts";
import { threadhand } from "../support/process.ts";
import { startSlack } from "../support/slack/server.ts";

const settingsIn = (folder: string) => loadSettings({ config: join(folder, "threadhand.yaml"), env: {} });

async function setUp(start: typeof startSlack) {
  const [platform, model] = await Promise.all([start(), startModel()]);
  onTestFinished(() => platform.close());
  onTestFinished(() => model.close());
  const { apiUrl, botToken, appToken, token } = platform.config;
  const args = ["init", `--${platform.name}-api-url`, String(apiUrl), "--base-url", model.config.baseUrl];
  return {
    platform,
    model,
    args: [...args, "--model", "test-model", "--sandbox", "none"],
    env: { SLACK_BOT_TOKEN: botToken, SLACK_APP_TOKEN: appToken, DISCORD_TOKEN: token, MODEL_KEY: model.config.apiKey },
  };
}

it("with no terminal and no flags, writes a config for the local chat", async () => {
  const folder = folderWith();
  expect(await threadhand(folder, ["init"])).toMatchObject({ code: 0, stderr: "" });
  expect(readdirSync(folder)).toEqual(["threadhand.yaml"]);
  expect(await settingsIn(folder)).toMatchObject({ demo: true, web: {} });
});

it("sets up Slack, with the secrets in a private .env only", async () => {
  const { platform, model, args, env } = await setUp(startSlack);
  const folder = folderWith();
  const approvers = `${platform.users.ana}, ${platform.group.replace("slack:", "")}`;
  expect(await threadhand(folder, [...args, "--approvers", approvers], env)).toMatchObject({ code: 0, stderr: "" });

  const settings = await settingsIn(folder);
  expect(settings).toMatchObject({
    slack: platform.config,
    models: { main: { apiKey: model.config.apiKey } },
    defaults: { approvers: [platform.users.ana, platform.group] },
  });
  expect(model.requests).toHaveLength(1);
  expect(statSync(join(folder, ".env")).mode & 0o777).toBe(0o600);
  for (const secret of settings.secrets)
    expect(readFileSync(join(folder, "threadhand.yaml"), "utf8")).not.toContain(secret);
});

it("sets up Discord, prints its invite, and only adds to a .env", async () => {
  const { platform, args, env } = await setUp(startDiscord);
  const folder = folderWith({ ".env": "OTHER=kept" });
  const { code, stdout } = await threadhand(folder, [...args, "--approvers", "1234567890123456789"], env);
  expect(code).toBe(0);
  expect(stdout).toMatch(/oauth2\/authorize\?client_id=\d+/);
  expect(readFileSync(join(folder, ".env"), "utf8")).toMatch(/^OTHER=kept\nDISCORD_TOKEN=/);
  expect(await settingsIn(folder)).toMatchObject({
    discord: { token: platform.config.token, servers: [GUILD] },
    defaults: { approvers: ["discord:1234567890123456789"] },
  });
});

it("lists the Discord servers that a flag names, and none while the bot is in none", async () => {
  const { platform, args, env } = await setUp(startDiscord);
  platform.guilds = [];
  const [listed, unlisted, wrong] = [folderWith(), folderWith(), folderWith()];
  const [, { stdout }, { stderr }] = await Promise.all([
    threadhand(listed, [...args, "--discord-servers", "1234567890123456789, discord:42"], env),
    threadhand(unlisted, args, env),
    threadhand(wrong, [...args, "--discord-servers", "Ops"], env),
  ]);
  expect((await settingsIn(listed)).discord.servers).toEqual(["1234567890123456789", "42"]);
  expect([(await settingsIn(unlisted)).discord.servers, readdirSync(wrong)]).toEqual([undefined, []]);
  expect([stdout, stderr]).toEqual([
    expect.stringContaining("first it joins"),
    expect.stringContaining("not its name"),
  ]);
});

it.each([
  [{ SLACK_BOT_TOKEN: "xoxb-revoked" }, /bot token.*Nothing was written/],
  [{ SLACK_BOT_TOKEN: "xapp-1-swapped" }, /swapped/],
  [{ SLACK_APP_TOKEN: undefined }, /Set SLACK_APP_TOKEN/],
  [{ MODEL_KEY: "a-wrong-key-123" }, /^(?![\s\S]*a-wrong-key-123).*Set a valid one in MODEL_KEY/],
])("writes nothing, and names the fix, given %j", async (change, message) => {
  const { args, env } = await setUp(startSlack);
  const folder = folderWith();
  expect(await threadhand(folder, args, { ...env, ...change })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
  expect(readdirSync(folder)).toEqual([]);
});

it("points to the manual for a cloud provider", async () => {
  const { code, stderr } = await threadhand(folderWith(), ["init", "--provider", "bedrock", "--no-check"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("docs/models.md")]);
});

it("overwrites nothing", async () => {
  const folder = folderWith({ "threadhand.yml": "# mine" });
  expect(await threadhand(folder, ["init"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/yml exists/) });
  expect(readdirSync(folder)).toEqual(["threadhand.yml"]);
  expect(readFileSync(join(folder, "threadhand.yml"), "utf8")).toBe("# mine");
});

it("offers the presets that are installed, and turns on only those that are named", async () => {
  const env = { PATH: folderWith({ helm: "", systemctl: "" }) };
  const [offered, named] = [folderWith(), folderWith()];
  expect((await threadhand(offered, ["init"], env)).stdout).toContain("Installed here: helm, systemd.");
  expect((await settingsIn(offered)).defaults.inspect).toBeUndefined();
  await threadhand(named, ["init", "--inspect", "helm,host"], env);
  expect((await settingsIn(named)).defaults.inspect).toEqual(["helm", "host"]);
  expect((await threadhand(folderWith(), ["init", "--inspect", "helms"], env)).stderr).toContain("is not a preset");
});
