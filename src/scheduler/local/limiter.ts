import type { Limit, Limiter, Permit } from "../../base/limiter.ts";

const MINUTE_MS = 60_000;

interface Waiter {
  limit: Limit;
  settle(permit: Permit | undefined): void;
}

class KeyState {
  held = 0;
  pausedUntil = 0;
  /** When each permit of the last minute was issued, oldest first. */
  readonly issuedAt: number[] = [];
  readonly line = new Set<Waiter>();
  timer: NodeJS.Timeout | undefined;

  /** How long until a permit can be issued. Infinity means: not before one is released. */
  waitMs({ concurrent = Infinity, perMinute }: Limit, now: number): number {
    if (this.held >= concurrent) return Infinity;
    const oldest = perMinute === undefined ? undefined : this.issuedAt.at(-Math.ceil(perMinute));
    return Math.max(0, this.pausedUntil - now, oldest === undefined ? 0 : oldest + MINUTE_MS - now);
  }
}

/** First come, first served. A rate holds over any sixty seconds, not over fixed minutes, which would let twice as many through. */
export class MemoryLimiter implements Limiter {
  readonly #states = new Map<string, KeyState>();
  #closed = false;

  /** The keys that are held, awaited, paused or still counting toward a rate. */
  get size(): number {
    return this.#states.size;
  }

  async tryAcquire(key: string, limit: Limit): Promise<Permit | undefined> {
    const state = this.#stateOf(key);
    const free = !this.#closed && state.line.size === 0 && state.waitMs(limit, Date.now()) === 0;
    const permit = free ? this.#issue(key, state, limit) : undefined;
    this.#advance(key, state);
    return permit;
  }

  acquire(key: string, limit: Limit, signal: AbortSignal): Promise<Permit | undefined> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(undefined);
      const state = this.#stateOf(key);
      const leave = () => {
        waiter.settle(undefined);
        this.#advance(key, state);
      };
      const waiter: Waiter = {
        limit,
        settle(permit) {
          state.line.delete(waiter);
          signal.removeEventListener("abort", leave);
          resolve(permit);
        },
      };
      signal.addEventListener("abort", leave);
      state.line.add(waiter);
      this.#advance(key, state);
    });
  }

  async pause(key: string, ms: number): Promise<void> {
    const state = this.#stateOf(key);
    state.pausedUntil = Math.max(state.pausedUntil, Date.now() + ms);
    this.#advance(key, state);
  }

  /** Issues no more permits. Those in line go on waiting for their own signals. */
  close(): void {
    this.#closed = true;
    for (const state of this.#states.values()) clearTimeout(state.timer);
  }

  #stateOf(key: string): KeyState {
    const state = this.#states.get(key) ?? new KeyState();
    this.#states.set(key, state);
    return state;
  }

  #issue(key: string, state: KeyState, limit: Limit): Permit {
    if (limit.perMinute !== undefined) state.issuedAt.push(Date.now());
    // A rate has nothing to give back.
    let holding = limit.concurrent !== undefined;
    if (holding) state.held++;
    return {
      lost: new AbortController().signal,
      release: async () => {
        if (!holding) return;
        holding = false;
        state.held--;
        this.#advance(key, state);
      },
    };
  }

  /** Serves the line as far as it can, then sets the one timer that the key needs, or forgets the key. */
  #advance(key: string, state: KeyState): void {
    clearTimeout(state.timer);
    if (this.#closed) return;
    const now = Date.now();
    const again = (ms: number) => setTimeout(() => this.#advance(key, state), Math.min(ms, MINUTE_MS));
    while ((state.issuedAt[0] ?? now) <= now - MINUTE_MS) state.issuedAt.shift();
    for (const waiter of state.line) {
      const wait = state.waitMs(waiter.limit, now);
      if (wait > 0) {
        if (wait < Infinity) state.timer = again(wait);
        return;
      }
      waiter.settle(this.#issue(key, state, waiter.limit));
    }
    if (state.held > 0) return;
    const keepMs = Math.max(state.pausedUntil, (state.issuedAt.at(-1) ?? -Infinity) + MINUTE_MS) - now;
    if (keepMs > 0) state.timer = again(keepMs).unref();
    else this.#states.delete(key);
  }
}
