import { addDays, datesAround } from "../base/calendar.ts";
import { LruMap } from "../base/lru-map.ts";
import type { Place } from "../base/place.ts";
import type { Bus } from "../scheduler/scheduler.ts";
import { type Header, headerAt } from "../store/directory.ts";
import type { Store } from "../store/store.ts";
import { Day } from "./day.ts";
import type { DaySpend } from "./day-spend.ts";
import { ThreadMeter } from "./meter.ts";
import type { BotBudget, Budget } from "./settings.ts";
import { snapshotsIn } from "./snapshots.ts";
import { ThreadTopUps } from "./top-ups.ts";
import { type RunQueue, WaitingSessions } from "./waiting.ts";
import { warningsIn } from "./warnings.ts";

const DAYS_IN_MEMORY = 100;

export interface LedgerOptions {
  timezone: string;
  botBudget?: BotBudget;
  /** Wakes calls that wait on others' reservations. Without it they look again every second. */
  bus?: Bus;
  /** Wakes the sessions that are parked at a cap when it is raised. */
  runs?: RunQueue;
}

/** What every model call cost: one log a day for the whole bot, so that one append reserves under all caps. */
export class Ledger {
  readonly #days = new LruMap<Day>(DAYS_IN_MEMORY);

  constructor(
    private readonly store: Store,
    readonly options: LedgerOptions,
  ) {}

  /** A budget that is given as a function may change while the meter is in use. */
  meter(place: Place, budget: Budget | (() => Budget)): ThreadMeter {
    const { options } = this;
    const { timezone, bus, runs } = options;
    const waiting = runs && new WaitingSessions(this.store, runs);
    const topUps = new ThreadTopUps({ thread: place.thread, ledger: this, bus, waiting });
    const warnings = warningsIn(this.store);
    return new ThreadMeter({
      place,
      get budget() {
        return typeof budget === "function" ? budget() : budget;
      },
      get botBudget() {
        return options.botBudget;
      },
      timezone,
      ledger: this,
      bus,
      topUps,
      warnings,
    });
  }

  /** As last read; `refresh` brings it up to date. */
  day(date: string): Day {
    const day =
      this.#days.get(date) ?? new Day(this.store, date, this.options.timezone, () => this.day(addDays(date, -1)));
    this.#days.set(date, day);
    return day;
  }

  /** The days, up to date. */
  async read(dates: string[]): Promise<Day[]> {
    const days = dates.map((date) => this.day(date));
    await Promise.all(days.map((day) => day.refresh()));
    return days;
  }

  /** Every log that can hold a call of these days, up to date. Logs written under another `timezone` overlap them. */
  readAround(dates: string[]): Promise<Day[]> {
    return this.read(datesAround(dates));
  }

  /** The calls that began on these days. */
  async spendOn(dates: string[]): Promise<DaySpend[]> {
    return (await this.readAround(dates)).flatMap((log) => log.byDay()).filter(({ date }) => dates.includes(date));
  }

  /** A title is something that a person wrote, so the ledger keeps none. Undefined once retention has removed the thread. */
  headerAt(place: Place): Promise<Header | undefined> {
    return headerAt(this.store, place);
  }

  /** Every day that has entries, oldest first. */
  async dates(): Promise<string[]> {
    const dates: string[] = [];
    for await (const date of snapshotsIn(this.store).ids()) dates.push(date);
    return dates.sort();
  }
}
