import { describe, expect, test } from "vitest";
import { localScheduler } from "../../src/scheduler/local.ts";
import { redisScheduler } from "../../src/scheduler/redis.ts";
import { openStore } from "../../src/store/open.ts";
import { closing, tempFolder } from "../store/support.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { gate, log, never } from "./support.ts";

describe.for(["local", "redis"])("the %s scheduler", (kind) => {
  const it = test.skipIf(kind === "redis" && !hasRedis);

  async function setUp() {
    const url = kind === "redis" ? closing(await startRedis()).url : undefined;
    const store = closing(await openStore({ dataDir: tempFolder() }));
    const open = async () => closing(url ? await redisScheduler(url, { log }) : localScheduler(store, { log }));
    const scheduler = await open();
    const woken: string[] = [];
    const note = async (key: string) => void woken.push(key);
    return { ...scheduler, open, queue: scheduler.queue("runs"), named: scheduler.queue, woken, note };
  }

  it("keeps and merges wakes until their own queue is served", async () => {
    const { queue, named, woken, note } = await setUp();
    for (const key of ["slack:C1:1.2", "7", "slack:C1:1.2"]) await queue.wake(key);
    await named("runs:other").wake("elsewhere");
    expect(named("runs")).toBe(queue);
    expect(await queue.depth()).toBe(2);
    await queue.serve(note);
    await expect.poll(() => queue.depth()).toBe(0);
    expect(woken.sort()).toEqual(["7", "slack:C1:1.2"]);
    expect(await named("runs:other").depth()).toBe(1);
  });

  it("follows a running handler with one more, never beside it", async () => {
    const { queue } = await setUp();
    const steps: string[] = [];
    const { open, opened } = gate();
    await queue.serve(async () => {
      steps.push("begin");
      await opened;
      steps.push("end");
    });
    await queue.wake("key");
    await expect.poll(() => steps).toEqual(["begin"]);
    for (const _ of [1, 2, 3]) await queue.wake("key");
    open();
    await expect.poll(() => queue.depth()).toBe(0);
    expect(steps).toEqual(["begin", "end", "begin", "end"]);
  });

  it("handles hundreds of keys at once, and sees the last change of each", async () => {
    const { queue } = await setUp();
    const keys = Array.from({ length: 300 }, (_, i) => `key${i}`);
    const [written, seen] = [new Map(), new Map()];
    const { open, opened } = gate();
    await queue.serve(async (key) => {
      seen.set(key, written.get(key));
      await opened;
    });
    const write = (value: number) =>
      Promise.all(keys.map((key) => queue.wake(key, async () => void written.set(key, value))));
    await write(1);
    await expect.poll(() => seen.size).toBe(300);
    open();
    await write(2);
    await expect.poll(() => new Set(seen.values())).toEqual(new Set([2]));
  });

  it("tries a failed handler again", async () => {
    const { queue } = await setUp();
    let tries = 0;
    await queue.serve(async () => {
      if (++tries < 3) throw new Error("not yet");
    });
    await queue.wake("key");
    await expect.poll(async () => [tries, await queue.depth()]).toEqual([3, 0]);
  });

  it("reports a failed change, and wakes the key in case it landed", async () => {
    const { queue, woken, note } = await setUp();
    await queue.serve(note);
    await expect(queue.wake("key", () => Promise.reject(new Error("timed out")))).rejects.toThrow("timed out");
    await expect.poll(() => woken).toContain("key");
  });

  it("wakes a key whose process died between the change and the wake", async () => {
    const { queue, close, open, woken, note } = await setUp();
    const changed = gate();
    void queue.wake("key", () => new Promise(changed.open));
    await changed.opened;
    await close();
    await (await open()).queue("runs").serve(note);
    await expect.poll(() => woken).toContain("key");
  });

  it("fires timers once, in order, never early, and across a restart", async () => {
    const { queue, close, open } = await setUp();
    const now = Date.now();
    const times = { past: now - 5000, soon: now + 500.5, later: now + 1500, distant: now + 90 * 86_400_000 };
    for (const [key, time] of [...Object.entries(times), ...Object.entries(times)]) await queue.wakeAt(key, time);
    await expect(queue.wakeAt("key", Number.NaN)).rejects.toThrow("not a time");
    await close();
    const fired: string[] = [];
    await (await open()).queue("runs").serve(async (key) => void fired.push(Date.now() >= times[key] ? key : "early"));
    await expect.poll(() => fired).toEqual(["past", "soon", "later"]);
  });

  it("does not let a waiting timer hold back a wake", async () => {
    const { queue, woken, note } = await setUp();
    await queue.serve(note);
    await queue.wakeAt("key", Date.now() + 86_400_000);
    expect(await queue.depth()).toBe(0);
    await queue.wake("key");
    await expect.poll(() => woken).toEqual(["key"]);
  });

  it("drains: finishes what runs, and leaves the rest to the next process", async () => {
    const { queue, close, open, woken, note } = await setUp();
    const steps: string[] = [];
    const running = gate();
    await queue.serve(async (key) => {
      steps.push(key);
      await running.opened;
      steps.push("finished");
    });
    await queue.wake("first");
    await expect.poll(() => steps).toEqual(["first"]);
    const drained = queue.drain().then(() => steps.push("drained"));
    await queue.wake("second");
    running.open();
    await drained;
    await close();
    await (await open()).queue("runs").serve(note);
    await expect.poll(() => woken).toEqual(["second"]);
    expect(steps).toEqual(["first", "finished", "drained"]);
  });

  it("closes without waiting for a handler, which loses its key to the next process", async () => {
    const { queue, close, open, woken, note } = await setUp();
    const signals: AbortSignal[] = [];
    await queue.serve((_, signal) => new Promise(() => signals.push(signal)));
    await queue.wake("key");
    await expect.poll(() => signals).toHaveLength(1);
    await close();
    expect(signals[0].aborted).toBe(true);
    await expect(queue.wake("late")).rejects.toThrow();
    await (await open()).queue("runs").serve(note);
    await expect.poll(() => woken).toEqual(["key"]);
  });

  it("delivers bus messages in order, past a failing listener, until told to stop", async () => {
    const { bus } = await setUp();
    const [early, late]: unknown[][] = [[], []];
    await bus.subscribe("drafts", () => {
      throw new Error("a bad listener");
    });
    const stop = await bus.subscribe("drafts", (message) => early.push(message));
    await bus.subscribe("drafts", (message) => late.push(message));
    bus.publish("other", 0);
    for (const n of [1, 2]) bus.publish("drafts", { n });
    await expect.poll(() => early).toEqual([{ n: 1 }, { n: 2 }]);
    stop();
    bus.publish("drafts", { n: 3 });
    await expect.poll(() => late).toHaveLength(3);
    expect(early).toHaveLength(2);
  });

  it("caps concurrency, and a second release frees nothing more", async () => {
    const { limiter } = await setUp();
    const take = (key = "tool") => limiter.tryAcquire(key, { concurrent: 2 });
    const [first, second, third] = [await take(), await take(), await take()];
    expect([first, second, third, await take("other")].map(Boolean)).toEqual([true, true, false, true]);
    await first?.release();
    await first?.release();
    expect([await take(), await take()].map(Boolean)).toEqual([true, false]);
  });

  it("serves the line in order, without those who left it", async () => {
    const { limiter } = await setUp();
    const holder = await limiter.acquire("lock", { concurrent: 1 }, never());
    const leaving = new AbortController();
    const served: number[] = [];
    const line = [0, 1, 2, 3, 4].map(async (place) => {
      const permit = await limiter.acquire("lock", { concurrent: 1 }, place % 2 ? never() : leaving.signal);
      if (permit) served.push(place);
      await permit?.release();
    });
    leaving.abort();
    await Promise.all([line[0], line[2], line[4]]);
    expect(served).toEqual([]);
    await holder?.release();
    await Promise.all(line);
    expect(served).toEqual([1, 3]);
    expect(await limiter.acquire("lock", { concurrent: 1 }, leaving.signal)).toBeUndefined();
  });

  it("grants exactly the rate, whatever is released", async () => {
    const { limiter } = await setUp();
    const take = () => limiter.tryAcquire("model", { perMinute: 50 });
    const permits = (await Promise.all(Array.from({ length: 300 }, take))).filter(Boolean);
    expect(permits).toHaveLength(50);
    await permits[0]?.release();
    expect(await take()).toBeUndefined();
  });

  it("grants nothing during a pause, which a shorter one does not cut", async () => {
    const { limiter } = await setUp();
    const start = Date.now();
    await limiter.pause("model", 300);
    await limiter.pause("model", 1);
    expect(await limiter.acquire("model", {}, never())).toBeDefined();
    expect(Date.now() - start).toBeGreaterThanOrEqual(299);
  });
});
