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

/** The `limit` costliest threads, and how many there are in all. */
export function costliestThreads(tables: ThreadColumns[], limit: number): { top: Map<string, Share>; count: number } {
  // A call weighs a billionth of a dollar more than it cost, which ranks unpriced threads by their calls.
  const weights = new Map<string, number>();
  for (const { threads, calls, cost } of tables) {
    threads.forEach((thread, at) => {
      weights.set(thread, (weights.get(thread) ?? 0) + (cost[at] ?? 0) + (calls[at] ?? 0));
    });
  }
  let heaviest: { thread: string; weight: number }[] = [];
  weights.forEach((weight, thread) => {
    if (weight <= (heaviest[limit - 1]?.weight ?? 0)) return;
    heaviest = [...heaviest, { thread, weight }].sort((one, other) => other.weight - one.weight).slice(0, limit);
  });
  const top = new Map<string, Share>();
  for (const { thread } of heaviest) {
    for (const table of tables)
      top.set(thread, addShares(shareAt(table, table.threads.indexOf(thread)), top.get(thread)));
  }
  return { top, count: weights.size };
}
