import { describe, expect, test } from "vitest";
import { LOCK } from "../../src/base/limiter.ts";
import { localScheduler } from "../../src/scheduler/local.ts";
import { redisScheduler } from "../../src/scheduler/redis.ts";
import { openStore } from "../../src/store/open.ts";
import { closing, startProcess, tempFolder } from "../store/support.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { log, never } from "./support.ts";

const BRIEF = { concurrent: 1, graceMs: 2500 };

test("in one process, a lock's first holder after a crash learns that it was never released", async () => {
  const store = closing(await openStore({ dataDir: tempFolder() }));
  const start = () => closing(localScheduler(store, { log })).limiter;
  await start().tryAcquire("deploy", LOCK);
  const limiter = start();
  expect((await limiter.tryAcquire("dep", LOCK))?.tookOver).toBe(false);
  const first = await limiter.tryAcquire("deploy", LOCK);
  const second = limiter.acquire("deploy", LOCK, never());
  await first?.release();
  expect([first?.tookOver, (await second)?.tookOver]).toEqual([true, false]);
});

describe.skipIf(!hasRedis)("a lock on Redis", () => {
  async function setUp(flags: string[] = []) {
    const redis = closing(await startRedis(flags));
    const open = async () => closing(await redisScheduler(redis.url, { log })).limiter;
    return { redis, holder: await open(), other: await open() };
  }

  /** A holder in a process of its own, frozen. Once thawed, SIGUSR2 makes it release the lock and report. */
  async function frozenHolder(url: string) {
    const holder = startProcess(`
      import { pino } from "pino";
      import { redisScheduler } from "./src/scheduler/redis.ts";
      const { limiter } = await redisScheduler("${url}", { log: pino({ enabled: false }) });
      const lock = await limiter.tryAcquire("deploy", ${JSON.stringify(BRIEF)});
      lock.lost.onabort = () => console.log("lost");
      process.on("SIGUSR2", () => lock.release().then(() => console.log("released")));
      console.log("holding");`);
    await expect.poll(() => holder.lines).toEqual(["holding"]);
    holder.child.kill("SIGSTOP");
    return holder;
  }

  /** Resolves once a lease as long as the lock's, and renewed later, has run out. */
  async function lapse(url: string, limiter) {
    const clock = await redisScheduler(url, { log });
    await clock.limiter.tryAcquire("clock", BRIEF);
    await clock.close();
    await limiter.acquire("clock", BRIEF, never());
  }

  test.for([
    ["with its data", []],
    ["empty", ["--appendonly", "no"]],
  ] as const)("stays with its holder when Redis restarts %s", async ([, flags]) => {
    const { redis, holder, other } = await setUp([...flags]);
    const lock = await holder.tryAcquire("deploy", LOCK);
    const ordinary = await holder.tryAcquire("seat", { concurrent: 1 });
    const order: string[] = [];
    const waiter = other.acquire("deploy", LOCK, never()).finally(() => order.push("taken"));
    await redis.stop();
    await expect.poll(() => ordinary?.lost.aborted).toBe(true);
    await redis.start();
    await other.acquire("free", LOCK, never());
    expect(await other.tryAcquire("deploy", LOCK)).toBeUndefined();
    order.push("released");
    await lock?.release();
    expect([lock?.lost.aborted, (await waiter)?.tookOver]).toEqual([false, false]);
    expect(order).toEqual(["released", "taken"]);
  });

  test("is not lost by a holder that froze past its lease, if nobody took it", async () => {
    const { redis, other } = await setUp();
    const { child, lines } = await frozenHolder(redis.url);
    await lapse(redis.url, other);
    child.kill("SIGCONT");
    child.kill("SIGUSR2");
    await expect.poll(() => lines).toEqual(["holding", "released"]);
    expect((await other.tryAcquire("deploy", BRIEF))?.tookOver).toBe(false);
  });

  test("tells both sides of a takeover, and then keeps a third out", async () => {
    const { redis, other } = await setUp();
    const { child, lines } = await frozenHolder(redis.url);
    const taken = await other.acquire("deploy", BRIEF, never());
    await taken?.release();
    expect([taken?.tookOver, taken?.lost.aborted]).toEqual([true, false]);
    child.kill("SIGCONT");
    await expect.poll(() => lines).toEqual(["holding", "lost"]);
    expect(await other.tryAcquire("deploy", BRIEF)).toBeUndefined();
    child.kill("SIGUSR2");
    expect((await other.acquire("deploy", BRIEF, never()))?.tookOver).toBe(false);
  });

  test("is known to be lost by the time that its release resolves", async () => {
    const { redis, other } = await setUp();
    const { child, lines } = await frozenHolder(redis.url);
    await other.acquire("deploy", BRIEF, never());
    child.kill("SIGUSR2");
    child.kill("SIGCONT");
    await expect.poll(() => lines).toEqual(["holding", "lost", "released"]);
  });

  test("released in an outage, counts as lost only past its lease, and is free once Redis is back", async () => {
    const { redis, holder, other } = await setUp();
    const [long, brief] = [await holder.tryAcquire("long", LOCK), await holder.tryAcquire("brief", BRIEF)];
    const ordinary = await holder.tryAcquire("seat", { concurrent: 1 });
    await redis.stop();
    await expect.poll(() => ordinary?.lost.aborted).toBe(true);
    await Promise.all([long?.release(), brief?.release()]);
    expect([long?.lost.aborted, brief?.lost.aborted]).toEqual([false, true]);
    await redis.start();
    expect((await other.acquire("long", LOCK, never()))?.tookOver).toBe(false);
  });
});
