import { describe, expect, test } from "vitest";
import { redisScheduler } from "../../src/scheduler/redis.ts";
import { closing, startProcess } from "../store/support.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { log, never } from "./support.ts";

/** A worker that takes a lock for each wake and never finishes. */
const startWorker = (url: string) =>
  startProcess(`
    import { pino } from "pino";
    import { redisScheduler } from "./src/scheduler/redis.ts";
    const { queue, limiter } = await redisScheduler("${url}", { log: pino({ enabled: false }) });
    await queue("runs").serve(async (key, signal) => {
      const permit = await limiter.acquire("lock", { concurrent: 1 }, signal);
      signal.onabort = () => console.log("lost the key");
      permit.lost.onabort = () => console.log("lost the lock");
      console.log("took " + key);
      await new Promise(() => {});
    });
    console.log("serving");`);

async function setUp() {
  const redis = closing(await startRedis());
  const open = async () => closing(await redisScheduler(redis.url, { log }));
  return { redis, open, ...(await open()) };
}

describe.skipIf(!hasRedis)("the Redis scheduler", () => {
  test("a killed worker's key and lock are taken over, again and again", async () => {
    const { redis, queue } = await setUp();
    await queue("runs").wake("key");
    let holder = startWorker(redis.url);
    await expect.poll(() => holder.lines).toContain("took key");
    for (const _ of [1, 2]) {
      const next = startWorker(redis.url);
      await expect.poll(() => next.lines).toEqual(["serving"]);
      await holder.kill();
      await expect.poll(() => next.lines).toContain("took key");
      holder = next;
    }
  });

  test("a frozen worker learns that it has lost its key and lock, while a live one keeps its own", async () => {
    const { redis, queue, limiter } = await setUp();
    const leader = await limiter.tryAcquire("leader", { concurrent: 1 });
    const signals: AbortSignal[] = [];
    const hold = (_, signal) => new Promise<void>(() => signals.push(signal));
    await queue("long").serve(hold);
    await queue("long").wake("key");
    await queue("runs").wake("key");
    const frozen = startWorker(redis.url);
    await expect.poll(() => frozen.lines).toContain("took key");
    frozen.child.kill("SIGSTOP");
    await queue("runs").serve(hold);
    await limiter.acquire("lock", { concurrent: 1 }, never());
    await expect.poll(() => signals).toHaveLength(2);
    frozen.child.kill("SIGCONT");
    await expect.poll(() => frozen.lines.slice(2).sort()).toEqual(["lost the key", "lost the lock"]);
    expect([leader?.lost, ...signals].map((signal) => signal?.aborted)).toEqual([false, false, false]);
    expect(await limiter.tryAcquire("leader", { concurrent: 1 })).toBeUndefined();
  });

  test.for([
    ["down", "stop", "start"],
    ["frozen", "freeze", "thaw"],
  ] as const)("while Redis is %s calls fail and leases end; then all recovers", async ([, breakIt, mendIt]) => {
    const { redis, queue, limiter, bus } = await setUp();
    const woken: string[] = [];
    const heard: unknown[] = [];
    await bus.subscribe("topic", (message) => heard.push(message));
    await queue("runs").serve(async (key, signal) => {
      if (woken.push(key) === 1) await new Promise((resolve) => signal.addEventListener("abort", resolve));
    });
    await queue("runs").wake("running");
    await expect.poll(() => woken).toEqual(["running"]);
    const permit = await limiter.tryAcquire("leader", { concurrent: 1 });

    // The change is made, so the wake succeeds although Redis goes just after it.
    await queue("runs").wake("armed", async () => redis[breakIt]());
    await expect(queue("runs").wake("refused", () => expect.unreachable())).rejects.toThrow(/Redis|Stream|retries/);
    await expect(limiter.tryAcquire("other", { concurrent: 1 })).rejects.toThrow();
    bus.publish("topic", "lost");
    const standby = limiter.acquire("leader", { concurrent: 1 }, never());
    await queue("new").serve(async (key) => void woken.push(key));
    await expect.poll(() => permit?.lost.aborted).toBe(true);

    await redis[mendIt]();
    expect(await standby).toBeDefined();
    await queue("new").wake("fresh");
    await expect.poll(() => woken.slice(1)).toEqual(expect.arrayContaining(["running", "armed", "fresh"]));
    await expect
      .poll(() => {
        bus.publish("topic", "back");
        return heard;
      })
      .toContain("back");
  });

  test("a lock goes round the processes, one at a time and with none starved", async () => {
    const { open } = await setUp();
    const limiters = [(await open()).limiter, (await open()).limiter];
    const turns: number[] = [];
    let inside = 0;
    const work = async (_, i) => {
      const permit = await limiters[i % 2].acquire("lock", { concurrent: 1 }, never());
      expect(++inside).toBe(1);
      turns.push(i % 2);
      await new Promise(setImmediate);
      inside--;
      await permit?.release();
    };
    await Promise.all(Array.from({ length: 40 }, work));
    expect(new Set(turns.slice(0, 20)).size).toBe(2);
  });

  test("bots on different databases of one server do not hear each other", async () => {
    const { redis, bus } = await setUp();
    const neighbour = closing(await redisScheduler(`${redis.url}/1`, { log }));
    const heard: unknown[] = [];
    await bus.subscribe("topic", (message) => heard.push(message));
    neighbour.bus.publish("topic", "theirs");
    await neighbour.close();
    bus.publish("topic", "ours");
    await expect.poll(() => heard).toEqual(["ours"]);
  });

  test("it closes during an outage, and cannot be opened in one", async () => {
    const { redis, queue, close, open } = await setUp();
    await queue("runs").serve(async () => {});
    await redis.stop();
    await queue("runs").drain();
    await close();
    await expect(open()).rejects.toThrow(/ECONNREFUSED.*Start it/);
  });

  test("a closed scheduler keeps no process alive", async () => {
    const { redis } = await setUp();
    const { ended } = startProcess(`
      import { pino } from "pino";
      import { redisScheduler } from "./src/scheduler/redis.ts";
      const { queue, limiter, close } = await redisScheduler("${redis.url}", { log: pino({ enabled: false }) });
      await limiter.tryAcquire("leader", { concurrent: 1 });
      await queue("runs").wake("key");
      await new Promise((began) => queue("runs").serve(() => new Promise(() => began())));
      await close();`);
    expect(await ended).toEqual([0, null]);
  });
});
