/** Resolves after `ms`, or as soon as `signal` aborts; it never rejects. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const done = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    signal?.addEventListener("abort", done);
  });
}

/** Doubles from `firstMs` with each failure, up to `capMs`. */
export const backoff = (failures: number, firstMs: number, capMs: number): number =>
  Math.min(capMs, firstMs * 2 ** Math.max(0, failures - 1));

/** Runs work that shares a key one piece at a time, in the order it came. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<unknown>>();

  run<T>(work: () => Promise<T>, key = ""): Promise<T> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(work);
    const leave = () => this.#last.get(key) === turn && this.#last.delete(key);
    const turn: Promise<unknown> = result.then(leave, leave);
    this.#last.set(key, turn);
    return result;
  }
}

/** Lets one waiter sleep until something happens. A ring that comes first is kept for the next wait. */
export class Wakeup {
  #rung = false;
  #wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  async wait(timeoutMs?: number): Promise<void> {
    if (!this.#rung) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(this.notify, timeoutMs);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      clearTimeout(timer);
    }
    this.#rung = false;
    this.#wake = undefined;
  }
}

/** Waits until `work` has ended, well or badly, but no longer than `ms`. */
export function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  const ended = new AbortController();
  const end = () => ended.abort();
  work.then(end, end);
  return pause(ms, ended.signal);
}
