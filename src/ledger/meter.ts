import type { Usage } from "../agent/messages.ts";
import {
  type Charge,
  isUnused,
  type Meter,
  type MeteredCall,
  type Reservation,
  type Shortfall,
} from "../agent/meter.ts";
import { Wakeup } from "../base/async.ts";
import { addDays, datesAround, dayOf, daysIn, monthOf } from "../base/calendar.ts";
import { type Nano, toNano } from "../base/money.ts";
import type { Place } from "../base/place.ts";
import type { Bus } from "../scheduler/scheduler.ts";
import type { Records } from "../store/log.ts";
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
import { LEDGER_TOPIC, type Row } from "./entries.ts";
import type { Ledger } from "./ledger.ts";
import { chargeOf, rowOf } from "./rows.ts";
import type { BotBudget, Budget } from "./settings.ts";
import type { ThreadTopUps } from "./top-ups.ts";
import { runScope } from "./warnings.ts";

/** How long an open reservation counts at its worst case. After that it counts as spent, at its estimate. */
export const RESERVATION_MS = 15 * 60_000;
const LOOK_AGAIN_MS = 1000;
/** How stale a finished day may be. Only a top-up or a very late settlement still changes one. */
const QUIET_DAY_MS = 10_000;

type Verdict = "reserved" | "wait" | Shortfall;

interface ThreadMeterDeps {
  place: Place;
  budget: Budget;
  botBudget?: BotBudget;
  timezone: string;
  ledger: Pick<Ledger, "day" | "readAround">;
  bus?: Bus;
  topUps: ThreadTopUps;
  warnings: Records<{ at: number }>;
}

/** Reserves and settles one thread's model calls in the ledger. */
export class ThreadMeter implements Meter {
  /** By run. The session learns of a charge a moment after the ledger does, and a parallel call must count it by then. */
  readonly #runSpent = new Map<string, Nano>();
  readonly #warned = new Set<string>();

  constructor(private readonly deps: ThreadMeterDeps) {}

  async reserve(call: MeteredCall, signal: AbortSignal): Promise<Reservation | { shortfall: Shortfall } | undefined> {
    const day = this.deps.ledger.day(dayOf(call.at, this.deps.timezone));
    const wakeup = new Wakeup();
    let listening = false;
    let unsubscribe: (() => void) | undefined;
    signal.addEventListener("abort", wakeup.notify);
    try {
      while (!signal.aborted) {
        let verdict = await this.#tryReserve(call, day, QUIET_DAY_MS);
        // Before refusing, read afresh: another process may have topped up the cap.
        if (typeof verdict === "object") verdict = await this.#tryReserve(call, day, 0);
        if (typeof verdict === "object") return { shortfall: verdict };
        if (verdict === "reserved") {
          return {
            settle: (usage, estimated) => this.#settle(call, day, rowOf(this.deps.place, call, usage, estimated)),
            release: () => this.#release(call, day),
          };
        }
        if (listening) await wakeup.wait(LOOK_AGAIN_MS);
        else unsubscribe = await this.deps.bus?.subscribe(LEDGER_TOPIC, wakeup.notify);
        listening = true;
      }
      return undefined;
    } finally {
      signal.removeEventListener("abort", wakeup.notify);
      unsubscribe?.();
      // Other threads are woken only now, so that the one that got the top-up reserves first. The next call retries this.
      await this.deps.topUps.wakeWaiting().catch(() => {});
    }
  }

  /** Enters what was used without a reservation, such as the last moment of a voice call that has reached a cap. */
  enter(call: MeteredCall, usage: Usage, estimated: boolean): ReturnType<Reservation["settle"]> {
    const { ledger, timezone, place } = this.deps;
    return this.#settle(call, ledger.day(dayOf(call.at, timezone)), rowOf(place, call, usage, estimated));
  }

  /** That money is gone whether or not it fits, so it is stored as a reservation that has lapsed, which counts as spent. */
  async countSoFar(call: MeteredCall): Promise<string | undefined> {
    const { ledger, timezone, place, budget, botBudget } = this.deps;
    const day = ledger.day(dayOf(call.at, timezone));
    const row = rowOf(place, call, call.likely, true);
    const hold = { row, worst: row.cost ?? 0, lapses: row.at };
    await day.write(() => ({ change: isUnused(row.usage) ? undefined : { type: "reserve", hold }, result: undefined }));
    this.#announce();
    const caps = capsOn(row, day.date, budget, botBudget);
    const days = await this.#daysUnder(caps, day, QUIET_DAY_MS);
    const usages = [...caps.map((cap) => usageOfCap(cap, days)), ...this.#runCapUsage(call, days)];
    return usages.find(({ cap, spent }) => spent >= cap)?.label;
  }

  async recover(call: string, at: number): Promise<Charge | undefined> {
    const date = dayOf(at, this.deps.timezone);
    // The process that died may have had another `timezone`, and so another log.
    for (const log of await this.deps.ledger.readAround([date])) {
      const charge = log.byDay().some((day) => day.date === date) && (await this.#recoverIn(log, call, at));
      if (charge) return charge;
    }
    return undefined;
  }

  async #recoverIn(day: Day, call: string, at: number): Promise<Charge | undefined> {
    const entered = await day.write(() => {
      const row = day.reservations.get(call)?.row;
      return { change: row && { type: "settle", row }, result: row };
    });
    this.#announce();
    const row = entered ?? (await day.settled(call, at));
    return row && chargeOf(row);
  }

  topUp(request: string, shortfall: Shortfall, by: string[]): Promise<void> {
    return this.deps.topUps.add(request, shortfall, by);
  }

  async watch(session: string, shortfall: Shortfall): Promise<boolean> {
    if (this.#configured(shortfall) > shortfall.cap - (shortfall.granted ?? 0)) return true;
    return shortfall.scope !== "run" && this.deps.topUps.watch(session, shortfall);
  }

  /** What the config now allows under this cap, without top-ups. */
  #configured({ scope, label }: Shortfall): Nano {
    const { place, budget, botBudget } = this.deps;
    if (scope === "run") return budget.perRun === undefined ? Number.POSITIVE_INFINITY : toNano(budget.perRun);
    const caps = capsOn({ channel: place.channel, user: "", simulated: false }, "", budget, botBudget);
    return caps.find((cap) => cap.label === label)?.amount ?? Number.POSITIVE_INFINITY;
  }

  async #tryReserve(call: MeteredCall, day: Day, maxAgeMs: number): Promise<Verdict> {
    const row = rowOf(this.deps.place, call, call.likely, true);
    const worst = rowOf(this.deps.place, call, call.worst, true).cost ?? 0;
    const caps = capsOn(row, day.date, this.deps.budget, this.deps.botBudget);
    const days = await this.#daysUnder(caps, day, maxAgeMs);
    return day.write<Verdict>((ahead) => {
      if (day.reservations.has(call.call)) return { result: "reserved" };
      const usages = [...caps.map((cap) => usageOfCap(cap, days)), ...this.#runCapUsage(call, days)];
      const short = usages.find(({ cap, spent }) => spent + worst > cap);
      if (short) return { result: shortfallOf(short, worst, call.at) };
      if (usages.some(({ cap, spent, reserved }) => spent + reserved + ahead + worst > cap)) return { result: "wait" };
      return {
        change: { type: "reserve", hold: { row, worst, lapses: Date.now() + RESERVATION_MS } },
        result: "reserved",
      };
    });
  }

  /** The logs that count toward these caps. `day` is not refreshed here, since `Day.write` does that. */
  async #daysUnder(caps: Cap[], day: Day, maxAgeMs: number): Promise<Day[]> {
    if (!caps.length) return [day];
    const monthly = caps.some(({ period }) => period !== day.date);
    const live = monthly ? [addDays(day.date, -1), dayOf(Date.now(), this.deps.timezone)] : [];
    const dates = datesAround(monthly ? daysIn(monthOf(day.date)) : [day.date]);
    const others = dates.flatMap((date) => (date === day.date ? [] : this.deps.ledger.day(date)));
    await Promise.all(others.map((other) => other.refresh(live.includes(other.date) ? 0 : maxAgeMs)));
    return [day, ...others];
  }

  #runCapUsage(call: MeteredCall, days: Day[]): CapUsage[] {
    if (this.deps.budget.perRun === undefined) return [];
    const { reserved, lapsed } = underWay(days, (row) => row.run === call.run && row.thread === this.deps.place.thread);
    const toppedUp = call.runGranted;
    const cap = toNano(this.deps.budget.perRun) + toppedUp;
    return [{ scope: "run", label: "this run's budget", cap, toppedUp, spent: this.#spentIn(call) + lapsed, reserved }];
  }

  #spentIn(call: MeteredCall): Nano {
    return Math.max(call.runSpent(), this.#runSpent.get(call.run) ?? 0);
  }

  async #settle(call: MeteredCall, day: Day, row: Row): Promise<{ charge: Charge; warnings: string[] }> {
    let counted = false;
    const entered = await day.write(async () => {
      const earlier = day.reservations.has(call.call) ? undefined : await day.settled(call.call, call.at);
      if (earlier) return { result: earlier };
      if (!counted && this.deps.budget.perRun !== undefined)
        this.#runSpent.set(call.run, this.#spentIn(call) + (row.cost ?? 0));
      counted = true;
      return { change: { type: "settle", row }, result: row };
    });
    this.#announce();
    // The call is entered, so a fault in the warnings must not fail it. A missed warning comes with the next call.
    return { charge: chargeOf(entered), warnings: await this.#warnings(call, entered, day).catch(() => []) };
  }

  async #warnings(call: MeteredCall, row: Row, day: Day): Promise<string[]> {
    const caps = capsOn(row, day.date, this.deps.budget, this.deps.botBudget);
    const days = await this.#daysUnder(caps, day, QUIET_DAY_MS);
    const ofRun = this.#runCapUsage(call, days).map((run) => ({ ...run, scope: runScope(row.thread, row.run) }));
    const warnings: string[] = [];
    for (const usage of [...caps.map((cap) => usageOfCap(cap, days)), ...ofRun]) {
      if (!isNearlySpent(usage) || this.#warned.has(usage.scope)) continue;
      if (await this.deps.warnings.create(usage.scope, { at: Date.now() })) warnings.push(warningOf(usage));
      this.#warned.add(usage.scope);
    }
    return warnings;
  }

  async #release({ call }: MeteredCall, day: Day): Promise<void> {
    await day.write(() => ({
      change: day.reservations.has(call) ? { type: "release", call } : undefined,
      result: undefined,
    }));
    this.#announce();
  }

  #announce(): void {
    this.deps.bus?.publish(LEDGER_TOPIC, {});
  }
}
