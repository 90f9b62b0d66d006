import type { Limit, Limiter, Permit } from "../../base/limiter.ts";

const MINUTE_MS = 60_000;

interface Waiter {
  limit: Limit;
  settle(permit: Permit | undefined): void;
}

class Gate {
  held = 0;
  pausedUntil = 0;
  /** When each permit of the last minute was granted, oldest first. */
  readonly grants: number[] = [];
  readonly line = new Set<Waiter>();
  timer: NodeJS.Timeout | undefined;

  /** How long until a permit can be granted. Infinity means: not before one is released. */
  waitMs({ concurrent = Infinity, perMinute }: Limit, now: number): number {
    if (this.held >= concurrent) return Infinity;
    const oldest = perMinute === undefined ? undefined : this.grants.at(-Math.ceil(perMinute));
    return Math.max(0, this.pausedUntil - now, oldest === undefined ? 0 : oldest + MINUTE_MS - now);
  }
}

/** First come, first served. A rate holds over any sixty seconds, so it has no edge at which twice as many pass. */
export class MemoryLimiter implements Limiter {
  readonly #gates = new Map<string, Gate>();
  #closed = false;

  /** The keys that are held, awaited, paused or still counting toward a rate. */
  get size(): number {
    return this.#gates.size;
  }

  async tryAcquire(key: string, limit: Limit): Promise<Permit | undefined> {
    const gate = this.#gate(key);
    const free = !this.#closed && gate.line.size === 0 && gate.waitMs(limit, Date.now()) === 0;
    const permit = free ? this.#grant(key, gate, limit) : undefined;
    this.#advance(key, gate);
    return permit;
  }

  acquire(key: string, limit: Limit, signal: AbortSignal): Promise<Permit | undefined> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(undefined);
      const gate = this.#gate(key);
      const leave = () => {
        waiter.settle(undefined);
        this.#advance(key, gate);
      };
      const waiter: Waiter = {
        limit,
        settle(permit) {
          gate.line.delete(waiter);
          signal.removeEventListener("abort", leave);
          resolve(permit);
        },
      };
      signal.addEventListener("abort", leave);
      gate.line.add(waiter);
      this.#advance(key, gate);
    });
  }

  async pause(key: string, ms: number): Promise<void> {
    const gate = this.#gate(key);
    gate.pausedUntil = Math.max(gate.pausedUntil, Date.now() + ms);
    this.#advance(key, gate);
  }

  /** Grants nothing more. Those in line go on waiting for their own signals. */
  close(): void {
    this.#closed = true;
    for (const gate of this.#gates.values()) clearTimeout(gate.timer);
  }

  #gate(key: string): Gate {
    const gate = this.#gates.get(key) ?? new Gate();
    this.#gates.set(key, gate);
    return gate;
  }

  #grant(key: string, gate: Gate, limit: Limit): Permit {
    if (limit.perMinute !== undefined) gate.grants.push(Date.now());
    // A rate has nothing to give back.
    let holding = limit.concurrent !== undefined;
    if (holding) gate.held++;
    return {
      lost: new AbortController().signal,
      release: async () => {
        if (!holding) return;
        holding = false;
        gate.held--;
        this.#advance(key, gate);
      },
    };
  }

  /** Serves the line as far as it can, then sets the one timer that the key needs, or forgets the key. */
  #advance(key: string, gate: Gate): void {
    clearTimeout(gate.timer);
    if (this.#closed) return;
    const now = Date.now();
    const again = (ms: number) => setTimeout(() => this.#advance(key, gate), Math.min(ms, MINUTE_MS));
    while ((gate.grants[0] ?? now) <= now - MINUTE_MS) gate.grants.shift();
    for (const waiter of gate.line) {
      const wait = gate.waitMs(waiter.limit, now);
      if (wait > 0) {
        if (wait < Infinity) gate.timer = again(wait);
        return;
      }
      waiter.settle(this.#grant(key, gate, waiter.limit));
    }
    if (gate.held > 0) return;
    const matters = Math.max(gate.pausedUntil, (gate.grants.at(-1) ?? -Infinity) + MINUTE_MS) - now;
    if (matters > 0) gate.timer = again(matters).unref();
    else this.#gates.delete(key);
  }
}
