import { generateKeyPairSync } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import Provider from "oidc-provider";
import { onTestFinished, vi } from "vitest";
import { serve } from "./http.ts";
import { cookieJar } from "./oidc.ts";

export const TOKEN_MS = 3_600_000;
export const MACHINE = { clientId: "machine", clientSecret: "made-up-client-secret-81c2" };
const signingKey = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
const clientKey = generateKeyPairSync("ec", { namedCurve: "P-256" });
export const SIGNER = { clientId: "signer", privateKey: clientKey.privateKey.export({ type: "sec1", format: "pem" }) };

/** Logs in at the provider's own forms, and gives the address that the browser is sent back to. */
export const consent = (url: string | URL, account = "ana") => cookieJar().authorize(String(url), account);

function providerFor(issuer: string, resource: string): Provider {
  const machine = { grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };
  return new Provider(issuer, {
    clients: [
      { ...machine, client_id: MACHINE.clientId, client_secret: MACHINE.clientSecret },
      {
        ...machine,
        client_id: SIGNER.clientId,
        token_endpoint_auth_method: "private_key_jwt",
        jwks: { keys: [clientKey.publicKey.export({ format: "jwk" })] },
      },
    ],
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    jwks: { keys: [signingKey] },
    cookies: { keys: ["test"] },
    scopes: ["openid", "offline_access", "read", "write"],
    // A refresh token that comes a second time then ends its whole grant.
    rotateRefreshToken: true,
    ttl: {
      ...{ AccessToken: TOKEN_MS / 1000, ClientCredentials: TOKEN_MS / 1000 },
      ...{ RefreshToken: 86_400, Grant: 86_400, Interaction: 600, Session: 600 },
    },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
    features: {
      registration: { enabled: true },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, asked) => ({ scope: asked === resource ? "read write" : "", audience: asked }),
      },
    },
  });
}

/**
 * The official MCP server, behind a real authorization server on another port. `whoami` tells the account and repeats
 * its token, and `close_ticket` needs the scope "write".
 */
export async function startOAuthMcp() {
  const state = {
    /** The grant type of each request for tokens that succeeded, or "refused". */
    grants: [] as string[],
    /** All tokens that were given out. */
    tokens: [] as string[],
    /** Access tokens that the MCP server no longer takes. */
    revoked: new Set<string>(),
    /** The tools that have run. */
    ran: [] as string[],
    /** Changes what the MCP server says about itself. */
    described: {} as object,
    issuerRequests: 0,
    /** Answers in place of the token endpoint. */
    tokenFault: undefined as ((response: ServerResponse) => unknown) | undefined,
  };
  const authority = await serve((request: IncomingMessage, response) => {
    state.issuerRequests++;
    return state.tokenFault && request.url === "/token" ? state.tokenFault(response) : callback(request, response);
  });
  const tickets = await serve(getRequestListener(respond, { overrideGlobalObjects: false }));
  onTestFinished(async () => void (await Promise.all([authority.close(), tickets.close()])));
  const [issuer, url] = [authority.url, `${tickets.url}/mcp`];
  // It warns that its store and its forms are only for tests.
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = providerFor(issuer, url);
  warn.mockRestore();
  provider.on("grant.error", () => state.grants.push("refused"));
  provider.on("grant.success", ({ oidc, body }) => {
    const { access_token, refresh_token } = body as Record<string, string>;
    state.grants.push(String(oidc.params.grant_type));
    state.tokens.push(...[access_token, refresh_token].filter(Boolean));
  });
  const callback = provider.callback();

  const handler = createMcpHandler(({ authInfo }) => {
    const server = new McpServer({ name: "tickets", version: "1" });
    for (const name of ["whoami", "close_ticket"]) {
      server.registerTool(name, {}, async () => {
        state.ran.push(name);
        return { content: [{ type: "text", text: `${authInfo.clientId} with ${authInfo.token}` }] };
      });
    }
    return server;
  });

  async function respond(request: Request): Promise<Response> {
    if (request.url.endsWith("/about")) {
      return Response.json({ resource: url, authorization_servers: [issuer], ...state.described });
    }
    const refuse = (status: number, error: string, scope: string) => {
      const challenge = `Bearer error="${error}", scope="${scope}", resource_metadata="${tickets.url}/about"`;
      return Response.json({ error }, { status, headers: { "www-authenticate": challenge } });
    };
    const token = request.headers.get("authorization")?.replace("Bearer ", "") ?? "none";
    const found = (await provider.AccessToken.find(token)) ?? (await provider.ClientCredentials.find(token));
    if (found?.aud !== url || found.isExpired || state.revoked.has(token)) return refuse(401, "invalid_token", "read");
    const scopes = found.scope.split(" ");
    const needed = (await request.clone().text()).includes("close_ticket") ? "write" : "read";
    if (!scopes.includes(needed)) return refuse(403, "insufficient_scope", needed);
    const clientId = "accountId" in found ? found.accountId : found.clientId;
    return handler.fetch(request, { authInfo: { token, clientId, scopes } });
  }
  return { url, issuer, host: new URL(issuer).host, provider, state };
}
