import { KeyedMutex } from "../base/async.ts";
import { dayOf } from "../base/calendar.ts";
import { Log } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { type DaySpend, SplitLog } from "./day-spend.ts";
import { type Change, formatOf, LedgerEntry, type OpenReservation, type Row, type TopUp } from "./entries.ts";
import { SEGMENT, SNAPSHOT_EVERY, type Snapshot, segmentsIn, snapshotsIn } from "./snapshots.ts";
import { addToThreads, type ThreadColumns } from "./threads.ts";
import { Totals } from "./totals.ts";
import { type Decide, decideTogether, type Write } from "./writes.ts";

/** One day's log for the whole bot, and its fold. Snapshots only save time: the log alone is the truth. */
export class Day implements DaySpend {
  readonly totals = new Totals();
  readonly reservations = new Map<string, OpenReservation>();
  readonly topUps = new Map<string, TopUp>();
  readonly #log: Log<LedgerEntry>;
  readonly #snapshots;
  readonly #segments;
  readonly #mutex = new KeyedMutex();
  /** In the order in which they get the mutex. */
  readonly #waiting: Write[] = [];
  /** Spend by thread in the current segment. */
  #threads: ThreadColumns[] = [];
  #slot = 0;
  #time = 0;
  #readAt: number | undefined;
  /** When its first call began. */
  #firstAt: number | undefined;
  #split: SplitLog | undefined;

  constructor(
    store: Store,
    readonly date: string,
    readonly timezone: string,
    private readonly yesterday: () => Day,
  ) {
    this.#log = new Log(store, `ledger:${date}`, LedgerEntry, formatOf);
    this.#snapshots = snapshotsIn(store);
    this.#segments = segmentsIn(store, date);
  }

  /** Takes in what other processes have written, unless that was done within `maxAgeMs`. */
  async refresh(maxAgeMs = 0): Promise<void> {
    if (this.#readAt !== undefined && performance.now() - this.#readAt < maxAgeMs) return;
    await this.#mutex.run(() => this.#catchUp());
  }

  /** Appends what `decide` makes of the current state. If another writer gets in first, it decides again. */
  write<T>(decide: Decide<T>): Promise<T> {
    const write: Write<T> = { decide };
    this.#waiting.push(write);
    return this.#mutex.run(async () => {
      try {
        while (!write.done) await this.#writeWaiting();
        return write.done.result;
      } finally {
        this.#waiting.shift();
      }
    });
  }

  async #writeWaiting(): Promise<void> {
    await this.#catchUp();
    // An append ends where a snapshot is due.
    const decided = await decideTogether(this.#waiting.slice(0, SNAPSHOT_EVERY - (this.#slot % SNAPSHOT_EVERY)));
    const changes = [...decided.values()].flatMap(({ change }) => change ?? []);
    if (changes.length && !(await this.#append(changes))) return;
    for (const [write, decision] of decided) write.done = decision;
  }

  /** The row of a call that began at `at` and has been settled. */
  async settled(call: string, at: number): Promise<Row | undefined> {
    let from = 0;
    for (let to = this.#slot; from < to; ) {
      const middle = Math.floor((from + to) / 2);
      if (((await this.#log.get(middle))?.time ?? at) < at) from = middle + 1;
      else to = middle;
    }
    for await (const { change } of this.#log.read(from)) {
      if (change.type === "settle" && change.row.call === call) return change.row;
    }
    return undefined;
  }

  /** Its calls by the days of the configured zone. That is one day, unless the log was written under another zone. */
  byDay(): DaySpend[] {
    return this.#split ? [...this.#split.days.values()] : [this];
  }

  /** Each call once, read from the log itself. */
  async *rows(): AsyncIterable<Row> {
    const open = new Map<string, OpenReservation>();
    for await (const { change } of this.#log.read()) {
      if (change.type === "reserve") open.set(change.hold.row.call, change.hold);
      if (change.type === "release") open.delete(change.call);
      if (change.type !== "settle") continue;
      open.delete(change.row.call);
      yield change.row;
    }
    for (const { row, lapses } of open.values()) if (lapses <= Date.now()) yield row;
  }

  async threads(): Promise<ThreadColumns[]> {
    const current = structuredClone(this.#threads);
    const segments = Array.from({ length: Math.floor(this.#slot / SEGMENT) }, async (_, segment) => {
      const stored = await this.#segments.get(String(segment));
      return stored?.threads ?? addToThreads([], await this.#rowsIn(segment));
    });
    return [...(await Promise.all(segments)), current].flat();
  }

  async #rowsIn(segment: number): Promise<Row[]> {
    const entries = await Promise.all(Array.from({ length: SEGMENT }, (_, i) => this.#log.get(segment * SEGMENT + i)));
    return entries.flatMap((entry) => (entry?.change.type === "settle" ? entry.change.row : []));
  }

  async #catchUp(): Promise<void> {
    const began = performance.now();
    const snapshot = this.#readAt === undefined && this.#slot === 0 && (await this.#snapshots.get(this.date));
    if (snapshot) {
      this.#slot = snapshot.slot;
      this.#time = snapshot.time;
      this.#threads = snapshot.threads;
      for (const account of snapshot.accounts) this.totals.merge(account);
      for (const open of snapshot.holds) this.reservations.set(open.row.call, open);
      for (const topUp of snapshot.grants) this.topUps.set(topUp.request, topUp);
    }
    for await (const entry of this.#log.read(this.#slot)) this.#apply(entry);
    if (!this.#split && (await this.#spansOtherDays())) this.#split = await this.#replayByDay();
    this.#readAt = began;
  }

  /** Calls are entered in the order of time, so it is enough to look at the first and the latest. */
  async #spansOtherDays(): Promise<boolean> {
    if (!this.#time) return false;
    for (let slot = 0; !this.#firstAt && slot < this.#slot; slot++) this.#firstAt = (await this.#log.get(slot))?.time;
    return [this.#firstAt, this.#time].some((time) => time && dayOf(time, this.timezone) !== this.date);
  }

  async #replayByDay(): Promise<SplitLog> {
    const split = new SplitLog(this.timezone);
    let slot = 0;
    for await (const { change } of this.#log.read()) {
      if (slot++ === this.#slot) break;
      split.apply(change);
    }
    return split;
  }

  async #append(changes: Change[]): Promise<boolean> {
    const isFirst = this.#slot === 0;
    if (isFirst) await this.#snapshots.create(this.date, this.#snapshot());
    let time = this.#time;
    const entries = changes.map((change) => {
      time = Math.max(time, change.type === "reserve" ? change.hold.row.at : 0);
      return { time, change };
    });
    if (!(await this.#log.appendAll(this.#slot, entries))) return false;
    const threads = this.#threads;
    for (const entry of entries) this.#apply(entry);
    // The entries are in, so a fault here must not fail them; readers replay what has no snapshot.
    await Promise.allSettled([
      isFirst && this.yesterday().#saveFinalSnapshot(),
      this.#slot % SEGMENT === 0 && this.#segments.set(String(this.#slot / SEGMENT - 1), { threads }),
      this.#slot % SNAPSHOT_EVERY === 0 && this.#snapshots.set(this.date, this.#snapshot()),
    ]);
    return true;
  }

  /** Called when the next day begins, so that readers of this one have nothing to replay. */
  #saveFinalSnapshot(): Promise<void> {
    return this.#mutex.run(async () => {
      await this.#catchUp();
      if (this.#slot > 0) await this.#snapshots.set(this.date, this.#snapshot());
    });
  }

  #apply({ time, change }: LedgerEntry): void {
    if (change.type === "reserve") this.reservations.set(change.hold.row.call, change.hold);
    if (change.type === "release") this.reservations.delete(change.call);
    if (change.type === "grant") this.topUps.set(change.grant.request, change.grant);
    if (change.type === "settle") {
      this.reservations.delete(change.row.call);
      this.totals.add(change.row);
      addToThreads(this.#threads, [change.row]);
    }
    this.#split?.apply(change);
    this.#time = time;
    if (++this.#slot % SEGMENT === 0) this.#threads = [];
  }

  #snapshot(): Snapshot {
    return {
      slot: this.#slot,
      time: this.#time,
      accounts: this.totals.stored(),
      holds: [...this.reservations.values()],
      grants: [...this.topUps.values()],
      threads: this.#threads,
    };
  }
}
