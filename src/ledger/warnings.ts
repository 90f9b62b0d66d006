import { z } from "zod";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

const DAY_MS = 86_400_000;

/** The caps whose 80% warning has been given, by scope. */
export const warningsIn = (store: Store) => new Records(store, "ledger-warned", z.object({ at: z.number() }));

export const runScope = (thread: string, run: string): string => `run ${thread} ${run}`;

/** How long a warning is kept at least: until its day or month is over. A run's warning goes with its thread. */
export function warningKeepMs(scope: string): number {
  if (scope.startsWith("run ")) return 0;
  return (/ \d{4}-\d\d$/.test(scope) ? 33 : 3) * DAY_MS;
}
