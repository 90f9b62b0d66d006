import type { Logger } from "pino";
import { Listeners } from "./listeners.ts";
import { MemoryLimiter } from "./local/limiter.ts";
import { rememberingLocks } from "./local/locks.ts";
import type { WakeStore } from "./local/pending.ts";
import { LocalQueue } from "./local/queue.ts";
import type { Scheduler } from "./scheduler.ts";

/** The scheduler of a single process. Its pending wakes and timers are keys in the embedded store. */
export function localScheduler(store: WakeStore, { log }: { log: Logger }): Scheduler {
  const queues = new Map<string, LocalQueue>();
  const listeners = new Listeners(log);
  const limiter = new MemoryLimiter();
  let closed = false;
  return {
    queue(name) {
      const queue = queues.get(name) ?? new LocalQueue(name, store, log);
      queues.set(name, queue);
      if (closed) queue.close();
      return queue;
    },
    bus: {
      publish: (topic, message) => queueMicrotask(() => closed || listeners.emit(topic, message)),
      subscribe: async (topic, listener) => listeners.add(topic, listener),
    },
    limiter: rememberingLocks(limiter, store),
    async close() {
      closed = true;
      for (const queue of queues.values()) queue.close();
      limiter.close();
    },
  };
}
