import { createPrivateKey } from "node:crypto";
import { createPrivateKeyJwtAuth, type OAuthTokens } from "@modelcontextprotocol/client";
import { SetupError } from "../../../../base/errors.ts";
import { guardedFetch, type OAuthServer } from "./reach.ts";

/** A token is renewed this long before it runs out, or halfway through a shorter life. */
const EARLY_MS = 30_000;
const LONGEST_TOKEN = 16_384;
/** By a key's curve, or else its type. */
const ALGORITHMS: Record<string, string> = {
  rsa: "RS256",
  prime256v1: "ES256",
  secp384r1: "ES384",
  secp521r1: "ES512",
};

function signerOf({ name }: OAuthServer, clientId: string, pem: string) {
  try {
    const key = createPrivateKey(pem);
    const alg = ALGORITHMS[key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? ""];
    const privateKey = String(key.export({ type: "pkcs8", format: "pem" }));
    if (alg) return createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg });
  } catch {
    // The error below says what is accepted.
  }
  throw new SetupError(
    `mcp.${name}.oauth.privateKey cannot be used.`,
    "Give an RSA or EC key as PEM, with no passphrase.",
  );
}

/** The client that the config names. Its secret is never stored. */
export function configuredClient({ settings: { oauth } }: OAuthServer) {
  return oauth?.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
}

/** The options that every request for tokens takes. */
export function tokenRequestOptions(server: OAuthServer) {
  const { clientId, privateKey } = server.settings.oauth ?? {};
  const addClientAuthentication = clientId && privateKey ? signerOf(server, clientId, privateKey) : undefined;
  return { addClientAuthentication, fetchFn: guardedFetch(server) };
}

export function keepSecret({ name, redactor }: OAuthServer, ...secrets: (string | undefined)[]): void {
  redactor.add(
    secrets.filter((secret) => secret !== undefined),
    `mcp.${name}`,
  );
}

/** Checks an authorization server's answer, and has its tokens redacted from here on. */
export function accept(server: OAuthServer, tokens: OAuthTokens) {
  const { access_token: accessToken, refresh_token: refreshToken, token_type: type, expires_in: seconds } = tokens;
  const fits = Math.max(accessToken.length, refreshToken?.length ?? 0) <= LONGEST_TOKEN;
  if (!fits || !/^[!-~]+$/.test(accessToken) || type.toLowerCase() === "dpop") {
    throw new Error("The authorization server did not give a usable bearer token");
  }
  keepSecret(server, accessToken, refreshToken);
  const renewAt = seconds ? Date.now() + Math.max(seconds * 500, seconds * 1000 - EARLY_MS) : undefined;
  return { accessToken, refreshToken, renewAt: Number.isFinite(renewAt) ? renewAt : undefined };
}

export const isDue = ({ renewAt }: { renewAt?: number }): boolean => renewAt !== undefined && Date.now() >= renewAt;
