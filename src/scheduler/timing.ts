import { backoff } from "../base/retry.ts";

/** How long either scheduler waits before it tries failed work again. */
export const retryMs = (failures: number): number => backoff(failures, 250, 10_000);

/** How long either scheduler remembers who last held a lock. */
export const LOCK_MEMORY_MS = 24 * 3_600_000;

/** A timer's time as both schedulers keep it: whole milliseconds, and never earlier than was asked. */
export function dueTime(time: number): number {
  const due = Math.max(0, Math.ceil(time));
  if (!Number.isSafeInteger(due)) throw new RangeError(`${time} is not a time.`);
  return due;
}
