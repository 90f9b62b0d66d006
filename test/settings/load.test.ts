// biome-ignore-all lint/suspicious/noTemplateCurlyInString: ${NAME} is the config's own syntax
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { parseDotenv } from "../../src/settings/dotenv.ts";
import { loadSettings, parseSettings } from "../../src/settings/load.ts";
import { folderWith } from "../support/folder.ts";

afterEach(() => vi.restoreAllMocks());

function loadIn(files: Parameters<typeof folderWith>[0], options: Parameters<typeof loadSettings>[0] = {}) {
  vi.spyOn(process, "cwd").mockReturnValue(folderWith(files));
  return loadSettings({ env: {}, ...options });
}
const load = (text: string, env = {}) => loadIn({ "threadhand.yaml": text }, { env });

const SLACK = "slack:\n  botToken: ${SLACK_BOT_TOKEN}\n  appToken: ${SLACK_APP_TOKEN}\n";
const TOKENS = { SLACK_BOT_TOKEN: "xoxb-1-bot", SLACK_APP_TOKEN: "xapp-1-app" };
const KEY = { ANTHROPIC_API_KEY: "sk-ant-test-key" };

describe("with no config file", () => {
  it("is the web chat and the demo model", async () => {
    expect(await loadIn({})).toMatchObject({
      demo: true,
      models: { main: { provider: "demo" } },
      web: { channels: ["general", "incidents"] },
      dataDir: join(process.cwd(), "data"),
      http: { port: 3000, host: "127.0.0.1" },
      retention: 90 * 86_400_000,
    });
  });

  it("drops the quotes that an env file left around a token", async () => {
    const env = { SLACK_BOT_TOKEN: '"xoxb-1"', SLACK_APP_TOKEN: "'xapp-1' ", ANTHROPIC_API_KEY: '"sk-ant-1"' };
    expect(await loadIn({}, { env })).toMatchObject({
      slack: { botToken: "xoxb-1", appToken: "xapp-1" },
      models: { main: { apiKey: "sk-ant-1" } },
    });
  });

  it("takes platforms and the model from .env, without leaking them into process.env", async () => {
    const settings = await loadIn(
      { ".env": "DISCORD_TOKEN=from.the.file\nOPENAI_API_KEY=sk-file-key" },
      { env: TOKENS },
    );
    expect(settings).toMatchObject({ demo: false, web: undefined, models: { main: { provider: "openai" } } });
    expect(settings.secrets.sort()).toEqual(["from.the.file", "sk-file-key", "xapp-1-app", "xoxb-1-bot"]);
    expect(Object.values(process.env)).not.toContain("from.the.file");
  });

  it.each([
    [TOKENS, /need a model.*ANTHROPIC_API_KEY/],
    [{ ...KEY, SLACK_BOT_TOKEN: "xoxb-1" }, /SLACK_APP_TOKEN/],
    [{ ...KEY, SLACK_APP_TOKEN: "xapp-1" }, /SLACK_BOT_TOKEN: Missing/],
    [{ ...KEY, SLACK_BOT_TOKEN: "xapp-1", SLACK_APP_TOKEN: "xoxb-1" }, /SLACK_BOT_TOKEN: .*swapped/],
    [{ OLLAMA_HOST: "not a host" }, /OLLAMA_HOST is not an address/],
  ])("names the variable at fault in %j", (env, message) => expect(loadIn({}, { env })).rejects.toThrow(message));
});

describe("a config file", () => {
  it("must exist when it is named", () => expect(loadIn({}, { config: "/no/such.yaml" })).rejects.toThrow(/no config/));

  it("gives the same settings however it was saved", async () => {
    const rest = "defaults:\n  approvalTimeout: 24h\n  budget: { daily: 5 }\n  approvers: [slack:U01]\n";
    const clean = await load(SLACK + rest, { ...TOKENS, ...KEY });
    const sloppy = `${SLACK}mcp:\ndefaults:\n  approvers: slack:U01\n  budget:\n    daily: $5\n  approvalTimeout: 24 hours`;
    const windows = (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
    const saved = await loadIn({
      "threadhand.yml": windows(sloppy),
      ".env": windows(
        `export SLACK_BOT_TOKEN=" xoxb-1-bot "\nSLACK_APP_TOKEN = 'xapp-1-app' # app\nANTHROPIC_API_KEY=sk-ant-test-key\u200b `,
      ),
    });
    const { configDir, configFile, dataDir } = clean;
    expect({ ...saved, configDir, configFile, dataDir }).toEqual(clean);
  });

  it("starts paths at its own folder, and reads the .env there", async () => {
    const folder = folderWith({
      "etc/bot.yaml":
        "dataDir: ${DATA}\nskills: ../skills\ndefaults: {workspace: w}\nchannels: {web:general: {mode: ask}}",
      "etc/.env": "DATA=state",
    });
    const settings = await loadIn({ ".env": "DATA=wrong" }, { config: join(folder, "etc/bot.yaml") });
    expect(settings).toMatchObject({
      dataDir: join(folder, "etc/state"),
      skills: join(folder, "skills"),
      defaults: { workspace: join(folder, "etc/w") },
    });
    expect(settings.channels).toStrictEqual({ "web:general": { mode: "ask" } });
  });

  it("prefers the real environment to .env", async () => {
    const files = { "threadhand.yaml": "http:\n  port: ${P}\n  host: ${H}", ".env": "P=1\nH=localhost" };
    expect((await loadIn(files, { env: { P: "2", H: "" } })).http).toEqual({ port: 2, host: "localhost" });
  });

  it("expands values, never structure or comments", async () => {
    const text = "# ${UNSET}\nagents:\n  a:\n    description: ${TRICK}\n    prompt: $${HOME} $HOME ${NONE:-x}";
    const TRICK = 'a"\ndefaults: {mode: bypass} ${OTHER} $&';
    const settings = await load(text, { TRICK });
    expect(settings.agents.a).toEqual({ description: TRICK, prompt: "${HOME} $HOME x" });
    expect(settings.defaults).toEqual({});
  });

  it("turns the web chat on beside a platform, or off without one", async () => {
    expect((await load(`${SLACK}web: true`, { ...TOKENS, ...KEY })).web?.channels).toContain("general");
    expect((await load("web: false")).web).toBeUndefined();
  });

  const TOOL = "{description: d, run: [x]";
  it.each([
    [
      "discord:\n  token: ${DISCORD_TOKN}",
      /:2 discord.token: .*DISCORD_TOKN is not set. Did you mean DISCORD_TOKEN\?$/,
    ],
    ["discord:\n  token: $DISCORD_TOKEN", /:2 discord.token: .*braces/],
    ["discord: { token: ${DISCORD_TOKEN} }", /:1: .*quotes/],
    ["web:\n  chanels: [a]", /:2 web.chanels: .*"channels"/],
    ["models:\n  main: {provider: openai}", /:2 models.main: .*OPENAI_API_KEY/],
    ["discord: {token: a.b.c}\nmodels:\n  main: {provider: demo}", /:3 models.main.provider: .*local chat only/],
    ["defaults:\n  model: mian", /:2 defaults.model: .*Did you mean "main"/],
    [
      "channels:\n  web:a:\n    router:\n      model: main\n      among: [main, big]",
      /:5 channels.web:a.router.among\[1\]/,
    ],
    ["defaults: {transcription: ear}", /:1 defaults.transcription: .*"ear"/],
    ["agents:\n  a: {description: d, prompt: p, model: x}", /:2 agents.a.model/],
    ["models:\n  a: {provider: ollama, fallback: [b]}", /:2 models.a.fallback: .*"b"/],
    ["models:\n  a: {provider: ollama, fallback: a}", /own fallback/],
    [`tools:\n  shell: ${TOOL}}`, /:2 tools.shell: .*built-in/],
    [`tools:\n  a__b: ${TOOL}}`, /:2 tools.a__b: A name is/],
    [`tools:\n  a: ${TOOL}}\nagents:\n  a: {description: d, prompt: p}`, /:4 agents.a: .*`tools`/],
    ["defaults:\n  deny:\n    - Shell(rm *)", /:3 defaults.deny\[0\]: .*Did you mean "shell"/],
    ["channels:\n  'slack:#ops': {mode: read-only}", /:2 channels.slack:#ops: .*not a name/],
    ["defaults:\n  deny: [Bash(rm *)]", /:2 defaults.deny\[0\]: .*Did you mean "shell"/],
    ["channels:\n  web:genral: {mode: read-only}", /:2 channels.web:genral: .*Did you mean "web:general"/],
    ["channels:\n  wbe:general: {mode: read-only}", /:2 .*Did you mean "web"/],
    ["channels:\n  terminal:main: {mode: read-only}", /:2 .*terminal:local/],
    ["defaults:\n  approvers: [web:aprover]", /:2 .*Did you mean "web:approver"/],
    ["triggers:\n  t: {cron: 0 9 * * *, prompt: p, channel: web:ops}", /:2 triggers.t.channel: There is no "web:ops"/],
    ["defaults:\n  approvers: [slak:U01]", /:2 .*Did you mean "slack"/],
    ["defaults:\n  notify: [slak:U01]", /:2 .*Did you mean "slack"/],
    ["defaults:\n  approvalChannel: slack:C01", /:2 defaults.approvalChannel: "slack" is not configured/],
    ["defaults:\n  approvalChannel: web:ops", /:2 defaults.approvalChannel: There is no "web:ops"/],
    ["channels:\n  web:general: {approvalChannel: discord:1}", /:2 .*"discord:1" is on another platform/],
    ["defaults:\n  approvers: [ana]", /:2 .*starts with its platform/],
    ["defaults:\n  approvers: [slack:U01, slack:U01]\n  approvals: 2", /:3 defaults.approvals: .*1 approver\./],
    ["defaults: {approvers: [slack:U01, discord:2]}\nchannels:\n  slack:C01: {approvals: 2}", /:3 .*never/],
    [`defaults: {approvers: [slack:U01]}\ntools:\n  a: ${TOOL}, approvals: 2}`, /:3 tools.a.approvals/],
    ["triggers:\n  t: {cron: 0 9 * * *, prompt: p, channel: slack:C01}", /:2 triggers.t.channel: .*not configured/],
    ["triggers:\n  t: {cron: 0 25 * * *, prompt: p, channel: web:general}", /:2 triggers.t.cron: Not a schedule/],
    ["triggers:\n  t: {from: slack:U01, prompt: p, channel: discord:1}", /:2 triggers.t.from: .*one platform/],
    ["triggers:\n  t: {from: discord:grafana, prompt: p, channel: discord:1}", /:2 triggers.t.from: .*webhooks/],
    ["triggers:\n  t: {from: web:member, prompt: p, channel: web:general}", /:2 triggers.t.from: .*no other bots/],
    ["triggers:\n  t: {from: discord:2, cron: 0 9 * * *, prompt: p, channel: discord:1}", /:2 triggers.t: Give either/],
    [
      "triggers:\n  a: {from: discord:2, prompt: p, channel: discord:1}\n  b: {from: discord:2, prompt: q, channel: discord:1}",
      /:3 triggers.b.from: The trigger a already/,
    ],
    ["defaults:\n  reads: ['slack:#ops']", /:2 defaults.reads\[0\]: .*not a name/],
  ])("locates the mistake in %j", (text, message) =>
    expect(load(text, { DISCORD_TOKEN: "t" })).rejects.toThrow(message),
  );

  it("allows a quorum that a group or a role may meet", async () => {
    for (const id of ["slack:S01", "discord:1234567890123456789"]) {
      expect((await load(`defaults:\n  approvers: ${id}\n  approvals: 3`)).defaults.approvers).toEqual([id]);
    }
  });
});

describe("secrets and roles", () => {
  const SHARED = `${SLACK}redis: redis://:p%40ssword@127.0.0.1
models:
  main: { provider: anthropic }
tools:
  t: { description: d, run: [x], env: { LONG: "\${DEPLOY}", SHORT: production } }
mcp:
  a: { url: "http://127.0.0.1/mcp", headers: { Authorization: "Bearer \${MCP}", Accept: application/json } }
  b: { command: x, args: ["--key=\${B_TOKEN}"] }
triggers:
  t: { webhook: { token: "\${HOOK}" }, prompt: p, channel: slack:C01 }
`;
  const CHAT = { ...TOKENS, HOOK: "hook-token" };
  const WORK = { ...KEY, DEPLOY: "twelve-chars", MCP: "mcp-bearer", B_TOKEN: "in-an-argument" };
  const as = (role: "all" | "worker" | "gateway" | "reader", env: Record<string, string>) =>
    loadIn({ "threadhand.yaml": SHARED }, { role, env });

  it("collects every secret and nothing else", async () => {
    const expected = [...Object.values({ ...CHAT, ...WORK }), "p%40ssword", "p@ssword"];
    expect((await as("all", { ...CHAT, ...WORK })).secrets.sort()).toEqual(expected.sort());
  });

  it("asks each role only for its own variables, and all agree on the version", async () => {
    const { version } = await as("all", { ...CHAT, ...WORK });
    for (const settings of [await as("worker", WORK), await as("gateway", CHAT), await as("reader", {})]) {
      expect(settings).toMatchObject({ version, web: undefined, demo: false });
    }
    await expect(as("worker", CHAT)).rejects.toThrow(/DEPLOY is not set/);
    await expect(as("gateway", WORK)).rejects.toThrow(/SLACK_BOT_TOKEN is not set/);
  });

  it("changes the version with the policy", async () => {
    expect((await load("defaults: {mode: bypass}")).version).not.toBe((await load("defaults: {mode: ask}")).version);
  });

  it.each([
    "slack:\n  botToken: xapp-hunter2\n  appToken: xoxb-hunter2",
    "discord:\n  token: 'hunter2' hunter2",
    "discord:\n  token: |hunter2",
    'discord:\n  token: "hunter2',
    "discord:\n  token: *hunter2",
    "redis: hunter2",
  ])("never quotes the secret in %j", async (text) => {
    await expect(load(text)).rejects.toThrow(/^threadhand.yaml(?![\s\S]*hunter2)/);
  });
});

describe("parseSettings", () => {
  it("checks a program's settings like a file's", () => {
    expect(parseSettings({ dataDir: "d" }, { configDir: "/srv", env: {} }).dataDir).toBe("/srv/d");
    expect(() => parseSettings({ defaults: { model: "x" } }, { env: {} })).toThrow(/^settings defaults.model: /);
  });
});

describe(".env", () => {
  it("takes values literally", () => {
    const text = 'A=a#b$c # note\nB="x # \\"y\\"\\n"\nC=\'1\n2\'\nD= # none\nE=a=b\nset F=C:\\new\n$env:G = “g”';
    const values = { A: "a#b$c", B: 'x # "y"\n', C: "1\n2", D: "", E: "a=b", F: "C:\\new", G: "g" };
    expect(parseDotenv(".env", text)).toEqual(values);
  });

  it.each(["A=1\nhunter2", 'A=1\nB="hunter2\nC="c"'])("locates the mistake in %j", (text) => {
    expect(() => parseDotenv(".env", text)).toThrow(/^.env:2: (?!.*hunter2)/);
  });
});
