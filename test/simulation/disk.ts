import type { Store } from "../../src/store/store.ts";
import type { Clock, Life } from "./clock.ts";

export interface Crash {
  /** How many writes go well first. */
  skip: number;
  /** Whether the fatal write is on the disk. */
  landed: boolean;
  downMs: number;
}

export interface Outage {
  skip: number;
  times: number;
  /** Whether a write that fails is on the disk all the same. */
  landed: boolean;
  reads: boolean;
}

/** What outlives every process. A call takes effect at once; its answer may be slow, wrong or never come. */
export class Disk {
  readonly data = new Map<string, string>();
  crashes: Crash[] = [];
  outages: Outage[] = [];
  calls = 0;
  writes = 0;
  faults = 0;

  constructor(
    private readonly clock: Clock,
    private readonly slow: boolean,
    private readonly die: (downMs: number) => void,
  ) {}

  /** Every message that a screen has ever had on record, as the record's key and the message's. */
  readonly attempted = new Set<string>();

  /** The ids of those that it knew to have landed. */
  readonly landed = new Set<string | undefined>();

  put(key: string, value: unknown): void {
    this.data.set(key, JSON.stringify(value));
    for (const [message, { id }] of Object.entries((value as { marks?: object }).marks ?? {})) {
      this.attempted.add(`${key} ${message}`);
      this.landed.add(id);
    }
  }

  /** Without a life it is the checker's, and never fails or waits. */
  open(life?: Life): Store {
    const { data } = this;
    const call = async <T>(writes: boolean, act: () => T) => (life ? this.#call(life, writes, act) : act());
    const get = (key: string) => (data.has(key) ? JSON.parse(data.get(key) as string) : undefined);
    const create = (key: string, value: unknown) => {
      if (data.has(key)) return false;
      this.put(key, value);
      return true;
    };
    return {
      get: (key) => call(false, () => get(key)),
      getMany: (keys) => call(false, () => keys.map(get)),
      set: (key, value) => call(true, () => this.put(key, value)),
      create: (key, value) => call(true, () => create(key, value)),
      createAll: (entries) =>
        call(
          true,
          () => !entries.some(([key]) => data.has(key)) && entries.every(([key, value]) => create(key, value)),
        ),
      delete: (...keys) => call(true, () => void keys.map((key) => data.delete(key))),
      async *keys(prefix) {
        yield* await call(false, () => [...data.keys()].filter((key) => key.startsWith(prefix)).sort());
      },
      close: async () => {},
    };
  }

  async #call<T>(life: Life, writes: boolean, act: () => T): Promise<T> {
    if (life.dead) await life.wait();
    this.calls++;
    if (writes) this.writes++;
    const [crash] = this.crashes;
    if (writes && crash && crash.skip-- === 0) {
      this.crashes.shift();
      if (crash.landed) act();
      this.die(crash.downMs);
      await life.wait();
    }
    const [outage] = this.outages;
    const failing = outage && (writes || outage.reads) && outage.skip-- <= 0;
    if (failing && --outage.times === 0) this.outages.shift();
    if (failing) this.faults++;
    const result = failing && !outage.landed ? undefined : act();
    await life.wait(this.slow && this.clock.random(4) === 0 ? 1 + this.clock.random(30) : 0);
    if (failing) throw new Error("disk I/O error");
    return result as T;
  }
}
