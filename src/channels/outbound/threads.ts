import { Wakeup } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { bareId, type Place, type Target } from "../../base/place.ts";
import { type Adapter, PlatformError } from "../adapter.ts";
import { isRetryable, retryDelay } from "../retry.ts";
import type { Pacer } from "./pacer.ts";

/** How long a platform may fail to make a thread, or ask to wait for one, before the channel is used instead. */
const PATIENCE_MS = 5000;
const MOST_FAILURES = 4;
/** Another thread's 429 can block the budget while this one waits for its turn. */
const RECHECK_MS = 1000;

/** Where the messages of a thread go when it cannot be used: to its channel, as replies to its first message. */
export const channelOf = ({ channel, thread }: Place): Target => ({ channel, replyTo: thread });

/** A conversation without threads is its own channel. */
export const hasChannel = ({ channel, thread }: Place): boolean => thread !== bareId(channel);

export const isThreadless = (error: unknown): boolean => error instanceof PlatformError && error.threadless;

export const asPlatformError = (error: unknown): PlatformError =>
  error instanceof PlatformError ? error : new PlatformError("passing", messageOf(error));

const limited = () => new PlatformError("limited", "The platform's limit on new threads was reached.");

/** Makes the thread, or resolves with why it cannot be had. `isOver` is asked whenever `bell` rings. */
export async function openThread(
  { adapter, pacer }: { adapter: Adapter; pacer: Pacer },
  place: Place,
  title: string,
  isOver: () => boolean,
  wakeup = new Wakeup(),
): Promise<PlatformError | undefined> {
  if (!adapter.open) return undefined;
  const need = { operation: "open" as const, target: place, rank: "final" as const, since: Date.now(), notBefore: 0 };
  for (let failures = 0, firstTryAt: number | undefined; ; ) {
    if (pacer.blockedUntil(need) > Date.now() + PATIENCE_MS) return limited();
    const grant = await pacer.turn([need], wakeup, RECHECK_MS);
    if (isOver()) {
      grant?.forgo();
      return limited();
    }
    if (!grant) continue;
    firstTryAt ??= Date.now();
    const error = await grant.use(async () => adapter.open?.(place, title)).then(() => undefined, asPlatformError);
    if (!error) return undefined;
    failures++;
    need.notBefore = Date.now() + retryDelay(error, failures);
    if (!isRetryable(error) || failures >= MOST_FAILURES || need.notBefore > firstTryAt + PATIENCE_MS)
      return error.kind === "limited" ? limited() : error;
  }
}
