import type { Logger } from "pino";
import { KeyedMutex, pause, Wakeup } from "../../base/async.ts";
import type { Queue, WakeHandler } from "../scheduler.ts";
import { dueTime, retryMs } from "../timing.ts";
import { parsePending, timerKey, timerPrefix, type WakeStore, wakePrefix } from "./pending.ts";

/** Timers stand still while a machine sleeps, so a long wait looks at the clock (not the store) this often. */
const LONGEST_SLEEP_MS = 3_600_000;
/** The embedded store is synchronous, so a backlog of timers lets other work in after this many. */
const TIMERS_AT_ONCE = 32;

/** A key that is being woken or handled. An idle key has none. */
class Slot {
  /** Calls of `wake` under way. Their mark must stay in the store. */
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
  readonly #slots = new Map<string, Slot>();
  readonly #markWrites = new KeyedMutex();
  readonly #alarm = new Wakeup();
  #nextTimer = 0;
  #handler: WakeHandler | undefined;
  #clock: Promise<void> | undefined;
  #closed = false;

  constructor(
    private readonly name: string,
    private readonly store: WakeStore,
    private readonly log: Logger,
  ) {}

  async wake(key: string, change?: () => Promise<void>): Promise<void> {
    const slot = this.#slot(key);
    slot.waking++;
    try {
      await this.#markWrites.run(async () => {
        this.#assertOpen();
        if (!slot.marked) await this.store.set(wakePrefix(this.name) + key, true);
        slot.marked = true;
      }, key);
      this.#assertOpen();
      await change?.();
    } finally {
      // A write that failed may still have landed, and a spare wake is harmless.
      slot.waking--;
      this.#start(key, slot);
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
    await new Promise<void>((tried) => {
      this.#clock = this.#keepTime(tried);
    });
  }

  async drain(): Promise<void> {
    this.#stop();
    await Promise.all([this.#clock, ...Array.from(this.#slots.values(), (slot) => slot.running)]);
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
    for (const slot of this.#slots.values()) slot.lost.abort();
  }

  #stop(): void {
    this.#handler = undefined;
    this.#alarm.notify();
    for (const slot of this.#slots.values()) slot.wakeup.notify();
  }

  #assertOpen(): void {
    if (this.#closed) throw new Error("The scheduler is closed.");
  }

  #slot(key: string): Slot {
    const slot = this.#slots.get(key) ?? new Slot();
    this.#slots.set(key, slot);
    return slot;
  }

  #start(key: string, slot: Slot): void {
    slot.due = true;
    // A new wake does not wait out the backoff of an old one.
    if (slot.running) slot.wakeup.notify();
    else slot.running = Promise.resolve().then(() => this.#run(key, slot));
  }

  async #run(key: string, slot: Slot): Promise<void> {
    for (let failures = 0; slot.due && this.#handler; ) {
      slot.due = false;
      try {
        await this.#handler(key, slot.lost.signal);
        await this.#markWrites.run(() => this.#unmark(key, slot), key);
        failures = 0;
      } catch (err) {
        slot.due = true;
        if (!this.#handler) break;
        this.log.warn({ err, queue: this.name, key, failures: ++failures }, "A wake failed and will be tried again");
        await slot.wakeup.wait(retryMs(failures));
      }
    }
    slot.running = undefined;
    if (slot.waking === 0) this.#slots.delete(key);
  }

  async #unmark(key: string, slot: Slot): Promise<void> {
    if (slot.due || slot.waking > 0 || this.#closed) return;
    slot.marked = false;
    await this.store.delete(wakePrefix(this.name) + key);
  }

  /** Picks up the wakes left from before, then sleeps from one timer to the next. */
  async #keepTime(tried: () => void): Promise<void> {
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
        if (!recovered) await this.#recover().finally(tried);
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
      this.#start(key, this.#slot(key));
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
