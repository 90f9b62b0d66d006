import type { Limit, Limiter, Permit } from "../../base/limiter.ts";
import { LOCK_MEMORY_MS } from "../timing.ts";
import type { WakeStore } from "./pending.ts";

/**
 * Notes each held lock in the store. A lock in memory ends with a killed process, but the command that it guarded may
 * run on, so the lock's next holder has to be told.
 */
export function rememberingLocks(limiter: Limiter, store: WakeStore): Limiter {
  async function note(key: string, limit: Limit, permit: Permit | undefined): Promise<Permit | undefined> {
    if (!permit || limit.graceMs === undefined) return permit;
    const prefix = `held:${encodeURIComponent(key)}:`;
    const own = `${prefix}${Date.now()}`;
    const left: string[] = [];
    try {
      for await (const stored of store.keys(prefix)) left.push(stored);
      await store.delete(...left);
      await store.set(own, true);
    } catch (error) {
      await permit.release();
      throw error;
    }
    let released: Promise<void> | undefined;
    return {
      lost: permit.lost,
      tookOver: left.some((stored) => Date.now() - Number(stored.slice(prefix.length)) < LOCK_MEMORY_MS),
      release() {
        // If the delete fails, the only harm is a needless warning to the next holder.
        released ??= store.delete(own).then(permit.release, permit.release);
        return released;
      },
    };
  }
  return {
    tryAcquire: async (key, limit) => note(key, limit, await limiter.tryAcquire(key, limit)),
    acquire: async (key, limit, signal) => note(key, limit, await limiter.acquire(key, limit, signal)),
    pause: (key, ms) => limiter.pause(key, ms),
  };
}
