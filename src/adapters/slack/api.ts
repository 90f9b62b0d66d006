import {
  LogLevel,
  type Logger as SdkLogger,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type WebClientOptions,
} from "@slack/web-api";
import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { PlatformError } from "../../channels/adapter.ts";
import { post } from "./post.ts";

export const TIMEOUT_MS = 15_000;

const ignore = () => {};

/** The SDK's log is off: it quotes whole messages, and every failure is thrown anyway. */
export const silent: SdkLogger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  setLevel: ignore,
  setName: ignore,
  getLevel: () => LogLevel.ERROR,
};

/** Turns off the SDK's retries, which can post twice, and its wait after a 429, which stalls every other call. */
export const clientOptions = (apiUrl: string): WebClientOptions => ({
  slackApiUrl: apiUrl,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  timeout: TIMEOUT_MS,
  logger: silent,
  fetch: post,
});

/** Slack's `ok: false`. */
export class SlackApiError extends PlatformError {
  constructor(
    readonly code: string,
    kind: PlatformError["kind"],
    message: string,
  ) {
    super(kind, message);
  }
}

export const refusedWith = (error: unknown, codes: string[]): boolean =>
  error instanceof SlackApiError && codes.includes(error.code);

const DEAD_TOKEN = ["invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"];
const GONE = ["message_not_found", "thread_not_found"];
/** These refuse a write to a thread, and say nothing against its channel. */
const THREAD_ONLY = [
  "restricted_action_non_threadable_channel",
  "restricted_action_thread_locked",
  "cannot_reply_to_message",
  "thread_not_found",
];
const LIMITED = ["ratelimited", "rate_limited"];
const PASSING = ["internal_error", "fatal_error", "service_unavailable", "request_timeout", "update_failed"];

const INVITE = "Invite it there with /invite.";
const POSTING = "Ask a workspace admin to let the app post there.";
const FIXES: Record<string, string> = {
  not_in_channel: `The bot is not in this channel. ${INVITE}`,
  channel_not_found: `The channel does not exist, or is private. Check its id; if the bot is not in it: ${INVITE}`,
  is_archived: "The channel is archived. Unarchive it, or use another.",
  restricted_action: POSTING,
  restricted_action_read_only_channel: POSTING,
  restricted_action_thread_locked: "The thread is locked. Start a new one.",
  restricted_action_non_threadable_channel:
    "This channel allows no threads. Use another, or ask an admin to allow them.",
  restricted_action_thread_only_channel: "This channel allows only replies in threads. Use another.",
  cannot_reply_to_message: "That message takes no replies. Mention the bot in a new message.",
  plan_upgrade_required: "User groups need a paid Slack plan. List the people themselves in the config.",
  team_access_not_granted: "The app is not added to that workspace. Ask an organisation admin to add it.",
  message_limit_exceeded: "The workspace is over its plan's limit on messages. Ask a workspace admin.",
  file_not_found: "The file was deleted, or is not shared with the bot. Upload it here.",
  ekm_access_denied: POSTING,
  messages_tab_disabled: "Turn on the Messages tab under App Home in the app's settings.",
  edit_window_closed: "The workspace's settings forbid editing a message this old.",
  no_such_subteam: "There is no such user group. Check its id in the config.",
  user_not_found: "There is no such user. Check the id in the config.",
  file_uploads_disabled: "Ask a workspace admin to allow file uploads.",
  storage_limit_reached: "The workspace's file storage is full. Delete some files.",
  ...Object.fromEntries(DEAD_TOKEN.map((code) => [code, "Copy a current token from the app's settings."])),
};

export const addScope = (scope: string): string => `Add ${scope} under OAuth & Permissions, then reinstall the app.`;

function refusalOf(method: string, { error, ...data }: WebAPIPlatformError["data"]): PlatformError {
  // The SDK hands on a body that is no JSON, such as a proxy's error page, as the error code.
  if (typeof error !== "string" || !/^\w+$/.test(error))
    return new PlatformError("passing", `Slack's answer to ${method} was unreadable. Check slack.apiUrl.`);
  const threadless = THREAD_ONLY.includes(error) && /^(chat|files)\./.test(method);
  const refusal = (kind: PlatformError["kind"], fix = "") =>
    Object.assign(new SlackApiError(error, kind, `Slack refused ${method} (${error}). ${fix}`.trim()), { threadless });
  if (GONE.includes(error)) return refusal("gone");
  if (LIMITED.includes(error)) return refusal("limited");
  if (PASSING.includes(error)) return refusal("passing");
  if (error !== "missing_scope") return refusal("refused", FIXES[error]);
  return refusal("refused", addScope("needed" in data ? `the scope ${data.needed}` : "the manifest's scopes"));
}

export function statusError(what: string, status: number, retryAfter?: string | null): PlatformError {
  const message = `Slack answered ${what} with HTTP ${status}.`;
  if (status === 429) return new PlatformError("limited", message, (Number(retryAfter) || 1) * 1000);
  if (status >= 500 || status === 408) return new PlatformError("passing", message);
  return new PlatformError("refused", `${message} Check slack.apiUrl and any proxy on the way.`);
}

export function platformError(what: string, error: unknown): PlatformError {
  if (error instanceof PlatformError) return error;
  if (error instanceof WebAPIPlatformError) return refusalOf(what, error.data);
  if (error instanceof WebAPIHTTPError) return statusError(what, error.statusCode);
  if (error instanceof WebAPIRateLimitedError) return statusError(what, 429, String(error.retryAfter));
  if (error instanceof z.ZodError) return new PlatformError("passing", `Slack's answer to ${what} was incomplete.`);
  return new PlatformError("passing", `Slack could not be reached for ${what}: ${oneLine(messageOf(error), 200)}.`);
}

/** Slack's Web API. Each call is made once, and fails as a PlatformError. */
export class Api {
  readonly #client: WebClient;
  readonly #onDeadToken: (error: PlatformError) => void;

  constructor(token: string, apiUrl: string, onDeadToken: (error: PlatformError) => void = ignore) {
    this.#client = new WebClient(token, clientOptions(apiUrl));
    this.#onDeadToken = onDeadToken;
  }

  async read<T>(method: string, args: Record<string, unknown>, answer: z.ZodType<T>): Promise<T> {
    try {
      return answer.parse(await this.#client.apiCall(method, args));
    } catch (cause) {
      const error = platformError(method, cause);
      if (refusedWith(error, DEAD_TOKEN)) this.#onDeadToken(error);
      throw error;
    }
  }

  async send(method: string, args: Record<string, unknown>): Promise<void> {
    await this.read(method, args, ANYTHING);
  }
}

const ANYTHING = z.unknown();

/** Posts to a one-off address that Slack handed out. Those need no token, so none is sent. */
export async function postTo(what: string, url: string, body: string | Uint8Array, timeoutMs: number): Promise<void> {
  const headers = { "content-type": typeof body === "string" ? "application/json" : "application/octet-stream" };
  try {
    const response = await post(url, { headers, body, signal: AbortSignal.timeout(timeoutMs) });
    if (!response.ok) throw statusError(what, response.status, response.headers.get("retry-after"));
  } catch (error) {
    throw platformError(what, error);
  }
}

/** The answer of auth.test: who the bot is. */
export const Identity = z.object({
  user_id: z.string(),
  bot_id: z.string(),
  team_id: z.string(),
  enterprise_id: z.string().nullish(),
  is_enterprise_install: z.boolean().nullish(),
  user: z.string().optional(),
  team: z.string().optional(),
  url: z.url().optional().catch(undefined),
  response_metadata: z.object({ scopes: z.array(z.string()).optional() }).optional(),
});
export type Identity = z.infer<typeof Identity>;

/** An app that is installed for a whole Enterprise Grid organisation has no workspace of its own. */
export const isOrgWide = (self: Identity): boolean =>
  Boolean(self.is_enterprise_install) || self.team_id === self.enterprise_id;

export const isDirect = (channel: string): boolean => channel.startsWith("D");

export const slackId = (id: string): string => `slack:${id}`;
