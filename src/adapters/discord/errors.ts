import { STATUS_CODES } from "node:http";
import { messageOf, SetupError } from "../../base/errors.ts";
import { PlatformError } from "../../channels/adapter.ts";
import { RESTJSONErrorCodes as Code, DiscordAPIError, RateLimitError } from "./sdk.ts";

export const TOKEN_FIX =
  "Reset it on the Bot page at https://discord.com/developers/applications, and put the new one in discord.token (or DISCORD_TOKEN).";
export const INTENT_FIX =
  "Turn on Message Content Intent on the Bot page at https://discord.com/developers/applications.";
export const NETWORK_FIX = "Check the network, HTTPS_PROXY, discord.apiUrl and https://discordstatus.com.";

export const badToken = (): SetupError => new SetupError("Discord refused the bot token.", TOKEN_FIX);
export const intentOff = (): SetupError => new SetupError("Discord does not let this bot read messages.", INTENT_FIX);

export const unservedFix = (server: string): string =>
  `To serve it, list "${server}" under discord.servers, along with the others. If a stranger added the bot, turn off Public Bot.`;

/** What a close code that allows no reconnect means for the operator. */
export function fatalClose(code: number): SetupError {
  if (code === 4004) return badToken();
  if (code === 4014) return intentOff();
  if (code === 4011) return new SetupError("This bot is in too many Discord servers.", "Use a bot of its own.");
  return new SetupError(`Discord closed the connection for good (code ${code}).`, "Update Threadhand.");
}

const AUTOMOD_FIX = "Exempt the bot's role in the server's AutoMod settings.";
const FIXES: Record<number, string> = {
  [Code.UnknownChannel]: "The channel or thread was deleted, or its id in the config is wrong.",
  [Code.MissingAccess]: "Invite the bot to the server, and give it View Channel in this channel.",
  [Code.CannotSendMessagesToThisUser]: "The person must allow direct messages from this server.",
  [Code.CannotSendMessagesInNonTextChannel]: "Use a text channel: a forum takes only posts that people start.",
  [Code.CannotExecuteActionOnThisChannelType]: "Use a text channel, where threads can be made.",
  [Code.RequestEntityTooLarge]: "Send a smaller file.",
  [Code.InvalidActionOnArchivedThread]: "Write in the thread to reopen it.",
  [Code.ThreadLocked]: "Unlock the thread, or start a new one.",
  [Code.MaximumActiveThreads]: "Archive some of this server's threads.",
  [Code.MessageWasBlockedByAutomaticModeration]: AUTOMOD_FIX,
  [Code.TitleWasBlockedByAutomaticModeration]: AUTOMOD_FIX,
  [Code.MessageBlockedByHarmfulLinksFilter]: "Ask for the answer without its links.",
};

/** The number that Discord gave its refusal, if it was one. */
export function codeOf(error: unknown): number | undefined {
  return error instanceof PlatformError && error.cause instanceof DiscordAPIError
    ? Number(error.cause.code) || undefined
    : undefined;
}

/** `needs` names the permission that the failed call takes. */
export function toPlatformError(
  error: unknown,
  needs = "the permissions that `threadhand doctor` lists",
): PlatformError {
  if (error instanceof PlatformError) return error;
  if (error instanceof RateLimitError) {
    const waitMs = Math.ceil(error.retryAfter > 0 ? error.retryAfter : Math.max(error.timeToReset, 0));
    return new PlatformError("limited", "Discord's rate limit was reached.", waitMs || 1000);
  }
  if (!(error instanceof DiscordAPIError) || error.status === 408) {
    const reason = error instanceof DiscordAPIError ? statusOf(error) : messageOf(error);
    return new PlatformError("passing", `Discord did not answer properly (${reason}). ${NETWORK_FIX}`);
  }
  const code = Number(error.code);
  // Without a code of Discord's, the refusal may be that of a proxy or a firewall on the way.
  if (!code) {
    const fix = error.status === 413 ? FIXES[Code.RequestEntityTooLarge] : NETWORK_FIX;
    return new PlatformError("refused", `Discord refused: ${statusOf(error)}. ${fix}`);
  }
  const fix = code === Code.MissingPermissions ? `Give the bot ${needs} in this channel.` : FIXES[code];
  const message = `Discord refused: ${error.message.replace(/\s+/g, " ")} (${code}). ${fix ?? ""}`.trim();
  return Object.assign(new PlatformError(kindOf(code), message), { cause: error });
}

const statusOf = ({ status }: { status: number }) => `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim();

function kindOf(code: number): PlatformError["kind"] {
  if (code === Code.UnknownMessage) return "gone";
  return code === Code.MaximumNumberOfEditsToMessagesOlderThanOneHourReached ? "limited" : "refused";
}

/** For `.catch`: these refusals become undefined, and all else is thrown again. */
export const tolerate =
  (...codes: number[]) =>
  (error: unknown): undefined => {
    if (!codes.includes(codeOf(error) ?? -1)) throw error;
  };
