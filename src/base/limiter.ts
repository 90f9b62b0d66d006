export interface Limit {
  concurrent?: number;
  perMinute?: number;
  /**
   * Makes `concurrent: 1` a lock for work that cannot be called back. Nobody else gets it until its holder has been silent
   * this long, and a holder that comes back holds it again.
   */
  graceMs?: number;
}

/** The limit for a tool's `lock`. It outlasts a restart or a failover of Redis, and a short freeze. */
export const LOCK = { concurrent: 1, graceMs: 30_000 } satisfies Limit;

export interface Permit {
  /**
   * Aborts if the permit was taken away, as from a process that froze past its lease. For a lock it aborts only if another
   * may have held it meanwhile, and that is settled when `release` resolves.
   */
  lost: AbortSignal;
  /** For a lock: its last holder never released it, so that one's work may still be running. */
  tookOver?: boolean;
  /** Never rejects, and may be called twice. */
  release(): Promise<void>;
}

/** Locks, concurrency caps and rates that hold across every process of one bot. A dead holder's permits lapse. */
export interface Limiter {
  tryAcquire(key: string, limit: Limit): Promise<Permit | undefined>;
  /** Waits in line. Resolves with undefined if `signal` aborts first. */
  acquire(key: string, limit: Limit, signal: AbortSignal): Promise<Permit | undefined>;
  /** Grants nobody a permit for `key` during the next `ms`. */
  pause(key: string, ms: number): Promise<void>;
}

/** Runs `work` under the lock `key`, after whoever holds it in any process. */
export async function exclusively<T>(limiter: Limiter, key: string, work: () => Promise<T>): Promise<T> {
  const lock = await limiter.acquire(key, LOCK, new AbortController().signal);
  try {
    return await work();
  } finally {
    await lock?.release();
  }
}
