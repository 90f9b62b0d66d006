import { messageOf, SetupError } from "./errors.ts";

/** Names a server without its password. */
export const redisAddress = (url: string): string => (URL.canParse(url) && new URL(url).host) || "the given address";

/** Redis refused a call, undone, because a failover has made it a replica. Its address may by now lead to the primary. */
export const isDemoted = (error: unknown): boolean =>
  /\b(READONLY|MASTERDOWN) |^UNBLOCKED .*instance state changed/.test(messageOf(error));

/** A key that is never set. Deleting it changes nothing, works on a full Redis, and is refused by a replica. */
export const PRIMARY_PROBE = "threadhand:primary";

export function unreachableRedis(url: string, error: unknown): SetupError {
  // A name with several addresses fails with one error for each, and no message of its own.
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, "");
  return new SetupError(
    `Redis at ${redisAddress(url)} cannot be used: ${reason}.`,
    "Start it, or correct its URL: redis://[user:password@]host:port[/database].",
  );
}
