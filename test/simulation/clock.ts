import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { setImmediate as settle } from "node:timers/promises";

// Far more than any honest step needs. A loop that never waits reads the clock without end.
const MOST_READINGS = 200_000;

interface Timer {
  at: number;
  run(): void;
  everyMs?: number;
  /** Set by the bot, and so lost in a crash. */
  ofBot: boolean;
}

/**
 * Time and chance, both under the test's control. One timer fires at a time, and all that it sets off settles before
 * the next. Unlike a stock fake clock it can drop the timers of a process that has died.
 */
export class Clock {
  now = Date.UTC(2030, 0, 15, 12);
  fired = 0;
  #timers: Timer[] = [];
  #readings = 0;

  constructor(private seed: number) {}

  /** A whole number below `limit`. */
  random(limit: number): number {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.seed / 2 ** 32) * limit);
  }

  after(ms: number, run: () => void, more: Partial<Timer> = {}): Timer {
    const timer = { at: this.now + ms, run, ofBot: false, ...more };
    this.#add(timer);
    return timer;
  }

  async advance(ms: number): Promise<void> {
    const end = this.now + ms;
    await settle();
    while (this.#timers[0]?.at <= end) {
      const timer = this.#timers.shift() as Timer;
      this.now = timer.at;
      this.#readings = 0;
      this.fired++;
      if (timer.everyMs) this.#add(Object.assign(timer, { at: this.now + timer.everyMs }));
      timer.run();
      await settle();
    }
    this.now = end;
  }

  dropBotTimers(): void {
    this.#timers = this.#timers.filter(({ ofBot }) => !ofBot);
  }

  /** Takes the place of the real clock and of random ids while `work` runs. */
  async install<T>(work: () => Promise<T>): Promise<T> {
    const real = { setTimeout, setInterval, clearTimeout, clearInterval };
    const [dateNow, randomBytes] = [Date.now, crypto.randomBytes];
    const set = (repeats: boolean) => (run: () => void, wanted: number) => {
      const ms = Math.max(1, Math.trunc(wanted) || 0);
      const timer = this.after(ms, run, { ofBot: true, everyMs: repeats ? ms : undefined });
      return Object.assign(timer, { unref: () => timer });
    };
    const clear = (timer: Timer) => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
    Object.assign(globalThis, { setTimeout: set(false), setInterval: set(true) });
    Object.assign(globalThis, { clearTimeout: clear, clearInterval: clear });
    Date.now = performance.now = () => {
      if (++this.#readings > MOST_READINGS) throw new Error("A loop is spinning without waiting.");
      return this.now;
    };
    crypto.randomBytes = (size) => Buffer.from(Array.from({ length: size }, () => this.random(256)));
    syncBuiltinESMExports();
    try {
      return await work();
    } finally {
      Object.assign(globalThis, real);
      Date.now = dateNow;
      Reflect.deleteProperty(performance, "now");
      crypto.randomBytes = randomBytes;
      syncBuiltinESMExports();
    }
  }

  #add(timer: Timer): void {
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
  }
}

/** One process, from its start to its death. Nothing that a dead one asks for is ever done or answered. */
export class Life {
  dead = false;

  constructor(private readonly clock: Clock) {}

  /** Resolves after `ms`, or as soon as `signal` aborts, if the process is still alive by then. */
  wait(ms = 0, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const go = () => {
        signal?.removeEventListener("abort", go);
        if (!this.dead) resolve();
      };
      if (!ms || signal?.aborted) return go();
      signal?.addEventListener("abort", go);
      this.clock.after(ms, go);
    });
  }
}
