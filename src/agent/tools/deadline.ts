import { formatDuration } from "../../base/units.ts";

/** Gives `work` a signal that also aborts after `ms`, and turns either ending into plain words. */
export async function withDeadline<T>(
  signal: AbortSignal,
  ms: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), ms);
  try {
    return await work(AbortSignal.any([signal, late.signal]));
  } catch (error) {
    if (signal.aborted) throw new Error("Stopped.");
    throw late.signal.aborted ? new Error(`Gave up after ${formatDuration(ms)}.`) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** Waits for shared work without letting one caller's abort cancel it for the others. */
export const untilAborted = <T>(work: Promise<T>, signal: AbortSignal): Promise<T> =>
  new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
