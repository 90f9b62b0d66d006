import type { Day } from "./day.ts";
import { sumByThread } from "./threads.ts";
import {
  type Account,
  accountOf,
  costliestFirst,
  type Share,
  sumTallies,
  type Tally,
  Totals,
  tallyOf,
} from "./totals.ts";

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

/** The `limit` costliest threads, and how many there are in all. */
export async function costliestOver(days: Day[], account: Account, limit: number) {
  const sums = new Map<string, Share>();
  // A day at a time, so that its tables are garbage before the next are read.
  for (const day of days) for (const table of await day.threads(accountOf(account))) sumByThread(sums, table);
  let top: [string, Share][] = [];
  sums.forEach((share, thread) => {
    const least = top[limit - 1]?.[1];
    if (least && (share.cost - least.cost || share.calls - least.calls) <= 0) return;
    top = costliestFirst([...top, [thread, share]]).slice(0, limit);
  });
  return { top: new Map(top), count: sums.size };
}
