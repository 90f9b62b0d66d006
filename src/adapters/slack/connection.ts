import type { App } from "@slack/bolt";
import { SetupError } from "../../base/errors.ts";
import { type Listener, PlatformError } from "../../channels/adapter.ts";
import { retryPlatformCall } from "../../channels/retry.ts";
import { platformError, SlackApiError } from "./api.ts";
import { TOKENS, type TokenKind } from "./settings.ts";

const FIRST_TRIES = 5;
const NETWORK_FIX = "Check the network, HTTPS_PROXY, slack.apiUrl and slack-status.com.";

/** How events reach the bot: over a socket, or as HTTP requests. */
export interface Connection {
  open(app: App, listener: Listener): Promise<void>;
  connected(): boolean;
  close(): Promise<void>;
}

/** Why the bot cannot work with this token, and what to do about it. */
export function tokenError(kind: TokenKind, error: PlatformError): SetupError {
  const { name, where } = TOKENS[kind];
  if (!(error instanceof SlackApiError) || error.kind !== "refused")
    return new SetupError(error.message, NETWORK_FIX, { cause: error });
  const needs = kind === "app" ? " It needs the scope connections:write, and Socket Mode must be on." : "";
  const fix = `Copy it from ${where} in the app's settings.${needs}`;
  return new SetupError(`Slack refused the ${name} (${error.code}).`, fix, { cause: error });
}

/** Rides out a hiccup at start-up, but tells the operator soon if the token or the address is wrong. */
export function atStartUp<T>(kind: TokenKind, signal: AbortSignal, attempt: () => Promise<T>): Promise<T> {
  const translate = (cause: unknown) => (cause instanceof SetupError ? cause : platformError("a connection", cause));
  const call = () => attempt().catch((cause) => Promise.reject(translate(cause)));
  return retryPlatformCall(call, { tries: FIRST_TRIES, signal }).catch((error) => {
    throw error instanceof PlatformError ? tokenError(kind, error) : error;
  });
}
