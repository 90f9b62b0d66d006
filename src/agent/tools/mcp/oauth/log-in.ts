import { randomUUID } from "node:crypto";
import {
  computeScopeUnion,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  registerClient,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { SetupError } from "../../../../base/errors.ts";
import { randomId } from "../../../../base/ids.ts";
import { oneLine } from "../../../../base/text.ts";
import { type Challenge, discover } from "./discovery.ts";
import { bindingOf, type Login, type Logins } from "./logins.ts";
import { guardedFetch, type OAuthServer, permitted, urlOf } from "./reach.ts";
import { accept, configuredClient, keepSecret, tokenRequestOptions } from "./token-request.ts";

/** The person's side of a login. */
export interface Browser {
  redirectUri: string;
  /** Has the person open `url`, and gives the query that came back with this `state`. */
  visit(url: URL, state: string): Promise<URLSearchParams>;
}

/** Asks the server for something without a token, since its refusal says where to get one. */
async function challengeOf(server: OAuthServer): Promise<Challenge> {
  const response = await guardedFetch(server)(urlOf(server), {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list" }),
  });
  return extractWWWAuthenticateParams(response);
}

async function register(server: OAuthServer, found: Pick<Login, "issuer" | "metadata" | "scope">, redirect: string) {
  const { issuer, metadata, scope } = found;
  if (metadata && !metadata.registration_endpoint) {
    throw new SetupError(
      `${oneLine(issuer, 100)} does not register clients by itself.`,
      `Register one there, and put its id in mcp.${server.name}.oauth.clientId.`,
    );
  }
  const mayBePublic = metadata?.token_endpoint_auth_methods_supported?.includes("none");
  const { client_id, client_secret, token_endpoint_auth_method } = await registerClient(issuer, {
    ...{ metadata, scope, fetchFn: guardedFetch(server) },
    clientMetadata: {
      client_name: "Threadhand",
      application_type: "native",
      redirect_uris: [redirect],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      ...(mayBePublic && { token_endpoint_auth_method: "none" }),
    },
  });
  keepSecret(server, client_secret);
  return { client_id, client_secret, token_endpoint_auth_method };
}

/** The authorization code flow with PKCE. An earlier login stays until this one has succeeded. */
export async function logIn(server: OAuthServer, logins: Logins, { redirectUri, visit }: Browser): Promise<Login> {
  const { issuer, metadata, resource, scope: asked } = await discover(server, await challengeOf(server));
  // Better to refuse now than after the person has given consent.
  if (metadata) for (const url of [metadata.authorization_endpoint, metadata.token_endpoint]) permitted(server, url);

  const [earlier, wanted] = await Promise.all([logins.of(server), logins.wanted.get(server.name)]);
  const needed =
    server.settings.oauth?.scopes?.join(" ") ?? computeScopeUnion(asked, wanted && earlier?.scope, wanted?.scope);
  // Some authorization servers give a refresh token only for this scope.
  const offline = metadata?.scopes_supported?.includes("offline_access") ? "offline_access" : undefined;
  const scope = needed ? computeScopeUnion(needed, offline) : undefined;

  const configured = configuredClient(server);
  const clientInformation = configured ?? (await register(server, { issuer, metadata, scope }, redirectUri));
  const shared = { metadata, resource, clientInformation };
  const [state, requestOptions] = [randomUUID(), tokenRequestOptions(server)];
  const started = await startAuthorization(issuer, { ...shared, redirectUrl: redirectUri, scope, state });
  const answer = await visit(permitted(server, started.authorizationUrl), state);

  const [authorizationCode, iss] = [answer.get("code"), answer.get("iss") ?? undefined];
  // An error's text is believed only if it comes from the right issuer.
  validateAuthorizationResponseIssuer({
    iss,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  if (!authorizationCode) {
    const reason = answer.get("error_description") ?? answer.get("error") ?? "no code came back";
    throw new SetupError(`The login was refused (${oneLine(reason, 200)}).`, "Run the command again to retry.");
  }
  const tokens = await exchangeAuthorization(issuer, {
    ...{ ...shared, ...requestOptions },
    ...{ authorizationCode, iss, redirectUri, codeVerifier: started.codeVerifier },
  });
  const login = {
    ...{ id: randomId(), binding: bindingOf(server), issuer, metadata, resource },
    client: configured ? undefined : clientInformation,
    scope: tokens.scope ?? scope,
    ...accept(server, tokens),
  };
  await logins.records.set(server.name, login);
  return login;
}
