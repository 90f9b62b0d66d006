import { setImmediate as turn } from "node:timers/promises";
import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MemoryLimiter } from "../../src/scheduler/local/limiter.ts";
import { localScheduler } from "../../src/scheduler/local.ts";
import { openStore } from "../../src/store/open.ts";
import { all, closing, tempFolder } from "../store/support.ts";
import { log, never } from "./support.ts";

const DAY = 86_400_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

let writing = 0;

/** Moves the clock on, timer by timer. The disk works in real time, so the clock waits for it. */
async function advance(ms: number) {
  let reached = false;
  setTimeout(() => {
    reached = true;
  }, ms);
  for (;;) {
    do await turn();
    while (writing);
    if (reached) return;
    vi.advanceTimersToNextTimer();
  }
}

/** A real store that counts its calls, and fails those that `fails` picks, before or after they take effect. */
async function setUp() {
  const real = closing(await openStore({ dataDir: tempFolder() }));
  const world = { calls: 0, keysRead: 0, fails: (): boolean => false };
  const fault = () => {
    if (world.fails()) throw new Error("disk fault");
  };
  const write = async (work: () => Promise<void>) => {
    world.calls++;
    fault();
    writing++;
    await work().finally(() => writing--);
    fault();
  };
  const store = {
    set: (key, value) => write(() => real.set(key, value)),
    delete: (...keys) => write(() => real.delete(...keys)),
    async *keys(prefix) {
      world.calls++;
      fault();
      for await (const key of real.keys(prefix)) {
        world.keysRead++;
        yield key;
      }
    },
  };
  return { world, real, open: () => closing(localScheduler(store, { log })) };
}

test("a wake reaches its handler with no timer in between", async () => {
  const queue = (await setUp()).open().queue("runs");
  const handled = new Promise((resolve) => void queue.serve(async (key) => resolve(key)));
  await queue.wake("key");
  expect(await handled).toBe("key");
  expect(vi.getTimerCount()).toBe(0);
});

test("many waiting timers cost one real timer, one key at start-up, and no polling", async () => {
  const { open, world, real } = await setUp();
  const queue = open().queue("runs");
  for (let i = 0; i < 300; i++) await queue.wakeAt(`key${i}`, Date.now() + 40 * DAY + (i % 2));
  const handler = vi.fn(async () => {});
  await queue.serve(handler);
  await advance(0);
  expect([vi.getTimerCount(), world.keysRead]).toEqual([1, 1]);
  const { calls } = world;
  // One timer cannot wait 25 days.
  for (const ms of [20 * DAY, 20 * DAY - 1]) await advance(ms);
  expect([world.calls, handler.mock.calls.length]).toEqual([calls, 0]);
  await advance(100);
  expect(handler).toHaveBeenCalledTimes(300);
  expect([vi.getTimerCount(), await all(real.keys(""))]).toEqual([0, []]);
});

test("a failing handler backs off to a cap, and a new wake does not wait for it", async () => {
  const queue = (await setUp()).open().queue("runs");
  const tries: number[] = [];
  await queue.serve(async () => {
    tries.push(Date.now());
    throw new Error("always");
  });
  await queue.wake("key");
  await advance(36_000);
  expect(tries.slice(1).map((time, i) => time - tries[i])).toEqual([250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]);
  await queue.wake("key");
  await advance(0);
  expect(tries.at(-1)).toBe(Date.now());
});

test("after close it touches nothing, though its store was failing", async () => {
  const { open, world } = await setUp();
  const scheduler = open();
  const queue = scheduler.queue("runs");
  await queue.wake("pending");
  await queue.wakeAt("timer", Date.now() + 100);
  const handler = vi.fn(async () => {
    world.fails = () => true;
  });
  await queue.serve(handler);
  await advance(1000);
  await scheduler.close();
  const before = [world.calls, handler.mock.calls.length];
  await expect(scheduler.queue("new").wake("key")).rejects.toThrow("closed");
  await advance(0);
  expect(vi.getTimerCount()).toBe(0);
  await advance(DAY);
  expect([world.calls, handler.mock.calls.length]).toEqual(before);
});

test("no change or timer goes unhandled, whatever faults and crashes come between", async () => {
  const { open, world, real } = await setUp();
  const step = fc.record({
    act: fc.constantFrom("wake", "wake", "timer", "crash"),
    key: fc.constantFrom("a", "b"),
    takesMs: fc.nat(30),
    thenMs: fc.nat(30),
  });
  const faults = fc.array(fc.nat(4), { maxLength: 60, size: "max" });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 20, size: "max" }), faults, async (steps, dice) => {
    const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
    const rolls = [...dice];
    world.fails = () => rolls.pop() === 0;
    // Each entry is crossed off by a handler that began once it was due.
    const owed = new Set<{ key: string; due: number }>();
    let overlaps = 0;
    const boot = async () => {
      const scheduler = open();
      const life = { ...scheduler, runs: scheduler.queue("runs"), dead: false };
      const busy = new Set();
      await life.runs.serve(async (key, signal) => {
        const found = [...owed].filter((debt) => debt.key === key && debt.due <= Date.now());
        if (busy.has(key)) overlaps++;
        busy.add(key);
        await sleep(10);
        busy.delete(key);
        if (signal.aborted || world.fails()) throw new Error("failed");
        for (const debt of found) owed.delete(debt);
      });
      return life;
    };
    let life = await boot();
    for (const { act, key, takesMs, thenMs } of steps) {
      const mine = life;
      const due = Date.now() + takesMs + 1;
      if (act === "crash") {
        life.dead = true;
        await life.close();
        life = await boot();
      } else if (act === "timer") {
        await life.runs.wakeAt(key, due).then(
          () => owed.add({ key, due }),
          () => {},
        );
      } else {
        const change = () => sleep(takesMs).then(() => void (mine.dead || owed.add({ key, due: 0 })));
        life.runs.wake(key, change).catch(() => {});
      }
      await advance(thenMs);
    }
    await advance(DAY);
    await life.close();
    expect([[...owed], overlaps, await all(real.keys(""))]).toEqual([[], 0, []]);
  });
  await fc.assert(property, { seed: 6, numRuns: 150 });
});

test("a rate holds over any minute, and an idle key leaves nothing behind", async () => {
  const limiter = new MemoryLimiter();
  const start = Date.now();
  const granted: number[] = [];
  const call = async () => {
    const permit = await limiter.acquire("model", { perMinute: 2, concurrent: 5 }, never());
    granted.push((Date.now() - start) / 1000);
    await permit?.release();
  };
  void call();
  await limiter.pause("paused", 5000);
  await vi.advanceTimersByTimeAsync(59_000);
  for (const _ of [1, 2, 3, 4]) void call();
  await vi.advanceTimersByTimeAsync(180_000);
  expect(granted).toEqual([0, 59, 60, 119, 120]);
  expect([limiter.size, vi.getTimerCount()]).toEqual([0, 0]);
});
