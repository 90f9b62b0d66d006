import { setImmediate } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { toNano } from "../../src/base/money.ts";
import { RESERVATION_MS } from "../../src/ledger/meter.ts";
import { aCall, books, cents, NOON, never, PLACE, refused, reserved, simulated, spend } from "./support.ts";

const DAY = 86_400_000;
const ELSEWHERE = { channel: "slack:C2", thread: "slack:C2:1" };

afterEach(() => void vi.useRealTimers());

test.for(["daily", "monthly"])("fifty racers in two processes stay within a %s cap, and use it up", async (span) => {
  const { open, rows } = await books();
  const ledgers = [open(), open()];
  await Promise.all(
    Array.from({ length: 50 }, async (_, i) => {
      const meter = ledgers[i % 2].meter({ ...PLACE, thread: `t${i}` }, { [span]: 1 });
      for (;;) {
        const outcome = await meter.reserve(aCall({ worst: cents(10) }), never());
        if ("shortfall" in outcome) return expect(outcome.shortfall.spent).toBeGreaterThan(toNano(0.9));
        await setImmediate();
        await outcome.settle(cents(7), false);
      }
    }),
  );
  expect((await rows()).reduce((sum, row) => sum + row.cost, 0)).toBe(toNano(0.91));
});

test("calls that would share a write count each other against the cap", async () => {
  const { open, store } = await books();
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const meter = open().meter(PLACE, { daily: 0.35 });
  const stop = new AbortController();
  const outcomes = Promise.all(Array.from({ length: 10 }, () => meter.reserve(aCall(), stop.signal)));
  while (vi.getTimerCount() < 7 && !(await store.get("ledger:2026-11-18:3"))) await setImmediate();
  stop.abort();
  expect((await outcomes).filter(Boolean)).toHaveLength(3);
});

test("a call behind a reservation waits, and the bus wakes it with the clock standing still", async () => {
  const { meter, store } = await books();
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const first = await reserved(meter({ daily: 0.15 }));
  const second = reserved(meter({ daily: 0.15 }));
  while (vi.getTimerCount() === 0) await setImmediate();
  expect(await store.get("ledger:2026-11-18:1")).toBeUndefined();
  await first.settle(cents(1), false);
  expect((await (await second).settle(cents(1), false)).charge.cost).toBe(toNano(0.01));
});

test("a waiting call gives up on a stop, and leaves nothing behind", async () => {
  const { meter, store } = await books();
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  await reserved(meter({ daily: 0.15 }));
  const stop = new AbortController();
  const waiting = meter({ daily: 0.15 }).reserve(aCall(), stop.signal);
  while (vi.getTimerCount() === 0) await setImmediate();
  stop.abort();
  expect(await waiting).toBeUndefined();
  expect(await store.get("ledger:2026-11-18:1")).toBeUndefined();
});

test("an abandoned reservation stops blocking, counts as an estimate, and yields to a late true figure", async () => {
  const { meter, rows, report } = await books({ bus: undefined });
  const abandoned = await reserved(meter({ daily: 0.15 }));
  vi.useFakeTimers({ toFake: ["setTimeout", "Date"] });
  const waiting = reserved(meter({ daily: 0.15 }));
  while (vi.getTimerCount() === 0) await setImmediate();
  vi.advanceTimersByTime(RESERVATION_MS);
  await (await waiting).release();

  expect(await rows()).toMatchObject([{ cost: toNano(0.02), estimated: true }]);
  expect(await report("today")).toContain("$0.0200** · 1 call (1 estimated)");
  expect(await refused(meter({ daily: 0.11 }))).toMatchObject({ spent: toNano(0.02) });
  await abandoned.settle(cents(3), false);
  expect(await rows()).toMatchObject([{ cost: toNano(0.03), estimated: false }]);
});

test("a daily cap starts afresh each day, while the monthly one adds the days up", async () => {
  const { meter } = await books();
  const budget = { daily: 0.1, monthly: 0.25 };
  await spend(meter(budget), cents(10), { at: NOON - 9 * DAY });
  await spend(meter(budget), cents(10));
  expect(await refused(meter(budget))).toMatchObject({ label: "this channel's daily budget" });
  expect(await refused(meter(budget), { at: NOON + DAY })).toMatchObject({
    label: "this channel's monthly budget",
    cap: toNano(0.25),
    spent: toNano(0.2),
    needed: toNano(0.1),
  });
  await reserved(meter(budget), { at: NOON + 13 * DAY });
  await reserved(meter(budget, ELSEWHERE));
});

test("a person's cap and the bot's cap follow spend into other channels", async () => {
  const { meter } = await books({ botBudget: { daily: 0.25 } });
  const budget = { perPerson: { daily: 0.15 } };
  await spend(meter({}, ELSEWHERE), cents(10));
  expect((await refused(meter(budget))).label).toBe("the requester's own daily budget");
  await spend(meter(budget), cents(10), { user: { id: "slack:U2", name: "Second" } });
  const third = { user: { id: "slack:U3", name: "Third" } };
  expect((await refused(meter(budget), third)).label).toBe("the whole bot's daily budget");
});

test("a run's cap counts a parallel call that the session has not recorded yet", async () => {
  const meter = (await books()).meter({ perRun: 0.15 });
  const first = await reserved(meter, { run: "r1" });
  const second = refused(meter, { run: "r1" });
  await reserved(meter, { run: "r2" });
  await first.settle(cents(8), false);
  const shortfall = await second;
  expect(shortfall).toMatchObject({ scope: "run", spent: toNano(0.08) });
  await reserved(meter, { run: "r1", runSpent: () => toNano(0.08), runGranted: shortfall.extra });
});

test("a grant lets the call through in every process, once for each request, for that period only", async () => {
  const { meter } = await books();
  const [worker, other] = [meter({ monthly: 0.05 }), meter({ monthly: 0.05 })];
  const shortfall = await refused(worker);
  await Promise.all([other, meter()].map((one) => one.topUp("request-1", shortfall, ["slack:U9"])));
  await spend(worker, cents(10));
  expect((await refused(worker, { worst: cents(500) })).cap).toBe(shortfall.cap + shortfall.extra);
  expect((await refused(worker, { at: NOON + 20 * DAY })).cap).toBe(toNano(0.05));
});

test("each cap warns once a period, at 80%", async () => {
  const { meter } = await books();
  const warningsAt = async (count: number, at = NOON) =>
    (await spend(meter({ daily: 1 }), cents(count), { at })).warnings;
  expect(await warningsAt(79)).toEqual([]);
  expect((await Promise.all([warningsAt(1), warningsAt(1)])).flat()).toEqual([
    expect.stringMatching(/^\$0\.8\d00 of this channel's daily budget of \$1\.00 is spent \(8\d%\)\.$/),
  ]);
  expect(await warningsAt(5)).toEqual([]);
  expect(await warningsAt(90, NOON + DAY)).toHaveLength(1);
});

test("a cap of zero allows nothing that costs money", async () => {
  const shortfall = await refused((await books()).meter({ daily: 0 }));
  expect(shortfall.extra).toBeGreaterThanOrEqual(shortfall.needed);
});

test("simulated spend takes nothing from a real budget", async () => {
  const { meter } = await books({ botBudget: { daily: 0.2 } });
  await spend(meter({ daily: 0.2 }), cents(13), { model: simulated });
  expect((await spend(meter({ daily: 0.2 }), cents(20))).charge.simulated).toBe(false);
});
