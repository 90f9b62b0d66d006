import { describe, expect, test } from "vitest";
import { LOCK } from "../../src/base/limiter.ts";
import { redisScheduler } from "../../src/scheduler/redis.ts";
import { openRedis } from "../../src/store/redis.ts";
import { closing } from "../store/support.ts";
import { hasRedis } from "../support/redis.ts";
import { startRedisPair } from "../support/redis-pair.ts";
import { log } from "./support.ts";

describe.skipIf(!hasRedis)("a Redis failover that leaves connections open", () => {
  test.for(["follows", "stale", "silent"] as const)("ends by itself (old primary: %s)", async (fate) => {
    const pair = closing(await startRedisPair());
    const open = async (url = pair.url) => closing(await redisScheduler(url, { log }));
    // Each of these does one thing only, so that none is rescued by another's fault.
    const [worker, listener, publisher, holder] = [await open(), await open(), await open(), await open()];
    const reader = closing(await openRedis(pair.url));
    const woken: string[] = [];
    const heard = new Set();
    await worker.queue("runs").serve(async (key) => void woken.push(key));
    await worker.queue("runs").wake("before");
    await expect.poll(() => woken).toEqual(["before"]);
    await listener.bus.subscribe("down", (message) => heard.add(message));
    const lock = await holder.limiter.tryAcquire("deploy", LOCK);
    await reader.get("key");

    await pair.failOver(fate);
    const fresh = await open(pair.nextUrl);
    await fresh.bus.subscribe("up", (message) => heard.add(message));
    await fresh.queue("runs").wake("after");
    await closing(await openRedis(pair.nextUrl)).set("key", "new");

    await expect.poll(() => reader.get("key")).toBe("new");
    await expect
      .poll(() => {
        fresh.bus.publish("down", "to the listener");
        publisher.bus.publish("up", "from the publisher");
        return heard.size;
      })
      .toBe(2);
    await expect.poll(() => woken).toContain("after");
    expect(await fresh.limiter.tryAcquire("deploy", LOCK)).toBeUndefined();
    await lock?.release();
    expect(lock?.lost.aborted).toBe(false);
    await expect.poll(() => fresh.limiter.tryAcquire("deploy", LOCK)).toMatchObject({ tookOver: false });
  });

  test("the first write after it already goes to the new primary", async () => {
    const pair = closing(await startRedisPair());
    const [setter, creator] = [closing(await openRedis(pair.url)), closing(await openRedis(pair.url))];
    await Promise.all([setter.set("a", 1), creator.set("c", 1)]);
    await pair.failOver("follows");
    await setter.set("a", 2);
    expect(await creator.create("b", 3)).toBe(true);
    expect(await closing(await openRedis(pair.nextUrl)).getMany(["a", "b"])).toEqual([2, 3]);
  });
});
