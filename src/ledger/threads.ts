import { z } from "zod";
import type { Row } from "./entries.ts";
import { accountOf, addShares, type Share, shareOf } from "./totals.ts";

/** Several times quicker than `z.array`, which matters to a report over a hundred thousand threads. */
const column = <T>(type: "string" | "number") =>
  z.custom<T[]>((cells) => Array.isArray(cells) && cells.every((cell) => typeof cell === type));

/** One account's spend by thread, over part of a log. */
export const ThreadColumns = z.object({
  account: z.string(),
  threads: column<string>("string"),
  calls: column<number>("number"),
  unpriced: column<number>("number"),
  cost: column<number>("number"),
});
export type ThreadColumns = z.infer<typeof ThreadColumns>;

/** Adds rows to `tables` in place, and gives it back. It searches, so it suits only a bounded number of threads. */
export function addToThreads(tables: ThreadColumns[], rows: Row[]): ThreadColumns[] {
  for (const row of rows) {
    const account = accountOf(row);
    const known = tables.find((table) => table.account === account);
    const table: ThreadColumns = known ?? { account, threads: [], calls: [], unpriced: [], cost: [] };
    if (!known) tables.push(table);
    if (!table.threads.includes(row.thread)) table.threads.push(row.thread);
    const at = table.threads.indexOf(row.thread);
    const sum = addShares(shareOf(row), shareAt(table, at));
    table.calls[at] = sum.calls;
    table.unpriced[at] = sum.unpriced;
    table.cost[at] = sum.cost;
  }
  return tables;
}

const shareAt = ({ calls, unpriced, cost }: ThreadColumns, at: number): Share => ({
  calls: calls[at] ?? 0,
  unpriced: unpriced[at] ?? 0,
  cost: cost[at] ?? 0,
});

/** Adds a table to `sums` in place. It runs for every call of a month, so it makes nothing but a new thread's share. */
export function sumByThread(sums: Map<string, Share>, { threads, calls, unpriced, cost }: ThreadColumns): void {
  for (let at = 0; at < threads.length; at++) {
    const thread = threads[at] ?? "";
    let sum = sums.get(thread);
    if (!sum) {
      sum = { calls: 0, unpriced: 0, cost: 0 };
      sums.set(thread, sum);
    }
    sum.calls += calls[at] ?? 0;
    sum.unpriced += unpriced[at] ?? 0;
    sum.cost += cost[at] ?? 0;
  }
}
