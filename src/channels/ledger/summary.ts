import type { Day } from "./day.ts";
import { costliestThreads } from "./threads.ts";
import { type Account, accountOf, sumTallies, type Tally, Totals, tallyOf } from "./totals.ts";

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

export async function costliestOver(days: Day[], account: Account, limit: number) {
  return costliestThreads((await Promise.all(days.map((day) => day.threads(accountOf(account))))).flat(), limit);
}
