// The client that scripts/mcp-conformance.sh hands to the kit. All of MCP and OAuth is the bot's own code. This
// file only plays the people: it writes the config, follows the login's link, calls each tool and submits each form.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { logIn } from "../src/agent/tools/mcp/oauth/log-in.ts";
import { Logins } from "../src/agent/tools/mcp/oauth/logins.ts";
import { McpServers } from "../src/agent/tools/mcp/servers.ts";
import { McpSettings } from "../src/agent/tools/mcp/settings.ts";
import { formText, initialValues } from "../src/base/form-text.ts";
import { createRedactor } from "../src/base/redact.ts";
import { openStore } from "../src/store/open.ts";

const MOST_LOGINS = 3;
const url = process.argv.at(-1);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

/** An operator knows who gave out the client's secret. The kit does not always say, so this looks it up. */
async function issuer() {
  const described = await fetch(new URL(`/.well-known/oauth-protected-resource${new URL(url).pathname}`, url));
  return (await described.json()).authorization_servers[0];
}

async function oauth() {
  const hosts = ["localhost:*"];
  if (scenario === "auth/basic-cimd") return { hosts, clientId: "https://conformance-test.local/client-metadata.json" };
  if (!given.client_secret && !given.private_key_pem) return { hosts };
  return {
    issuer: given.issuer ?? (await issuer()),
    grant: scenario.includes("client-credentials") ? "client_credentials" : undefined,
    clientId: given.client_id,
    clientSecret: given.client_secret,
    privateKey: given.private_key_pem,
  };
}

const settings = McpSettings.parse({ url, oauth: scenario.startsWith("auth/") ? await oauth() : undefined });
const folder = mkdtempSync(join(tmpdir(), "threadhand-conformance-"));
const [store, redactor] = [await openStore({ dataDir: folder }), createRedactor([])];
const servers = new McpServers(
  { kit: settings },
  { log: pino({ level: "silent" }), redactor, configDir: folder, firstStartMs: 120_000, loginStore: async () => store },
);

/** The kit's authorization servers send the browser straight back. */
const browser = {
  redirectUri: "http://127.0.0.1:7391/callback",
  visit: async (link) => new URL((await fetch(link, { redirect: "manual" })).headers.get("location")).searchParams,
};

/** Takes a card's first button, or submits a form as it is filled in at first. */
async function ask({ form, options }) {
  return { answer: form ? { picks: [], text: formText(form, initialValues(form)) } : { picks: [options[0]] } };
}

const context = { session: "kit", requester: { id: "kit" }, signal: new AbortController().signal, redactor, ask };

async function useTools() {
  const tools = await servers.tools([]);
  const named = (name) => tools.find((tool) => tool.name === `kit__${name}`);
  const use = (tool, args) => tool.run(args, context);
  if (given.toolCalls) {
    for (const call of given.toolCalls) await use(named(call.name), call.arguments);
    return;
  }
  const firstOf = async (lister) => /^[^ (\n]+/.exec(await use(named(lister), {}))[0];
  const argsFor = {
    kit__add_numbers: () => ({ a: 2, b: 3 }),
    kit__json_schema_echo: () => ({ schema: named("json_schema_2020_12_tool").parameters }),
    kit__read_resource: async () => ({ uri: await firstOf("list_resources") }),
    kit__get_prompt: async () => ({ name: await firstOf("list_prompts") }),
  };
  // That tool is there only for its schema.
  for (const tool of tools.filter((each) => each !== named("json_schema_2020_12_tool"))) {
    await use(tool, (await argsFor[tool.name]?.()) ?? {});
  }
}

/** Logs in whenever the bot asks an operator to. */
async function work(logins = 0) {
  try {
    await useTools();
  } catch (error) {
    if (!error.message.includes("threadhand mcp login") || logins === MOST_LOGINS) throw error;
    await logIn({ name: "kit", settings, redactor }, new Logins(store), browser);
    await work(logins + 1);
  }
}

try {
  await work();
} finally {
  await servers.close();
  await store.close();
  rmSync(folder, { recursive: true });
}
