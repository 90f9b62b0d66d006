import * as client from "openid-client";
import type { SignInSettings } from "../api/settings.ts";
import { proxiedFetch } from "../base/proxy.ts";

const TIMEOUT_SECONDS = 15;

/** What ties the provider's answer to the browser that asked for it. */
export interface Checks {
  state: string;
  nonce: string;
  verifier: string;
}

const viaProxy: client.CustomFetch = (url, options) => proxiedFetch(url, options as RequestInit);

/** It is read for each sign-in, which is rare, so that a change at the provider or in the config holds at once. */
function discover({ issuer, clientId, clientSecret, clientAuth }: SignInSettings): Promise<client.Configuration> {
  const url = new URL(issuer);
  const authenticate = clientAuth === "post" ? client.ClientSecretPost : client.ClientSecretBasic;
  return client.discovery(url, clientId, undefined, authenticate(clientSecret), {
    timeout: TIMEOUT_SECONDS,
    [client.customFetch]: viaProxy,
    // The config allows plain HTTP only on loopback.
    execute: [client.enableNonRepudiationChecks, ...(url.protocol === "http:" ? [client.allowInsecureRequests] : [])],
  });
}

/** Where to send the browser. With `afresh`, the provider asks who it is even if it remembers. */
export async function authorization(settings: SignInSettings, callback: string, afresh: boolean) {
  const checks: Checks = {
    state: client.randomState(),
    nonce: client.randomNonce(),
    verifier: client.randomPKCECodeVerifier(),
  };
  const url = client.buildAuthorizationUrl(await discover(settings), {
    redirect_uri: callback,
    scope: "openid email",
    state: checks.state,
    nonce: checks.nonce,
    code_challenge: await client.calculatePKCECodeChallenge(checks.verifier),
    code_challenge_method: "S256",
    ...(afresh && { prompt: "login" }),
  });
  return { url, checks };
}

/** Redeems the code in the address that the browser came back to. Undefined if the provider vouches for no email. */
export async function verifiedEmail(settings: SignInSettings, url: URL, checks: Checks): Promise<string | undefined> {
  const provider = await discover(settings);
  const tokens = await client.authorizationCodeGrant(provider, url, {
    expectedState: checks.state,
    expectedNonce: checks.nonce,
    pkceCodeVerifier: checks.verifier,
  });
  const claims = tokens.claims();
  if (!claims) return undefined;
  // The address and the word that it is verified must come from the same source.
  const inToken = claims.email !== undefined && claims.email_verified !== undefined;
  const { email, email_verified: verified }: Record<string, unknown> =
    inToken || !provider.serverMetadata().userinfo_endpoint
      ? claims
      : await client.fetchUserInfo(provider, tokens.access_token, claims.sub);
  // Amazon Cognito sends it as text.
  return typeof email === "string" && (verified === true || verified === "true") ? email : undefined;
}
