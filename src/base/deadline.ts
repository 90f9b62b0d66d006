import { formatDuration } from "./units.ts";

const STEPS = 4;

/**
 * Gives `work` a signal that aborts after `ms`. The time is counted in steps, so that a process which was itself held
 * up reads the answer that is waiting before it blames the other side.
 */
async function timed<T>(ms: number, work: (late: AbortSignal) => Promise<T>): Promise<T> {
  const late = new AbortController();
  let steps = 0;
  const timer = setInterval(() => ++steps === STEPS && late.abort(), ms / STEPS);
  try {
    return await work(late.signal);
  } finally {
    clearInterval(timer);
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

/** For work that can be cancelled: its signal also aborts after `ms`. Either ending is turned into plain words. */
export const withDeadline = <T>(signal: AbortSignal, ms: number, work: (signal: AbortSignal) => Promise<T>) =>
  timed(ms, async (late): Promise<T> => {
    try {
      return await work(AbortSignal.any([signal, late]));
    } catch (error) {
      if (signal.aborted) throw new Error("Stopped.");
      throw late.aborted ? new Error(`Gave up after ${formatDuration(ms)}.`) : error;
    }
  });

/** For a call that cannot be cancelled: rejects if `who` takes longer than `ms`, after telling `giveUp`. */
export const answeredWithin = <T>(call: Promise<T>, ms: number, who: string, giveUp?: () => void): Promise<T> =>
  timed(ms, (late) =>
    untilAborted(call, late).catch((error) => {
      if (!late.aborted) throw error;
      giveUp?.();
      throw new Error(`${who} did not answer within ${ms / 1000} s`);
    }),
  );

/** Waits until `work` has ended, well or badly, but no longer than `ms`. */
export async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  await timed(ms, (late) => untilAborted(work, late)).catch(() => {});
}
