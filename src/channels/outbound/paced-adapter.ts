import { digest } from "../../base/ids.ts";
import type { Place, Target } from "../../base/place.ts";
import type { Adapter, ChatMessage } from "../adapter.ts";
import { type CompleteAdapter, completeAdapter } from "../complete-adapter.ts";
import { retryPlatformCall } from "../retry.ts";
import { channelOf, hasChannel, isThreadless, openThread } from "./open-thread.ts";
import { Pacer } from "./pacer.ts";
import type { Rank } from "./ranks.ts";

const TIMEOUT_MS = 30_000;
const MOST_TRIES = 4;

/** One platform: its adapter, its pacer, and the few paced calls that belong to no session's screen. */
export class PacedAdapter {
  readonly adapter: CompleteAdapter;
  readonly pacer: Pacer;

  constructor(adapter: Adapter) {
    this.adapter = completeAdapter(adapter);
    this.pacer = new Pacer(this.adapter.limits);
  }

  /** Shows that a message was heard, if the rate limit has room for that now. Nothing waits on it. */
  acknowledge(place: Place, message: string): void {
    const { adapter, pacer } = this;
    if (!adapter.acknowledge) return;
    pacer
      .call({ operation: "acknowledge", target: place, rank: "optional" }, 1000, async () =>
        adapter.acknowledge?.(place, message),
      )
      .catch(() => {});
  }

  history(target: Target, rank: Rank, timeoutMs: number, since?: number): Promise<ChatMessage[]> {
    return this.pacer.call({ operation: "history", target, rank }, timeoutMs, () =>
      this.adapter.history(target, since),
    );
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
    const problem = await openThread(this.adapter, this.pacer, place, "Threadhand", () => Date.now() > deadline);
    if (problem && mayMove) return postTo(channelOf(place));
    return postTo(place).catch((error) => {
      if (!mayMove || !isThreadless(error)) throw error;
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
