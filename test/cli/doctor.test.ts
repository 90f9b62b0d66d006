import { readFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../../src/base/paths.ts";
import { ADMINS } from "../support/discord/guild.ts";
import { startDiscord } from "../support/discord/server.ts";
import { folderWith } from "../support/folder.ts";
import { freePort, serve } from "../support/http.ts";
import { startModel } from "../support/model.ts";
import { threadhand } from "../support/process.ts";
import { startSlack } from "../support/slack/server.ts";
import { story } from "../support/story.ts";

async function closing<T extends { close(): Promise<void> }>(starting: Promise<T>) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

async function doctor(config: object, files = {}) {
  const folder = folderWith({ "threadhand.yaml": JSON.stringify(config), ...files });
  const { code, stdout } = await threadhand(folder, ["doctor", "--json"]);
  const findings = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const named = (status: string) =>
    findings.filter((one) => one.status === status).map(({ check }) => check.toLowerCase());
  return { code, stdout, findings, named };
}

it("passes a sound set-up", async () => {
  const [slack, discord, model] = await Promise.all([
    closing(startSlack()),
    closing(startDiscord()),
    closing(startModel()),
  ]);
  slack.api.scopes = parse(readFileSync(packagePath("config/slack-manifest.yaml"), "utf8")).oauth_config.scopes.bot;
  const { code, named } = await doctor(
    {
      slack: slack.config,
      discord: discord.config,
      models: { main: model.config },
      skills: "s",
      http: { port: await freePort() },
    },
    { "s/triage/SKILL.md": "---\nname: triage\ndescription: Triage.\n---\nLook." },
  );
  expect([code, ...named("fail"), ...named("warn")]).toEqual([0]);
  expect(named("ok")).toEqual(
    expect.arrayContaining(["slack scopes", "discord intents", "model main", "store", "sandbox", "skills", "port"]),
  );
});

it("finds every fault at once, names each fix and shows no secret", async () => {
  const [slack, model] = await Promise.all([closing(startSlack()), closing(startModel())]);
  const squatter = await closing(serve((_, response) => response.writeHead(404).end()));
  const { code, stdout, findings, named } = await doctor(
    {
      dataDir: "a-file/data",
      http: { port: squatter.port },
      slack: { ...slack.config, botToken: "xoxb-revoked" },
      models: {
        main: { ...model.config, apiKey: "a-wrong-key-123", fallback: "unpriced" },
        unpriced: { ...model.config, price: undefined },
      },
      mcp: { broken: { command: "./no-such-server" } },
      runbooks: "missing",
      defaults: { budget: { daily: 5 } },
    },
    { "a-file": "" },
  );
  expect(code).toBe(1);
  expect(named("fail")).toEqual([
    "folders",
    "slack bot token",
    "model main",
    "budget",
    "store",
    expect.stringContaining("broken"),
    "port",
  ]);
  expect(findings.filter(({ status, fix }) => status !== "ok" && !fix)).toEqual([]);
  expect(stdout).not.toContain("a-wrong-key-123");
});

it("only warns of a port that the running bot may hold", async () => {
  const bot = await closing(serve((_, response) => response.end("ok")));
  const { code, named } = await doctor({ http: { port: bot.port } });
  expect(code).toBe(0);
  expect(named("warn")).toContain("port");
});

it("reports a broken config as a failure", async () => {
  const { code, stdout } = await threadhand(folderWith({ "threadhand.yaml": "dataDri: x" }), ["doctor"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^fail +Config +threadhand.yaml:1 dataDri: .*"dataDir"/);
});

it("finds what the config would silently get wrong", async () => {
  const tool = (program: string) => ({ description: "d", run: [program] });
  const { findings, stdout } = await doctor(
    {
      http: { port: 0 },
      tools: { missing: tool("./no.sh"), plain: tool("./plain.sh"), sound: tool(process.execPath) },
      skills: "s",
      triggers: { nightly: { cron: "0 3 * * *", channel: "web:general", runbook: "absent" } },
      defaults: { disable: ["shel", "triage", "sound", "web_fetch"] },
      api: { a2a: { channel: "web:general" } },
    },
    {
      ".env": "SLACK_BOT_TOKEN=xoxb-unused\nDISCORD_BOT_TOKEN=a.b.c",
      "plain.sh": "",
      "s/triage/SKILL.md": "---\nname: triage\ndescription: Triage.\n---\nLook.",
    },
  );
  const found = findings.filter(({ check }) => /^(Tool|slack|discord|A2A server|Disable|Runbook)/.test(check));
  expect(found.map(({ status, detail, fix }) => `${status} ${detail} ${fix}`)).toEqual([
    expect.stringMatching(/^fail There is no program at .*no\.sh/),
    expect.stringMatching(/^fail .*plain\.sh.*chmod/),
    expect.stringMatching(/^warn SLACK_BOT_TOKEN is set.*add `slack`/),
    expect.stringMatching(/^warn DISCORD_BOT_TOKEN is set/),
    expect.stringMatching(/^warn No token can send tasks.*web:general/),
    expect.stringMatching(/^warn "shel".*Did you mean "shell"/),
    expect.stringMatching(/^fail triggers.nightly/),
  ]);
  expect(stdout).not.toContain("xoxb-unused");
});

it("looks up the config's ids on each platform, and knows the servers that the bot remembers", async () => {
  const { bot, chat } = await story("discord");
  const slack = await closing(startSlack());
  const { id } = chat.join();
  bot.configure({
    slack: slack.config,
    defaults: {
      approvers: [chat.group, "discord:404", "slack:S404"],
      approvalChannel: "discord:406",
      notify: [`discord:${ADMINS}`],
    },
    triggers: { nightly: { cron: "0 3 * * *", channel: "discord:405", prompt: "Look." } },
  });
  const { stdout } = await bot.cli("doctor");
  for (const line of [/fail .*discord:404 in `defaults.approvers`/, /fail .*discord:405/, /Slack ids .*S404/])
    expect(stdout).toMatch(line);
  expect(stdout).toMatch(/fail .*discord:406 in `defaults.approvalChannel`/);
  expect(stdout).toMatch(/discord:406, under defaults.approvalChannel, is on another platform/);
  expect(stdout).toContain(`${ADMINS} in \`defaults.notify\` is a role that the bot cannot notify`);
  expect(stdout).toContain(`list "${id}" under discord.servers`);
});

it("shows the proxy without its password, and one in .env as unused", async () => {
  const folder = folderWith({ "threadhand.yaml": "http: { port: 0 }", ".env": "HTTP_PROXY=http://127.0.0.1:9" });
  const address = `127.0.0.1:${await freePort()}`;
  const { stdout } = await threadhand(folder, ["doctor"], { HTTPS_PROXY: `bot:hunter2@${address}`, NO_PROXY: "corp" });
  expect(stdout).toContain(`HTTPS_PROXY is http://${address}, except for corp.`);
  expect(stdout).toMatch(/warn +Proxy +HTTP_PROXY is in .env/);
  expect(stdout).not.toContain("hunter2");
});
