import { HEAD_START_MS } from "../../agent/head-start.ts";
import { Wakeup } from "../../base/async.ts";
import { digest } from "../../base/ids.ts";
import type { Place, Target } from "../../base/place.ts";
import { type Adapter, type ChatMessage, PlatformError, type Until } from "../adapter.ts";
import { type CompleteAdapter, completeAdapter } from "../complete-adapter.ts";
import { isRetryable, retryDelay, retryPlatformCall } from "../retry.ts";
import { channelOf, hasChannel } from "./channel-fallback.ts";
import { Pacer, type SlotRequest } from "./pacer.ts";
import type { Rank } from "./ranks.ts";
import { WorkingSigns } from "./working-signs.ts";

const TIMEOUT_MS = 30_000;
const MOST_TRIES = 4;
/** How long a platform may fail to make a thread, or ask to wait for one, before the channel is used instead. */
const THREAD_WAIT_MS = 5000;
/** While a thread waits to be made, another's 429 can block the limit. It looks for that this often. */
const RECHECK_MS = 1000;

/** One platform: its adapter, its pacer, and the paced calls that write no wanted message. */
export class PacedAdapter {
  readonly adapter: CompleteAdapter;
  readonly pacer: Pacer;
  readonly workingSigns: WorkingSigns;

  constructor(adapter: Adapter) {
    this.adapter = completeAdapter(adapter);
    this.pacer = new Pacer(this.adapter.limits);
    this.workingSigns = new WorkingSigns(this.adapter, this.pacer);
  }

  /** Shows that a message was heard, if the rate limit has room for that now. Nothing waits on it. */
  acknowledge(place: Place, message: string): void {
    if (!this.adapter.acknowledge) return;
    const react = async () => this.adapter.acknowledge?.(place, message);
    const notBefore = Date.now() + HEAD_START_MS;
    this.pacer
      .call({ operation: "acknowledge", target: place, rank: "optional", notBefore }, 1000, react)
      .catch(() => {});
  }

  history(target: Target, rank: Rank, timeoutMs: number, since?: number, until?: Until): Promise<ChatMessage[]> {
    return this.pacer.call({ operation: "history", target, rank }, timeoutMs, () =>
      this.adapter.history(target, since, until),
    );
  }

  /** Makes the thread, or resolves with why it cannot be made. It gives up if `isOver` holds after any wait. */
  async openThread(place: Place, title: string, isOver: () => boolean, wakeup = new Wakeup()) {
    const { adapter, pacer } = this;
    if (!adapter.open) return undefined;
    const open = async () => void (await adapter.open?.(place, title));
    const request: SlotRequest = { operation: "open", target: place, rank: "final", since: Date.now() };
    let deadline: number | undefined;
    for (let tries = 0; pacer.blockedUntil(request) <= Date.now() + THREAD_WAIT_MS; ) {
      const slot = await pacer.acquire([request], wakeup, RECHECK_MS);
      if (isOver()) {
        slot?.giveBack();
        break;
      }
      if (!slot) continue;
      deadline ??= Date.now() + THREAD_WAIT_MS;
      const error = await slot.use(open).catch((error: PlatformError) => error);
      if (!error) return undefined;
      request.notBefore = Date.now() + retryDelay(error, ++tries);
      if (isRetryable(error) && tries < MOST_TRIES && request.notBefore <= deadline) continue;
      if (error.kind === "limited") break;
      return error;
    }
    return new PlatformError("limited", "The platform's limit on new threads was reached.");
  }

  /**
   * Posts a short text that is in no session's log, such as a refusal, and resolves with the message's id. `name` makes
   * it unique, and `triedAt` is when an earlier process may have posted it. If the thread cannot be used and is not
   * private, the text goes to the channel.
   */
  async say(target: Target, text: string, name: string, triedAt?: number): Promise<string> {
    const { channel, thread } = target;
    const postTo = (where: Target) => this.#post(where, text, digest(name), triedAt);
    if (thread === undefined) return postTo(target);
    const place = { channel, thread };
    const mayMove = hasChannel(place) && !this.adapter.isPrivate?.(place);
    const deadline = Date.now() + TIMEOUT_MS;
    const problem = await this.openThread(place, "Threadhand", () => Date.now() > deadline);
    if (problem && mayMove) return postTo(channelOf(place));
    return postTo(place).catch((error) => {
      if (!mayMove || !(error instanceof PlatformError && error.threadless)) throw error;
      return postTo(channelOf(place));
    });
  }

  #post(target: Target, text: string, key: string, triedAt: number | undefined): Promise<string> {
    const { adapter } = this;
    const paced = <T>(operation: "history" | "post", call: () => Promise<T>) =>
      this.pacer.call({ operation, target, rank: "final" }, TIMEOUT_MS, call);
    let since = triedAt;
    const postOnce = async () => {
      const earlier = since;
      const landed =
        earlier === undefined ? undefined : await paced("history", () => adapter.find(target, key, earlier));
      if (landed !== undefined) return landed;
      since ??= Date.now();
      return paced("post", () => adapter.post(target, { text }, key));
    };
    return retryPlatformCall(postOnce, { tries: MOST_TRIES });
  }
}
