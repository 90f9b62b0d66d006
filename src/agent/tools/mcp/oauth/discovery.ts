import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
} from "@modelcontextprotocol/client";
import { SetupError } from "../../../../base/errors.ts";
import { oneLine } from "../../../../base/text.ts";
import { guardedFetch, type OAuthServer, urlOf } from "./reach.ts";

/** What a server's 401 or 403 says about how to get in. */
export type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

interface Discovered {
  issuer: string;
  /** A server of revision 2025-03-26 may have none, and then has its endpoints at fixed paths. */
  metadata: AuthorizationServerMetadata | undefined;
  /** Names the MCP server in requests for tokens, so that they are good for no other. */
  resource: string | undefined;
  /** The scopes that the server asks for. */
  scope: string | undefined;
}

/** The scope that a refusal says is missing. */
export function missingScope(response: Response): string | undefined {
  const { error, scope } = extractWWWAuthenticateParams(response);
  return response.status === 403 && error === "insufficient_scope" ? scope : undefined;
}

const withoutSlash = (issuer: string) => issuer.replace(/\/$/, "");

function chooseIssuer(server: OAuthServer, named: string[]): string {
  const { issuer } = server.settings.oauth ?? {};
  if (!issuer) return named[0] ?? urlOf(server).origin;
  const match = named.length ? named.find((each) => withoutSlash(each) === withoutSlash(issuer)) : issuer;
  if (match) return match;
  throw new SetupError(
    `${server.name} takes tokens from ${oneLine(named.join(", "), 200)}, and not from ${issuer}.`,
    `Check mcp.${server.name}.oauth.issuer.`,
  );
}

/** Finds a server's authorization server, by RFC 9728 and then RFC 8414 or OpenID Connect. */
export async function discover(server: OAuthServer, { resourceMetadataUrl, scope }: Challenge): Promise<Discovered> {
  const [url, fetchFn] = [urlOf(server), guardedFetch(server)];
  const described = await discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, fetchFn).catch(
    (error) => {
      // Only an older server, which names no such document, may lack it.
      if (resourceMetadataUrl || error instanceof TypeError) throw error;
      return undefined;
    },
  );
  if (described && !checkResourceAllowed({ requestedResource: url, configuredResource: described.resource })) {
    throw new SetupError(
      `${server.name} asks for a token that is meant for another address, ${oneLine(described.resource, 100)}.`,
      `Check mcp.${server.name}.url.`,
    );
  }
  const issuer = chooseIssuer(server, described?.authorization_servers ?? []);
  const metadata = await discoverAuthorizationServerMetadata(issuer, { fetchFn });
  return { issuer, metadata, resource: described?.resource, scope: scope || described?.scopes_supported?.join(" ") };
}
