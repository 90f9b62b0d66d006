import { pause } from "./async.ts";

/** Doubles from `firstMs` with each failure, up to `capMs`. */
export const backoff = (failures: number, firstMs: number, capMs: number): number =>
  Math.min(capMs, firstMs * 2 ** Math.max(0, failures - 1));

/**
 * Calls `work` until it succeeds. After a failure, `delayAfter` gives the wait before the next try, or undefined to
 * give up. Giving up throws that failure's error, and so does an abort of `signal`.
 */
export async function retry<T>(
  work: (failures: number) => Promise<T>,
  delayAfter: (error: unknown, failures: number) => number | undefined,
  signal?: AbortSignal,
): Promise<T> {
  for (let failures = 0; ; ) {
    try {
      return await work(failures);
    } catch (error) {
      const delay = delayAfter(error, ++failures);
      if (delay === undefined) throw error;
      await pause(delay, signal);
      if (signal?.aborted) throw error;
    }
  }
}
