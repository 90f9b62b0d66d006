import { Cron } from "croner";
import type { Logger } from "pino";
import { z } from "zod";
import { SetupError } from "../base/errors.ts";
import { PlatformError } from "../channels/adapter.ts";
import { Refusal } from "../channels/inbound/refusal.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import { Records } from "../store/log.ts";
import { readRestoredAt } from "../store/restore.ts";
import type { Store } from "../store/store.ts";
import type { Firing, TriggerRuns } from "./trigger-runs.ts";

/** A firing that was missed by more than this is skipped: a backlog is never replayed. */
const LATEST_MS = 10 * 60_000;

export interface Recurring extends Omit<Firing, "key" | "payload"> {
  cron: string;
  timezone: string;
}

/** The first firing after `time`. Times of day, also in a list or range, fire once when a clock change skips or repeats them. */
export const firingAfter = (
  { cron, timezone }: Pick<Recurring, "cron" | "timezone">,
  time: number,
): number | undefined => new Cron(cron, { timezone, fixedTimeRule: "no-wildcard" }).nextRun(new Date(time))?.getTime();

interface ClockDeps {
  triggerRuns: TriggerRuns;
  store: Store;
  queue: Queue;
  log: Logger;
  /** Undefined once it has been removed. */
  find(key: string): Promise<Recurring | undefined>;
}

const willNotPass = (error: unknown) =>
  error instanceof SetupError ||
  (error instanceof Refusal && !error.passing) ||
  (error instanceof PlatformError && error.kind === "refused");

/** Serves the queue of recurring work. The next firing is stored, so neither a restart nor a clock set back repeats one. */
export function serveClock({ triggerRuns, store, queue, log, find }: ClockDeps): Promise<void> {
  const dues = new Records(store, "cron", z.object({ when: z.string(), due: z.number() }));
  return queue.serve(async (key) => {
    const recurring = await find(key);
    if (!recurring) return dues.delete(key);
    const when = `${recurring.cron} ${recurring.timezone}`;
    const stored = await dues.get(key);
    let due = stored?.when === when ? stored.due : undefined;
    const earliest = Math.max(Date.now() - LATEST_MS, await readRestoredAt(store));
    if (due !== undefined && due < earliest) {
      log.warn({ trigger: key, due }, "a firing was missed, and is skipped");
      due = firingAfter(recurring, earliest);
    }
    if (due !== undefined && due <= Date.now()) {
      await triggerRuns.fire({ ...recurring, key: `${key}:${due}` }).catch((error) => {
        if (!willNotPass(error)) throw error;
        log.error({ trigger: key, err: error }, "a firing could not be started");
      });
      // The clock may have been set back meanwhile.
      due = firingAfter(recurring, Math.max(due, Date.now()));
    } else {
      due ??= firingAfter(recurring, Date.now());
    }
    if (due === undefined) return;
    await dues.set(key, { when, due });
    await queue.wakeAt(key, due);
  });
}
