import { formatDollars } from "../../base/money.ts";
import type { Day } from "./day.ts";
import { type Account, accountOf, type Share, sumTallies, type Tally, Totals, tallyOf } from "./totals.ts";

/** The accounts of these days, with lapsed reservations at their estimates. */
export function accountsOver(days: Day[], channel?: string): Account[] {
  const totals = new Totals();
  const wanted = (one: { channel: string }) => channel === undefined || one.channel === channel;
  for (const day of days) {
    for (const account of day.totals.accounts.values()) if (wanted(account)) totals.merge(account);
    for (const row of day.lapsed()) if (wanted(row)) totals.add(row);
  }
  return [...totals.accounts.values()];
}

export const totalOf = (account: Account | undefined): Tally => sumTallies(account?.models.values() ?? []);

/** One account's total for a day. */
export const totalOn = (day: Day, account: string): Tally =>
  sumTallies([
    totalOf(day.totals.accounts.get(account)),
    ...day
      .lapsed()
      .filter((row) => accountOf(row) === account)
      .map(tallyOf),
  ]);

/** Calls without a price never read as free. */
export function formatSpend({ calls, unpriced, cost }: Share): string {
  if (!unpriced) return formatDollars(cost);
  return unpriced >= calls ? "unpriced" : `${formatDollars(cost)} + ${unpriced.toLocaleString("en-US")} unpriced`;
}
