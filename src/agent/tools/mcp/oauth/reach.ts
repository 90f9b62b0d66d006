import type { FetchLike } from "@modelcontextprotocol/client";
import { SetupError } from "../../../../base/errors.ts";
import { admits, hostPatternOf } from "../../../../base/hosts.ts";
import { oneLine } from "../../../../base/text.ts";
import type { CredentialsDeps } from "../credentials.ts";
import { limitedFetch } from "../http.ts";
import type { McpSettings } from "../settings.ts";

export const REQUEST_MS = 20_000;
const ANSWER_BYTES = 2 ** 20;
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/** An MCP server, with what its OAuth needs. */
export interface OAuthServer extends Pick<CredentialsDeps, "redactor"> {
  name: string;
  settings: McpSettings;
}

export const urlOf = ({ settings }: OAuthServer): URL => new URL(settings.url ?? "");

/** Servers name the addresses that OAuth visits, so each must be one that the config permits. */
export function permitted(server: OAuthServer, address: string | URL): URL {
  const url = new URL(address);
  const { issuer, hosts = [] } = server.settings.oauth ?? {};
  if (url.origin === urlOf(server).origin && url.protocol === urlOf(server).protocol) return url;
  const secure = url.protocol === "https:";
  if (!secure && !(url.protocol === "http:" && LOOPBACK.includes(url.hostname))) {
    throw new SetupError(
      `OAuth for ${server.name} leads to ${oneLine(url.href, 100)}, which is not an https address.`,
      "Have the server's operator correct that.",
    );
  }
  const port = Number(url.port || (secure ? 443 : 80));
  const patterns = hosts.flatMap((host) => hostPatternOf(host) ?? []);
  if (issuer && url.origin === new URL(issuer).origin) return url;
  if (patterns.some((pattern) => admits(pattern, url.hostname, port))) return url;
  const host = oneLine(port === 443 ? url.hostname : `${url.hostname}:${port}`, 100);
  throw new SetupError(
    `OAuth for ${server.name} leads to ${host}, which the config does not permit.`,
    `If you trust that host, add "${host}" to mcp.${server.name}.oauth.hosts.`,
  );
}

/** Every request of OAuth goes through this. The SDK follows redirects itself, so each hop comes here too. */
export const guardedFetch =
  (server: OAuthServer): FetchLike =>
  async (address, init) => {
    const url = permitted(server, address);
    const headers = new Headers(url.origin === urlOf(server).origin ? server.settings.headers : {});
    for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
    const signal = AbortSignal.timeout(REQUEST_MS);
    const send = limitedFetch(ANSWER_BYTES, () => new Error(`${url.host} answered with more than 1 MiB`));
    try {
      const response = await send(url, { ...init, headers, signal, redirect: "manual" });
      return new Response(response.body && (await response.arrayBuffer()), response);
    } catch (error) {
      throw signal.aborted ? new Error(`${url.host} did not answer within ${REQUEST_MS / 1000} s`) : error;
    }
  };
