import type { Logger } from "pino";
import { KeyedMutex, pause, Wakeup } from "../../base/async.ts";
import type { Queue, WakeHandler } from "../scheduler.ts";
import { dueTime, retryMs } from "../timing.ts";
import { parsePending, timerKey, timerPrefix, type WakeStore, wakePrefix } from "./pending.ts";

/** Timers stand still while a machine sleeps, so a long wait looks at the clock (not the store) this often. */
const LONGEST_SLEEP_MS = 3_600_000;
/** The embedded store is synchronous, so a backlog of timers lets other work in after this many. */
const TIMERS_AT_ONCE = 32;

/** A key that is being woken or handled. An idle key is only in the store, if at all. */
class ActiveKey {
  /** Calls of `wake` under way. While there are any, the key's mark (its `wake:` record) stays in the store. */
  waking = 0;
  /** The store is known to hold the mark. */
  marked = false;
  /** Woken since the last handler began. */
  due = false;
  running: Promise<void> | undefined;
  readonly wakeup = new Wakeup();
  readonly lost = new AbortController();
}

export class LocalQueue implements Queue {
  readonly #active = new Map<string, ActiveKey>();
  readonly #markWrites = new KeyedMutex();
  readonly #alarm = new Wakeup();
  #nextTimer = 0;
  #handler: WakeHandler | undefined;
  #timerLoop: Promise<void> | undefined;
  #closed = false;

  constructor(
    private readonly name: string,
    private readonly store: WakeStore,
    private readonly log: Logger,
  ) {}

  async wake(key: string, change?: () => Promise<void>): Promise<void> {
    const active = this.#activate(key);
    active.waking++;
    try {
      await this.#markWrites.run(async () => {
        this.#assertOpen();
        if (!active.marked) await this.store.set(wakePrefix(this.name) + key, true);
        active.marked = true;
      }, key);
      this.#assertOpen();
      await change?.();
    } finally {
      // A write that failed may still have landed, and a spare wake is harmless.
      active.waking--;
      this.#start(key, active);
    }
  }

  async wakeAt(key: string, time: number): Promise<void> {
    this.#assertOpen();
    const due = dueTime(time);
    try {
      await this.store.set(timerKey(this.name, key, due), true);
    } finally {
      if (due < this.#nextTimer) {
        this.#nextTimer = due;
        this.#alarm.notify();
      }
    }
  }

  async serve(handler: WakeHandler): Promise<void> {
    this.#assertOpen();
    if (this.#handler) throw new Error(`The queue ${this.name} is already served.`);
    this.#handler = handler;
    await new Promise<void>((onFirstRecovery) => {
      this.#timerLoop = this.#runTimers(onFirstRecovery);
    });
  }

  async drain(): Promise<void> {
    this.#stop();
    await Promise.all([this.#timerLoop, ...Array.from(this.#active.values(), (active) => active.running)]);
  }

  async depth(): Promise<number> {
    this.#assertOpen();
    let depth = 0;
    for await (const _ of this.store.keys(wakePrefix(this.name))) depth++;
    return depth;
  }

  close(): void {
    this.#closed = true;
    this.#stop();
    for (const active of this.#active.values()) active.lost.abort();
  }

  #stop(): void {
    this.#handler = undefined;
    this.#alarm.notify();
    for (const active of this.#active.values()) active.wakeup.notify();
  }

  #assertOpen(): void {
    if (this.#closed) throw new Error("The scheduler is closed.");
  }

  #activate(key: string): ActiveKey {
    const active = this.#active.get(key) ?? new ActiveKey();
    this.#active.set(key, active);
    return active;
  }

  #start(key: string, active: ActiveKey): void {
    active.due = true;
    // A new wake does not wait out the backoff of an old one.
    if (active.running) active.wakeup.notify();
    else active.running = Promise.resolve().then(() => this.#run(key, active));
  }

  async #run(key: string, active: ActiveKey): Promise<void> {
    for (let failures = 0; active.due && this.#handler; ) {
      active.due = false;
      try {
        await this.#handler(key, active.lost.signal);
        await this.#markWrites.run(() => this.#unmark(key, active), key);
        failures = 0;
      } catch (err) {
        active.due = true;
        if (!this.#handler) break;
        this.log.warn({ err, queue: this.name, key, failures: ++failures }, "A wake failed and will be tried again");
        await active.wakeup.wait(retryMs(failures));
      }
    }
    active.running = undefined;
    if (active.waking === 0) this.#active.delete(key);
  }

  async #unmark(key: string, active: ActiveKey): Promise<void> {
    if (active.due || active.waking > 0 || this.#closed) return;
    active.marked = false;
    await this.store.delete(wakePrefix(this.name) + key);
  }

  /** Picks up the wakes left from before, then sleeps from one timer to the next. */
  async #runTimers(onFirstRecovery: () => void): Promise<void> {
    let recovered = false;
    let failures = 0;
    this.#nextTimer = 0;
    while (this.#handler) {
      const wait = this.#nextTimer - Date.now();
      if (wait > 0) {
        await this.#alarm.wait(Number.isFinite(wait) ? Math.min(wait, LONGEST_SLEEP_MS) : undefined);
        continue;
      }
      try {
        if (!recovered) await this.#recover().finally(onFirstRecovery);
        recovered = true;
        await this.#fireTimers();
        failures = 0;
      } catch (err) {
        if (!this.#handler) return;
        this.log.warn({ err, queue: this.name }, "Pending wakes could not be read and will be tried again");
        this.#nextTimer = Math.min(Date.now() + retryMs(++failures), recovered ? this.#nextTimer : Infinity);
      }
    }
  }

  async #recover(): Promise<void> {
    const prefix = wakePrefix(this.name);
    for await (const stored of this.store.keys(prefix)) {
      if (!this.#handler) return;
      const key = stored.slice(prefix.length);
      this.#start(key, this.#activate(key));
    }
  }

  async #fireTimers(): Promise<void> {
    // Reset first, so that a timer which is set during the scan still counts.
    this.#nextTimer = Infinity;
    let fired = 0;
    for await (const stored of this.store.keys(timerPrefix(this.name))) {
      if (!this.#handler) return;
      const timer = parsePending(stored);
      if (timer?.time === undefined) continue;
      if (timer.time > Date.now()) {
        this.#nextTimer = Math.min(this.#nextTimer, timer.time);
        return;
      }
      await this.wake(timer.key, () => this.store.delete(stored));
      if (++fired % TIMERS_AT_ONCE === 0) await pause(0);
      if (!this.#handler) return;
    }
  }
}
