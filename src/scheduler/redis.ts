import type { Logger } from "pino";
import { RedisConnection } from "../base/redis.ts";
import { RedisBus } from "./redis/bus.ts";
import { RedisLimiter } from "./redis/limiter.ts";
import { RedisQueue } from "./redis/queue.ts";
import type { Scheduler } from "./scheduler.ts";

/** The scheduler that several processes share: BullMQ for wakes and timers, and pub/sub for the bus. */
export async function redisScheduler(url: string, { log }: { log: Logger }): Promise<Scheduler> {
  const commands = await RedisConnection.open(url);
  const subscriber = await RedisConnection.open(url).catch((error) => {
    commands.end();
    throw error;
  });
  commands.reportOutages(log);
  const queues = new Map<string, RedisQueue>();
  const bus = new RedisBus(commands, subscriber, log);
  const limiter = new RedisLimiter(commands, bus);
  return {
    queue(name) {
      const queue = queues.get(name) ?? new RedisQueue(name, url, commands, log);
      queues.set(name, queue);
      return queue;
    },
    bus,
    limiter,
    async close() {
      limiter.close();
      bus.close();
      await Promise.all(Array.from(queues.values(), (queue) => queue.close()));
      await commands.close();
    },
  };
}
