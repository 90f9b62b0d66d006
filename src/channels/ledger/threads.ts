import { z } from "zod";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { Row } from "./entries.ts";
import { accountOf, addShares, type Share, shareOf } from "./totals.ts";

const Numbers = z.array(z.number());
/** Columns, since a report may read a hundred thousand threads. */
const Columns = z.object({
  account: z.string(),
  threads: z.array(z.string()),
  calls: Numbers,
  unpriced: Numbers,
  cost: Numbers,
});
const Stretch = z.object({ accounts: z.array(Columns) });

/** Spend by thread for each stretch of a day's log. It is kept out of the snapshots, which would grow with it. */
export class ThreadSums {
  readonly #records: Records<z.infer<typeof Stretch>>;

  constructor(store: Store, date: string) {
    this.#records = new Records(store, `ledger-threads:${date}`, Stretch);
  }

  write(stretch: number, rows: Row[]): Promise<void> {
    const sums = new Map<string, Map<string, Share>>();
    for (const row of rows) {
      const threads = sums.get(accountOf(row)) ?? new Map<string, Share>();
      sums.set(accountOf(row), threads.set(row.thread, addShares(shareOf(row), threads.get(row.thread))));
    }
    const accounts = [...sums].map(([account, threads]) => {
      const column = (field: keyof Share) => [...threads.values()].map((share) => share[field]);
      return {
        account,
        threads: [...threads.keys()],
        calls: column("calls"),
        unpriced: column("unpriced"),
        cost: column("cost"),
      };
    });
    return this.#records.set(String(stretch), { accounts });
  }

  /** False if the stretch was never written. */
  async read(stretch: number, account: string, each: (thread: string, share: Share) => void): Promise<boolean> {
    const stored = await this.#records.get(String(stretch));
    if (!stored) return false;
    const {
      threads = [],
      calls = [],
      unpriced = [],
      cost = [],
    } = stored.accounts.find((one) => one.account === account) ?? {};
    threads.forEach((thread, i) => {
      each(thread, { calls: calls[i] ?? 0, unpriced: unpriced[i] ?? 0, cost: cost[i] ?? 0 });
    });
    return true;
  }
}
