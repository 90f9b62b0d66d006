import type { Limiter } from "../base/limiter.ts";

/** For runs. While Redis cannot say, a permit counts as taken, so that the run waits in line instead of failing. */
export const outageTolerantLimiter = (limiter: Limiter): Limiter => ({
  tryAcquire: (key, limit) => limiter.tryAcquire(key, limit).catch(() => undefined),
  acquire: (key, limit, signal) => limiter.acquire(key, limit, signal),
  // The run that was told to wait does so by itself.
  pause: (key, ms) => limiter.pause(key, ms).catch(() => {}),
});
