export interface Limit {
  concurrent?: number;
  perMinute?: number;
}

export interface Permit {
  /** Aborts if the permit was taken away, as from a process that froze past its lease. */
  lost: AbortSignal;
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
