import { matchesId } from "../base/place.ts";
import { type DaySpend, lapsedIn } from "./day-spend.ts";
import { addToThreads, sumByThread } from "./threads.ts";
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
export function accountsOver(days: DaySpend[], channel?: string): Account[] {
  const totals = new Totals();
  const wanted = (one: { channel: string }) => channel === undefined || matchesId(one.channel, channel);
  for (const day of days) {
    for (const account of day.totals.accounts.values()) if (wanted(account)) totals.merge(account);
    for (const row of lapsedIn(day)) if (wanted(row)) totals.add(row);
  }
  return [...totals.accounts.values()];
}

/** The channels with real spend on these days. It adds nothing up, which in a large report takes most of the time. */
export function channelsOver(days: DaySpend[]): string[] {
  const spenders = days.flatMap((day) => [...day.totals.accounts.values(), ...lapsedIn(day)]);
  return [...new Set(spenders.filter(({ simulated }) => !simulated).map(({ channel }) => channel))];
}

export const totalOf = (account: Account | undefined): Tally => sumTallies(account?.models.values() ?? []);

/** One account's total over these days. */
export const totalOver = (days: DaySpend[], account: string): Tally =>
  sumTallies(
    days.flatMap((day) => [
      totalOf(day.totals.accounts.get(account)),
      ...lapsedIn(day)
        .filter((row) => accountOf(row) === account)
        .map(tallyOf),
    ]),
  );

/** The `limit` costliest threads of these accounts, and how many threads there are in all. It reads each day once. */
export async function costliestOver(days: DaySpend[], accounts: Account[], limit: number) {
  const byAccount = new Map(
    accounts.map((account) => [accountOf(account), { channel: account.channel, sums: new Map<string, Share>() }]),
  );
  // A day at a time, so that its tables are garbage before the next are read.
  for (const day of days) {
    for (const table of [...(await day.threads()), ...addToThreads([], lapsedIn(day))]) {
      const sums = byAccount.get(table.account)?.sums;
      if (sums) sumByThread(sums, table);
    }
  }
  let top: [thread: string, Share & { channel: string }][] = [];
  let count = 0;
  for (const { channel, sums } of byAccount.values()) {
    count += sums.size;
    sums.forEach((share, thread) => {
      const least = top[limit - 1]?.[1];
      if (least && (share.cost - least.cost || share.calls - least.calls) <= 0) return;
      top = costliestFirst([...top, [thread, { ...share, channel }]]).slice(0, limit);
    });
  }
  return { top, count };
}
