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

/** The items, in lists of `size`. The last may be shorter. */
export async function* batches<T>(items: AsyncIterable<T>, size: number): AsyncIterable<T[]> {
  const batch: T[] = [];
  for await (const item of items) if (batch.push(item) === size) yield batch.splice(0);
  if (batch.length) yield batch;
}

/** Runs work that shares a key one piece at a time, in the order it came. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<unknown>>();

  run<T>(work: () => Promise<T>, key = ""): Promise<T> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(work);
    const leave = () => this.#last.get(key) === done && this.#last.delete(key);
    const done: Promise<unknown> = result.then(leave, leave);
    this.#last.set(key, done);
    return result;
  }
}

/** However often the result is called, `work` runs once at a time, and once more for all calls that came meanwhile. */
export function coalesced(work: () => Promise<unknown>): () => Promise<void> {
  let [running, due] = [false, false];
  return async () => {
    due = true;
    if (running) return;
    running = true;
    try {
      while (due) {
        due = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Lets one waiter sleep until something happens. A `notify` that comes first is kept for the next wait. */
export class Wakeup {
  #notified = false;
  #wake: (() => void) | undefined;
  #followers: Set<Wakeup> | undefined;

  readonly notify = (): void => {
    this.#notified = true;
    this.#wake?.();
    for (const follower of this.#followers ?? []) follower.notify();
  };

  /** Passes each `notify` on to another waiter's wakeup. Gives the way to stop. */
  forwardTo(follower: Wakeup): () => void {
    this.#followers = (this.#followers ?? new Set()).add(follower);
    return () => void this.#followers?.delete(follower);
  }

  async wait(timeoutMs?: number): Promise<void> {
    if (!this.#notified) {
      const timer =
        timeoutMs === undefined ? undefined : setTimeout(this.notify, Math.min(timeoutMs, LONGEST_TIMER_MS));
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      clearTimeout(timer);
    }
    this.#notified = false;
    this.#wake = undefined;
  }
}
