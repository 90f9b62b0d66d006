const STEPS = 4;

/**
 * Rejects if `call` takes longer than `ms`, after telling `giveUp`. The time is counted in steps, so that a process
 * which was itself held up reads the answer that is waiting before it blames the other side.
 */
export function within<T>(call: Promise<T>, ms: number, who: string, giveUp?: () => void): Promise<T> {
  return new Promise((resolve, reject) => {
    let steps = 0;
    const timer = setInterval(() => {
      if (++steps < STEPS) return;
      clearInterval(timer);
      reject(new Error(`${who} did not answer within ${ms / 1000} s`));
      giveUp?.();
    }, ms / STEPS);
    call.finally(() => clearInterval(timer)).then(resolve, reject);
  });
}
