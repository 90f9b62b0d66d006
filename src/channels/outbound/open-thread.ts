import { Wakeup } from "../../base/async.ts";
import { bareId, type Place, type Target } from "../../base/place.ts";
import { type Adapter, PlatformError } from "../adapter.ts";
import { isRetryable, retryDelay } from "../retry.ts";
import type { Pacer, SlotRequest } from "./pacer.ts";

/** How long a platform may fail to make a thread, or ask to wait for one, before the channel is used instead. */
const LONGEST_WAIT_MS = 5000;
const MOST_FAILURES = 4;
/** Another thread's 429 can block the limit while this one waits for its slot. */
const RECHECK_MS = 1000;

/** Where the messages of a thread go when it cannot be used: to its channel, as replies to its first message. */
export const channelOf = ({ channel, thread }: Place): Target => ({ channel, replyTo: thread });

/** A conversation without threads is its own channel. */
export const hasChannel = ({ channel, thread }: Place): boolean => thread !== bareId(channel);

export const isThreadless = (error: unknown): boolean => error instanceof PlatformError && error.threadless;

const limited = () => new PlatformError("limited", "The platform's limit on new threads was reached.");

/** Makes the thread, or resolves with why it cannot be made. It gives up if `isOver` holds after any wait. */
export async function openThread(
  adapter: Adapter,
  pacer: Pacer,
  place: Place,
  title: string,
  isOver: () => boolean,
  wakeup = new Wakeup(),
): Promise<PlatformError | undefined> {
  if (!adapter.open) return undefined;
  const request: SlotRequest = { operation: "open", target: place, rank: "final", since: Date.now() };
  for (let failures = 0, firstTryAt: number | undefined; ; ) {
    if (pacer.blockedUntil(request) > Date.now() + LONGEST_WAIT_MS) return limited();
    const slot = await pacer.acquire([request], wakeup, RECHECK_MS);
    if (isOver()) {
      slot?.giveBack();
      return limited();
    }
    if (!slot) continue;
    firstTryAt ??= Date.now();
    const error = await slot
      .use(async () => void (await adapter.open?.(place, title)))
      .catch((error: PlatformError) => error);
    if (!error) return undefined;
    failures++;
    request.notBefore = Date.now() + retryDelay(error, failures);
    if (!isRetryable(error) || failures >= MOST_FAILURES || request.notBefore > firstTryAt + LONGEST_WAIT_MS)
      return error.kind === "limited" ? limited() : error;
  }
}
