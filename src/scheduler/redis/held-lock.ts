import type { Permit } from "../../base/limiter.ts";
import { RENEW_MS } from "./lease.ts";
import { LAST_HOLDER } from "./limiter-scripts.ts";

/** Each call gives one of `LAST_HOLDER`, and rejects in an outage. */
interface LockCalls {
  renew(): Promise<number>;
  release(): Promise<number>;
}

/**
 * The holder's side of a lock. Its work goes on whatever happens, so it never gives the lock up by itself: each renewal
 * that gets through takes it back, and learns whether another had it meanwhile.
 */
export class HeldLock implements Permit {
  readonly #lost = new AbortController();
  readonly lost: AbortSignal = this.#lost.signal;
  readonly #timer = setInterval(() => void (this.#released ? this.#giveBack() : this.#renew()), RENEW_MS);
  /** By the wall clock, which also runs while the machine is suspended. */
  #confirmedAt = Date.now();
  #released: Promise<void> | undefined;

  constructor(
    private readonly calls: LockCalls,
    private readonly graceMs: number,
    readonly tookOver: boolean,
    private readonly onEnd: () => void,
  ) {}

  release(): Promise<void> {
    this.#released ??= this.#giveBack().then((last) => this.#abortIfLost(last));
    return this.#released;
  }

  /** For a scheduler that closes. Nothing renews the lock from now on. */
  lose(): void {
    if (!this.#released) this.#lost.abort();
    this.#end();
  }

  async #renew(): Promise<void> {
    const sentAt = Date.now();
    const last = await this.calls.renew().catch(() => undefined);
    if (last === undefined) return;
    this.#abortIfLost(last);
    this.#confirmedAt = sentAt;
  }

  /** The timer repeats this until it gets through. Otherwise an outage would leave the lock looking abandoned. */
  async #giveBack(): Promise<number> {
    const last = await this.calls.release().catch(() => undefined);
    if (last !== undefined) this.#end();
    return last ?? LAST_HOLDER.unknown;
  }

  #abortIfLost(last: number): void {
    const lapsed = Date.now() - this.#confirmedAt >= this.graceMs;
    if (last === LAST_HOLDER.other || (last === LAST_HOLDER.unknown && lapsed)) this.#lost.abort();
  }

  #end(): void {
    clearInterval(this.#timer);
    this.onEnd();
  }
}
