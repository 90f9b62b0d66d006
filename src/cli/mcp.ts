import { reasonOf } from "../agent/tools/mcp/failure.ts";
import { logIn } from "../agent/tools/mcp/oauth/log-in.ts";
import { Logins } from "../agent/tools/mcp/oauth/logins.ts";
import { hasOwnAuthorization, type McpSettings } from "../agent/tools/mcp/settings.ts";
import { AuditTrail } from "../audit/trail.ts";
import { SetupError } from "../base/errors.ts";
import { createRedactor } from "../base/redact.ts";
import { showInvisible } from "../base/text.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { openStore } from "../store/open.ts";
import { openBrowserSide } from "./mcp-browser.ts";
import { withMcpServers } from "./mcp-servers.ts";
import { operator } from "./operator.ts";

/** A client that was registered by hand has a fixed address to come back to. */
const REGISTERED_PORT = 7391;

interface Options {
  config?: string;
  port?: string;
}

function serverNamed(name: string, { mcp }: Settings): McpSettings {
  const server = Object.hasOwn(mcp, name) ? mcp[name] : undefined;
  if (!server) {
    const remote = Object.keys(mcp).filter((each) => mcp[each]?.url);
    const fix = remote.length ? `Name one of: ${remote.join(", ")}.` : "Add it under `mcp`, with its `url`.";
    throw new SetupError(`There is no MCP server ${name}.`, fix);
  }
  if (!server.url)
    throw new SetupError(`${name} is a program, so it has no login.`, `Give it its keys in mcp.${name}.env.`);
  if (hasOwnAuthorization(server)) {
    throw new SetupError(`${name} has a token of its own.`, `To use OAuth, remove mcp.${name}.headers.Authorization.`);
  }
  return server;
}

function portOf(written: string | undefined, { oauth }: McpSettings): number {
  if (written === undefined) return oauth?.clientId ? REGISTERED_PORT : 0;
  if (/^\d{1,5}$/.test(written) && Number(written) <= 65_535) return Number(written);
  throw new SetupError(`--port ${written} is not a port.`, "Give a number up to 65535.");
}

/** Makes a change of the account that the bot acts as, and enters it in the audit trail. `change` gives the record's `args`. */
async function changeLogin(settings: Settings, subject: string, change: (logins: Logins) => Promise<object>) {
  const store = await openStore(settings);
  try {
    const [args, who] = [await change(new Logins(store)), operator()];
    await new AuditTrail(store).add({ kind: "tool", requester: who, by: [who], subject, args, outcome: "ok" });
  } finally {
    await store.close();
  }
}

async function logInAsPerson(name: string, server: McpSettings, settings: Settings, port: number): Promise<void> {
  const redactor = createRedactor(settings.secrets);
  const browser = await openBrowserSide(port);
  await changeLogin(settings, "mcp.login", async (logins) => {
    const login = await logIn({ name, settings: server, redactor }, logins, browser).catch((error) => {
      if (error instanceof SetupError) throw new SetupError(showInvisible(redactor.text(error.problem)), error.fix);
      throw new SetupError(
        `The login to ${name} failed (${showInvisible(reasonOf(error, redactor))}).`,
        `Check that the server uses OAuth, and \`url\` and \`oauth\` under mcp.${name}.`,
      );
    });
    console.log(`Logged in to ${name}. A running bot uses this from its next request.`);
    if (!login.refreshToken) console.log("No refresh token was given, so log in again when this token runs out.");
    return redactor.deep({ server: name, issuer: login.issuer, scope: login.scope });
  }).finally(browser.close);
}

async function login({ config, port }: Options, name: string): Promise<number> {
  const settings = await loadSettings({ config, role: "worker" });
  const server = serverNamed(name, settings);
  if (server.oauth?.grant === "client_credentials") console.log(`${name} uses client credentials, and needs no login.`);
  else await logInAsPerson(name, server, settings, portOf(port, server));
  const [finding] = await withMcpServers(settings, { [name]: server }, (servers) => servers.diagnose());
  const works = finding?.status === "ok";
  console.log(showInvisible(works ? `${name} offers ${finding.detail}.` : String(finding?.detail)));
  return works ? 0 : 1;
}

/** It also takes a name that has left the config. */
async function logout({ config }: Options, name: string): Promise<number> {
  const settings = await loadSettings({ config, role: "reader" });
  await changeLogin(settings, "mcp.logout", async (logins) => {
    if (await logins.remove(name)) return { server: name };
    throw new SetupError(`There is no login to ${name}.`, "Give the server's name under `mcp`.");
  });
  console.log(`Removed the tokens of ${name}. To end the grant too, revoke it at the provider.`);
  return 0;
}

export const run = (options: Options, action: "login" | "logout", name: string): Promise<number> =>
  ({ login, logout })[action](options, name);
