import { messageOf, SetupError } from "./errors.ts";

/** Names a server without its password. */
export const redisAddress = (url: string): string => (URL.canParse(url) && new URL(url).host) || "the given address";

export function unreachableRedis(url: string, error: unknown): SetupError {
  // A name with several addresses fails with one error for each, and no message of its own.
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, "");
  return new SetupError(
    `Redis at ${redisAddress(url)} cannot be used: ${reason}.`,
    "Start it, or correct its URL: redis://[user:password@]host:port[/database].",
  );
}
