import { expect, onTestFinished, test } from "vitest";
import { logIn } from "../../../src/agent/tools/mcp/oauth/log-in.ts";
import { Logins } from "../../../src/agent/tools/mcp/oauth/logins.ts";
import { McpSettings } from "../../../src/agent/tools/mcp/settings.ts";
import { createRedactor } from "../../../src/base/redact.ts";
import { openStore } from "../../../src/store/open.ts";
import { setDate } from "../../support/clock.ts";
import { sendJson, serve } from "../../support/http.ts";
import { consent, MACHINE, SIGNER, startOAuthMcp, TOKEN_MS } from "../../support/oauth-mcp.ts";
import { hasRedis, startRedis } from "../../support/redis.ts";
import { start } from "./mcp-support.ts";
import { redactor, tempFolder } from "./support.ts";

const RUN_LOGIN = "threadhand mcp login tickets";

async function setUp(redis?: string) {
  const remote = await startOAuthMcp();
  const dataDir = tempFolder();
  const config = { url: remote.url, oauth: { issuer: remote.issuer } };
  /** Each has its own connection to the store, as a process would. */
  async function open() {
    const store = await openStore({ dataDir, redis });
    onTestFinished(() => store.close());
    return store;
  }
  const store = await open();
  const logins = new Logins(store);
  const login = (tickets: object = config, visit = async (url: URL) => (await consent(url)).searchParams) =>
    logIn({ name: "tickets", settings: McpSettings.parse(tickets), redactor: createRedactor([]) }, logins, {
      redirectUri: "http://127.0.0.1:7391/callback",
      visit,
    });
  const worker = async (tickets: object = config) => start({ tickets }, 60_000, await open());
  return { ...remote, config, store, logins, login, worker };
}

const later = () => setDate(Date.now() + TOKEN_MS + 60_000);

test("a login and a logout hold at once for a running worker, and the tokens are redacted", async () => {
  const { login, logins, worker, state } = await setUp();
  const { names, use } = await worker();
  await expect(use("tickets__reconnect")).rejects.toThrow(RUN_LOGIN);
  await login();
  expect(await names()).toContain("tickets__whoami");
  expect(redactor.text((await use("tickets__whoami")).output)).toBe("ana with [redacted]");
  expect(state.tokens.map(redactor.text)).toEqual(["[redacted]", "[redacted]"]);
  await logins.remove("tickets");
  await expect(use("tickets__whoami")).rejects.toThrow(RUN_LOGIN);
  expect(state.ran).toEqual(["whoami"]);
});

test.for(["SQLite", "Redis"])("on %s, workers renew a token once, when due or refused", async (store, { skip }) => {
  skip(store === "Redis" && !hasRedis);
  const redis = store === "Redis" ? await startRedis() : undefined;
  onTestFinished(() => redis?.close());
  const { login, worker, state } = await setUp(redis?.url);
  await login();
  const workers = await Promise.all([worker(), worker(), worker()]);
  const callAll = () => Promise.all([...workers, ...workers].map(({ use }) => use("tickets__whoami")));
  await callAll();
  later();
  await callAll();
  for (const token of state.tokens) state.revoked.add(token);
  await callAll();
  expect(state.grants).toEqual(["authorization_code", "refresh_token", "refresh_token"]);
  expect(state.ran).toHaveLength(18);
});

test("a renewal that a dead worker had claimed is taken over", async () => {
  const { login, worker, store, state } = await setUp();
  const { id } = await login();
  await store.set(`mcp-renewal:${id}:0`, { v: 1, at: Date.now() });
  later();
  await (await worker()).use("tickets__whoami");
  expect(state.grants).toEqual(["authorization_code", "refresh_token"]);
});

test.each([
  ["is down", (response) => sendJson(response, 503, { error: "temporarily_unavailable" }), "could not be renewed"],
  ["is endless", (response) => response.write(" ".repeat(2 ** 21)), "more than 1 MiB"],
  ["gives nonsense", (response) => sendJson(response, 200, { access_token: "a\nb", token_type: "Bearer" }), "usable"],
])("while the token endpoint %s, no call is made, and the login lasts", async (_, fault, reason) => {
  const { login, worker, state } = await setUp();
  await login();
  const { use } = await worker();
  await use("tickets__whoami");
  later();
  state.tokenFault = fault;
  await expect(use("tickets__whoami")).rejects.toThrow(new RegExp(`was not called.*${reason}`));
  state.tokenFault = undefined;
  await use("tickets__whoami");
  expect(state.ran).toHaveLength(2);
});

test("a login that the provider has ended asks for a new one, and is tried only once", async () => {
  const { login, worker, state, provider } = await setUp();
  const { refreshToken } = await login();
  const { use } = await worker();
  await use("tickets__whoami");
  await (await provider.RefreshToken.find(refreshToken)).destroy();
  later();
  await expect(use("tickets__whoami")).rejects.toThrow(RUN_LOGIN);
  await expect(use("tickets__whoami")).rejects.toThrow(RUN_LOGIN);
  expect(state.grants).toEqual(["authorization_code", "refused"]);
});

test("the next login asks for a scope that a call lacked, unless the config lists the scopes", async () => {
  const { login, worker, config, state } = await setUp();
  await login();
  const { use } = await worker();
  await expect(use("tickets__close_ticket")).rejects.toThrow(new RegExp(`HTTP 403.*write.*${RUN_LOGIN}`));
  expect((await login({ ...config, oauth: { ...config.oauth, scopes: ["read"] } })).scope).toBe("read");
  await login();
  await use("tickets__close_ticket");
  await use("tickets__whoami");
  expect(state.ran).toEqual(["close_ticket", "whoami"]);
});

test("a login is used without the key `oauth`, and renewed only at a host that is still permitted", async () => {
  const { login, worker, url, host, state } = await setUp();
  await login({ url, oauth: { hosts: [host] } });
  const { use } = await worker({ url });
  await use("tickets__whoami");
  later();
  await expect(use("tickets__whoami")).rejects.toThrow("does not permit");
  expect(state.grants).toEqual(["authorization_code"]);
});

test("a token is not sent to another address under the same name", async () => {
  const { login, worker, config } = await setUp();
  await login();
  const heard: unknown[] = [];
  const other = await serve(({ headers }, response) => {
    heard.push(headers.authorization);
    sendJson(response, 401, {});
  });
  onTestFinished(other.close);
  await expect((await worker({ ...config, url: other.url })).use("tickets__reconnect")).rejects.toThrow(RUN_LOGIN);
  expect(new Set(heard)).toEqual(new Set([undefined]));
});

test("discovery reaches only a host that the config permits, and names the line that would permit it", async () => {
  const { login, url, host, issuer, state } = await setUp();
  await expect(login({ url })).rejects.toThrow(`add "${host}" to mcp.tickets.oauth.hosts`);
  await expect(login({ url, oauth: { issuer: `${url}/other` } })).rejects.toThrow(`takes tokens from ${issuer}`);
  state.described = { resource: `${issuer}/other` };
  await expect(login()).rejects.toThrow("meant for another address");
  expect(state.issuerRequests).toBe(0);
  state.described = {};
  await login({ url, oauth: { hosts: [host] } });
});

test("a permitted host cannot pass a login on to one that is not", async () => {
  const { login, url, issuer, host, state } = await setUp();
  const metadata = await (await fetch(`${issuer}/.well-known/openid-configuration`)).json();
  let redirects = false;
  const between = await serve((request, response) =>
    redirects
      ? response.writeHead(307, { location: issuer + request.url }).end()
      : sendJson(response, 200, { ...(metadata as object), issuer: between.url }),
  );
  onTestFinished(between.close);
  Object.assign(state, { issuerRequests: 0, described: { authorization_servers: [between.url] } });
  const config = { url, oauth: { issuer: between.url } };
  await expect(login(config)).rejects.toThrow(`leads to ${host}, which the config does not permit`);
  redirects = true;
  await expect(login(config)).rejects.toThrow("HTTP 307");
  expect(state.issuerRequests).toBe(0);
});

test("a refusal or another issuer's answer leaves the earlier login in place", async () => {
  const { login, logins, config, issuer } = await setUp();
  const { id } = await login();
  const answers = (query: Record<string, string>) => async () => new URLSearchParams(query);
  await expect(login(config, answers({ iss: issuer, error: "access_denied" }))).rejects.toThrow("access_denied");
  await expect(login(config, answers({ iss: `${issuer}/other`, code: "x" }))).rejects.toThrow(/issuer/i);
  expect((await logins.records.get("tickets")).id).toBe(id);
});

test.each([MACHINE, SIGNER])("client credentials of $clientId get, renew and widen a token", async (client) => {
  const { url, issuer, state } = await startOAuthMcp();
  const { use } = start({ tickets: { url, oauth: { issuer, grant: "client_credentials", ...client } } });
  expect(redactor.text((await use("tickets__whoami")).output)).toBe(`${client.clientId} with [redacted]`);
  later();
  await Promise.all([use("tickets__whoami"), use("tickets__whoami")]);
  await use("tickets__close_ticket");
  expect(state.grants).toEqual(Array(3).fill("client_credentials"));
});

test.each([
  [{ ...MACHINE, clientSecret: "not-the-right-secret" }, "gave no token.*mcp.tickets.oauth"],
  [{ ...SIGNER, privateKey: "not a key" }, "privateKey cannot be used"],
])("wrong client credentials are explained by doctor (%#)", async (client, reason) => {
  const { url, issuer } = await startOAuthMcp();
  const { servers } = start({ tickets: { url, oauth: { issuer, grant: "client_credentials", ...client } } });
  expect((await servers.diagnose())[0].detail).toMatch(new RegExp(reason));
});

test.each([
  [{ oauth: MACHINE }, "Give `issuer` too"],
  [{ oauth: { grant: "client_credentials" } }, "needs `clientSecret` or `privateKey`"],
  [{ oauth: { hosts: ["https://auth.example.com"] } }, "Write a name"],
  [{ oauth: {}, headers: { authorization: "x" } }, "either `oauth` or an Authorization header"],
])("the config refuses %j", (server, message) => {
  expect(McpSettings.safeParse({ url: "https://mcp.example.com", ...server }).error.message).toContain(message);
});

test("of tokens that keep changing, the redactor keeps those in use and the latest", () => {
  const own = createRedactor(["from-the-config"]);
  for (let count = 0; count < 100; count++) own.add([`access-${count}-token`, "lasting-token"], "mcp.tickets");
  expect(own.text("from-the-config lasting-token access-98-token access-0-token")).toBe(
    "[redacted] [redacted] [redacted] access-0-token",
  );
});
