import { pino } from "pino";
import { parsePending, type WakeStore, wakePrefix } from "./local/pending.ts";

/** The keys of these queues whose wakes are due or being handled. It is for a process that only looks, and serves none. */
export async function dueKeys(store: WakeStore, redis: string | undefined, queues: string[]): Promise<string[]> {
  if (redis) return dueOnRedis(redis, queues);
  const keys: string[] = [];
  for (const queue of queues) {
    for await (const stored of store.keys(wakePrefix(queue))) keys.push(parsePending(stored)?.key ?? "");
  }
  return keys;
}

async function dueOnRedis(url: string, queues: string[]): Promise<string[]> {
  const [{ RedisConnection }, { Jobs }] = await Promise.all([import("../base/redis.ts"), import("./redis/jobs.ts")]);
  const connection = await RedisConnection.open(url);
  const all = queues.map((name) => new Jobs(name, connection, pino({ level: "silent" })));
  try {
    return (await Promise.all(all.map((jobs) => jobs.dueKeys()))).flat();
  } finally {
    await Promise.all(all.map((jobs) => jobs.close()));
    await connection.close();
  }
}
