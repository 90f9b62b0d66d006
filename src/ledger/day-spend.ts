import { dayOf } from "../base/calendar.ts";
import type { Change, OpenReservation, Row } from "./entries.ts";
import { addToThreads, type ThreadColumns } from "./threads.ts";
import { Totals } from "./totals.ts";

/** The calls of one log that began on one day of the configured zone. */
export interface DaySpend {
  readonly date: string;
  readonly totals: Totals;
  readonly reservations: ReadonlyMap<string, OpenReservation>;
  /** Settled spend by thread. An account, and a thread, may be in several of the tables. */
  threads(): Promise<ThreadColumns[]>;
}

/** The estimates for calls whose runners never came back. They count as spent until they are settled. */
export const lapsedIn = ({ reservations }: DaySpend): Row[] =>
  [...reservations.values()].filter(({ lapses }) => lapses <= Date.now()).map(({ row }) => row);

/** `addToThreads` searches its tables, so each set of them takes only this many rows. */
const ROWS_PER_SET = 500;

class DayOfLog implements DaySpend {
  readonly totals = new Totals();
  readonly reservations = new Map<string, OpenReservation>();
  readonly #tables: ThreadColumns[][] = [];
  #rows = 0;

  constructor(readonly date: string) {}

  add(row: Row): void {
    this.totals.add(row);
    const set = Math.floor(this.#rows++ / ROWS_PER_SET);
    this.#tables[set] = addToThreads(this.#tables[set] ?? [], [row]);
  }

  async threads(): Promise<ThreadColumns[]> {
    return this.#tables.flat();
  }
}

/** The fold of a log that was written under another `timezone`. It sorts the calls into the days of the present one. */
export class SplitLog {
  readonly days = new Map<string, DayOfLog>();

  constructor(private readonly timezone: string) {}

  apply(change: Change): void {
    if (change.type === "reserve") this.#partFor(change.hold.row).reservations.set(change.hold.row.call, change.hold);
    if (change.type === "release") for (const part of this.days.values()) part.reservations.delete(change.call);
    if (change.type !== "settle") return;
    const part = this.#partFor(change.row);
    part.reservations.delete(change.row.call);
    part.add(change.row);
  }

  #partFor({ at }: Row): DayOfLog {
    const date = dayOf(at, this.timezone);
    const part = this.days.get(date) ?? new DayOfLog(date);
    this.days.set(date, part);
    return part;
  }
}
