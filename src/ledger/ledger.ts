import type { Meter } from "../agent/meter.ts";
import { addDays, datesAround, dayOf } from "../base/calendar.ts";
import type { Place } from "../base/place.ts";
import type { Bus } from "../scheduler/scheduler.ts";
import { type Header, headerAt } from "../store/directory.ts";
import type { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { Day } from "./day.ts";
import type { DaySpend } from "./day-spend.ts";
import { ThreadMeter } from "./meter.ts";
import type { BotBudget, Budget } from "./settings.ts";
import { snapshotsIn } from "./snapshots.ts";
import { type RunQueue, Waiting } from "./waiting.ts";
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
  readonly #days = new Map<string, Day>();
  readonly #warned: Records<{ at: number }>;

  constructor(
    private readonly store: Store,
    readonly options: LedgerOptions,
  ) {
    this.#warned = warningsIn(store);
  }

  meter(place: { channel: string; thread: string }, budget: Budget): Meter {
    const { timezone, botBudget, bus, runs } = this.options;
    return new ThreadMeter(place, budget, {
      botBudget,
      bus,
      waiting: runs && new Waiting(this.store, runs),
      dateOf: (time) => dayOf(time, timezone),
      day: (date) => this.day(date),
      readAround: (dates) => this.readAround(dates),
      isFirstWarning: (scope) => this.#warned.create(scope, { at: Date.now() }),
    });
  }

  /** As last read; `refresh` brings it up to date. */
  day(date: string): Day {
    const day =
      this.#days.get(date) ?? new Day(this.store, date, this.options.timezone, () => this.day(addDays(date, -1)));
    this.#days.delete(date);
    this.#days.set(date, day);
    const [leastUsed = date] = this.#days.keys();
    if (this.#days.size > DAYS_IN_MEMORY) this.#days.delete(leastUsed);
    return day;
  }

  /** The days, up to date. */
  async read(dates: string[]): Promise<Day[]> {
    const days = dates.map((date) => this.day(date));
    await Promise.all(days.map((day) => day.refresh()));
    return days;
  }

  /** Every log that can hold a call of these days, up to date. A log is named by its day in the zone of its time. */
  readAround(dates: string[]): Promise<Day[]> {
    return this.read(datesAround(dates));
  }

  /** The calls that began on these days. */
  async spendOn(dates: string[]): Promise<DaySpend[]> {
    return (await this.readAround(dates)).flatMap((log) => log.byDay()).filter(({ date }) => dates.includes(date));
  }

  /** Titles are people's words, so the ledger keeps none: undefined once retention has removed the thread. */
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
