import type { Limiter } from "../base/limiter.ts";

/** While Redis does not answer, every permit counts as taken, so that a run waits in line instead of failing. */
export const outageTolerantLimiter = (limiter: Limiter): Limiter => ({
  tryAcquire: (key, limit) => limiter.tryAcquire(key, limit).catch(() => undefined),
  acquire: (key, limit, signal) => limiter.acquire(key, limit, signal),
  // A lost pause does little harm: the run that got the Retry-After waits by itself.
  pause: (key, ms) => limiter.pause(key, ms).catch(() => {}),
});
