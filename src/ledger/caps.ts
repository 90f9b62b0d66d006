import type { Shortfall } from "../agent/meter.ts";
import { dayOf, monthOf } from "../base/calendar.ts";
import { formatDollars, type Nano, toNano } from "../base/money.ts";
import type { Day } from "./day.ts";
import type { DaySpend } from "./day-spend.ts";
import type { Row } from "./entries.ts";
import type { BotBudget, Budget } from "./settings.ts";
import { subjectsOf } from "./totals.ts";

const CENT = toNano(0.01);

export interface Cap {
  kind: "channel" | "person" | "bot";
  subject: string;
  /** A day or a month. */
  period: string;
  /** The subject and the period together. */
  scope: string;
  label: string;
  amount: Nano;
}

/** Where a cap stands. `cap` includes what approvers have `toppedUp`, and `reserved` is the worst case of calls under way. */
export interface CapUsage {
  scope: string;
  label: string;
  cap: Nano;
  toppedUp: Nano;
  spent: Nano;
  reserved: Nano;
}

export function capsOn(
  spender: Pick<Row, "channel" | "user" | "simulated">,
  date: string,
  budget: Budget,
  botBudget: BotBudget = {},
): Cap[] {
  const subjects = subjectsOf(spender);
  const owners = [
    ["channel", "this channel's", budget],
    ["person", "the requester's own", budget.perPerson ?? {}],
    ["bot", "the whole bot's", botBudget],
  ] as const;
  return owners.flatMap(([kind, owner, caps]) =>
    (["daily", "monthly"] as const).flatMap((span) => {
      const dollars = caps[span];
      if (dollars === undefined) return [];
      const [subject, period] = [subjects[kind], span === "daily" ? date : monthOf(date)];
      const label = `${owner} ${span} budget`;
      return { kind, subject, period, scope: `${subject} ${period}`, label, amount: toNano(dollars) };
    }),
  );
}

/** A period's top-ups all go into the log of its first day, so that one log can tell a repeated top-up. */
export function topUpDayOf(scope: string): string {
  const [, month, day = "-01"] = / (\d{4}-\d\d)(-\d\d)?$/.exec(scope) ?? [];
  if (!month) throw new Error(`"${scope}" is not a cap that the ledger keeps.`);
  return month + day;
}

/** What the open reservations that `counts` picks add to a cap. */
export function underWay(days: DaySpend[], counts: (row: Row) => boolean): { reserved: Nano; lapsed: Nano } {
  const now = Date.now();
  const sums = { reserved: 0, lapsed: 0 };
  for (const day of days) {
    for (const { row, worst, lapses } of day.reservations.values()) {
      if (!counts(row)) continue;
      if (lapses > now) sums.reserved += worst;
      else sums.lapsed += row.cost ?? 0;
    }
  }
  return sums;
}

/** What approvers have added to a cap. If the zone changes, a day's top-up moves with its call, and a month's stays. */
export function topUpsTo(scope: string, logs: Day[]): Nano {
  let toppedUp = 0;
  for (const { topUps, timezone } of logs) {
    for (const { scope: written, at, extra } of topUps.values()) {
      const present = at === undefined ? written : written.replace(/\d{4}-\d\d-\d\d$/, () => dayOf(at, timezone));
      if (present === scope) toppedUp += extra;
    }
  }
  return toppedUp;
}

/** `logs` are those around the cap's period. */
export function usageOfCap({ kind, subject, period, scope, label, amount }: Cap, logs: Day[]): CapUsage {
  const days = logs.flatMap((log) => log.byDay()).filter((day) => day.date.startsWith(period));
  const { reserved, lapsed } = underWay(days, (row) => subjectsOf(row)[kind] === subject);
  const toppedUp = topUpsTo(scope, logs);
  const spent = days.reduce((sum, day) => sum + day.totals.spentBy(subject), lapsed);
  return { scope, label, cap: amount + toppedUp, toppedUp, spent, reserved };
}

export function shortfallOf({ scope, label, cap, toppedUp, spent }: CapUsage, needed: Nano, at: number): Shortfall {
  const more = Math.max(cap / 4, needed);
  const extra = Math.ceil((spent + needed - cap + more) / CENT) * CENT;
  return { scope, label, cap, granted: toppedUp, spent, needed, extra, at };
}

export const isNearlySpent = ({ cap, spent }: CapUsage): boolean => spent > 0 && spent * 5 >= cap * 4;

export const warningOf = ({ label, cap, spent }: CapUsage): string =>
  `${formatDollars(spent)} of ${label} of ${formatDollars(cap)} is spent${cap ? ` (${Math.floor((spent / cap) * 100)}%)` : ""}.`;
