import type { Charge, Meter, MeteredCall, Reservation, Shortfall } from "../agent/meter.ts";
import { Wakeup } from "../base/async.ts";
import { addDays, datesAround, daysIn, monthOf } from "../base/calendar.ts";
import { type Nano, toNano } from "../base/money.ts";
import { type Books, TOPIC } from "./books.ts";
import {
  type Cap,
  type CapUsage,
  capsOn,
  isNearlySpent,
  shortfallOf,
  underWay,
  usageOfCap,
  warningOf,
} from "./caps.ts";
import type { Day } from "./day.ts";
import type { Row } from "./entries.ts";
import { chargeOf, rowOf } from "./rows.ts";
import type { Budget } from "./settings.ts";
import { ThreadTopUps } from "./top-ups.ts";
import { runScope } from "./warnings.ts";

/** How long a reservation holds its worst case. After that it counts as spent, at its estimate. */
export const HOLD_MS = 15 * 60_000;
const LOOK_AGAIN_MS = 1000;
/** How stale a finished day may be. Only a grant or a very late settlement still changes one. */
const QUIET_DAY_MS = 10_000;

type Verdict = "reserved" | "wait" | Shortfall;

export class ThreadMeter implements Meter {
  /** The session learns of a charge a moment after the ledger does; a parallel call must not slip in between. */
  readonly #runSpent = new Map<string, Nano>();
  readonly #warned = new Set<string>();
  readonly #grants: ThreadTopUps;

  constructor(
    private readonly place: { channel: string; thread: string },
    private readonly budget: Budget,
    private readonly books: Books,
  ) {
    this.#grants = new ThreadTopUps(place.thread, books);
  }

  async reserve(call: MeteredCall, signal: AbortSignal): Promise<Reservation | { shortfall: Shortfall } | undefined> {
    const day = this.books.day(this.books.dateOf(call.at));
    const wakeup = new Wakeup();
    let listening = false;
    let unsubscribe: (() => void) | undefined;
    signal.addEventListener("abort", wakeup.notify);
    try {
      while (!signal.aborted) {
        let verdict = await this.#tryReserve(call, day, QUIET_DAY_MS);
        // Nobody is refused on figures that another process's grant may have overtaken.
        if (typeof verdict === "object") verdict = await this.#tryReserve(call, day, 0);
        if (typeof verdict === "object") return { shortfall: verdict };
        if (verdict === "reserved") {
          return {
            settle: (usage, estimated) => this.#settle(call, day, rowOf(this.place, call, usage, estimated)),
            release: () => this.#release(call, day),
          };
        }
        if (listening) await wakeup.wait(LOOK_AGAIN_MS);
        else unsubscribe = await this.books.bus?.subscribe(TOPIC, wakeup.notify);
        listening = true;
      }
      return undefined;
    } finally {
      signal.removeEventListener("abort", wakeup.notify);
      unsubscribe?.();
      // The thread in which more was allowed reserves first. A failure is made good by its next call.
      await this.#grants.wakeWaiting().catch(() => {});
    }
  }

  async recover(call: string, at: number): Promise<Charge | undefined> {
    const date = this.books.dateOf(at);
    // The process that died may have had another `timezone`, and so another log.
    for (const log of await this.books.readAround([date])) {
      const charge = log.byDay().some((day) => day.date === date) && (await this.#recoverIn(log, call, at));
      if (charge) return charge;
    }
    return undefined;
  }

  async #recoverIn(day: Day, call: string, at: number): Promise<Charge | undefined> {
    const entered = await day.write(() => {
      const row = day.holds.get(call)?.row;
      return { change: row && { type: "settle", row }, result: row };
    });
    this.#announce();
    const row = entered ?? (await day.settled(call, at));
    return row && chargeOf(row);
  }

  topUp(request: string, shortfall: Shortfall, by: string[]): Promise<void> {
    return this.#grants.add(request, shortfall, by);
  }

  watch(session: string, shortfall: Shortfall): Promise<boolean> {
    return this.#grants.watch(session, shortfall);
  }

  async #tryReserve(call: MeteredCall, day: Day, maxAgeMs: number): Promise<Verdict> {
    const row = rowOf(this.place, call, call.likely, true);
    const worst = rowOf(this.place, call, call.worst, true).cost ?? 0;
    const caps = capsOn(row, day.date, this.budget, this.books.botBudget);
    const days = await this.#daysUnder(caps, day, maxAgeMs);
    return day.write<Verdict>(() => {
      if (day.holds.has(call.call)) return { result: "reserved" };
      const standings = [...caps.map((cap) => usageOfCap(cap, days)), ...this.#runStanding(call, days)];
      const short = standings.find(({ cap, spent }) => spent + worst > cap);
      if (short) return { result: shortfallOf(short, worst, call.at) };
      if (standings.some(({ cap, spent, held }) => spent + held + worst > cap)) return { result: "wait" };
      return { change: { type: "reserve", hold: { row, worst, lapses: Date.now() + HOLD_MS } }, result: "reserved" };
    });
  }

  /** The logs that these caps look at. `day` itself is read when it is written. */
  async #daysUnder(caps: Cap[], day: Day, maxAgeMs: number): Promise<Day[]> {
    if (!caps.length) return [day];
    const monthly = caps.some(({ period }) => period !== day.date);
    const live = monthly ? [addDays(day.date, -1), this.books.dateOf(Date.now())] : [];
    const dates = datesAround(monthly ? daysIn(monthOf(day.date)) : [day.date]);
    const others = dates.flatMap((date) => (date === day.date ? [] : this.books.day(date)));
    await Promise.all(others.map((other) => other.refresh(live.includes(other.date) ? 0 : maxAgeMs)));
    return [day, ...others];
  }

  #runStanding(call: MeteredCall, days: Day[]): CapUsage[] {
    if (this.budget.perRun === undefined) return [];
    const { held, lapsed } = underWay(days, (row) => row.run === call.run && row.thread === this.place.thread);
    const granted = call.runGranted;
    const cap = toNano(this.budget.perRun) + granted;
    return [{ scope: "run", label: "this run's budget", cap, granted, spent: this.#spentIn(call) + lapsed, held }];
  }

  #spentIn(call: MeteredCall): Nano {
    return Math.max(call.runSpent(), this.#runSpent.get(call.run) ?? 0);
  }

  async #settle(call: MeteredCall, day: Day, row: Row): Promise<{ charge: Charge; warnings: string[] }> {
    let counted = false;
    const entered = await day.write(async () => {
      const earlier = day.holds.has(call.call) ? undefined : await day.settled(call.call, call.at);
      if (earlier) return { result: earlier };
      if (!counted && this.budget.perRun !== undefined)
        this.#runSpent.set(call.run, this.#spentIn(call) + (row.cost ?? 0));
      counted = true;
      return { change: { type: "settle", row }, result: row };
    });
    this.#announce();
    // The call is entered, and a fault must not hide that. A warning that is missed comes with the next call.
    return { charge: chargeOf(entered), warnings: await this.#warnings(call, entered, day).catch(() => []) };
  }

  async #warnings(call: MeteredCall, row: Row, day: Day): Promise<string[]> {
    const caps = capsOn(row, day.date, this.budget, this.books.botBudget);
    const days = await this.#daysUnder(caps, day, QUIET_DAY_MS);
    const ofRun = this.#runStanding(call, days).map((run) => ({ ...run, scope: runScope(row.thread, row.run) }));
    const warnings: string[] = [];
    for (const standing of [...caps.map((cap) => usageOfCap(cap, days)), ...ofRun]) {
      if (!isNearlySpent(standing) || this.#warned.has(standing.scope)) continue;
      if (await this.books.isFirstWarning(standing.scope)) warnings.push(warningOf(standing));
      this.#warned.add(standing.scope);
    }
    return warnings;
  }

  async #release({ call }: MeteredCall, day: Day): Promise<void> {
    await day.write(() => ({ change: day.holds.has(call) ? { type: "release", call } : undefined, result: undefined }));
    this.#announce();
  }

  #announce(): void {
    this.books.bus?.publish(TOPIC, {});
  }
}
