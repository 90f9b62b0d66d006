import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createModel } from "../../src/agent/models/create.ts";
import { likelyUsage, worstCase } from "../../src/agent/models/estimate.ts";
import { ModelSettings } from "../../src/agent/models/settings.ts";
import { toNano } from "../../src/base/money.ts";
import { startModel } from "../support/model.ts";
import { books, cents, NOON, PLACE, refused, reserved, spend, tokens, unpriced } from "./support.ts";

/** Makes one call to a real server, and enters it as the agent does. */
async function served() {
  const server = await startModel();
  onTestFinished(server.close);
  const model = await createModel("main", ModelSettings.parse(server.config));
  async function call(
    meter,
    { text = "Hello", stopAfter = Number.POSITIVE_INFINITY, crash = false, id = crypto.randomUUID() } = {},
  ) {
    const request = { system: "", messages: [{ role: "user", text }], tools: [], prefix: "p", cacheKey: "k" };
    const worst = worstCase(request, model);
    const reservation = await reserved(meter, { call: id, model, worst, likely: likelyUsage(request, []) });
    const stop = new AbortController();
    let heard = "";
    const onText = (delta) => {
      heard += delta;
      if (heard.length >= stopAfter) stop.abort();
    };
    const reply = await model.call(request, { signal: stop.signal, onText, readFile: async () => undefined });
    if (crash) return;
    if (reply.billed) await reservation.settle(reply.usage ?? likelyUsage(request, reply.parts), !reply.usage);
    else await reservation.release();
  }
  return { server, call };
}

test("calls that end in a tool call count, with usage from a trailing chunk", async () => {
  const [{ meter, report }, { server, call }] = [await books(), await served()];
  const usage = { input: 1000, output: 100 };
  server.script(() => (server.requests.length < 3 ? { calls: [{ name: "grep" }], usage } : { text: "Done.", usage }));
  for (let i = 0; i < 3; i++) await call(meter());
  expect(await report("today")).toContain("**Today: $0.0135** · 3 calls · 3,000 tokens in, 300 out");
});

test("a stop 200 tokens into the answer to a long prompt is an estimate that counts against the budget", async () => {
  const [{ meter, rows }, { server, call }] = [await books(), await served()];
  server.script(() => ({ text: "word ".repeat(160), end: "hang" }));
  await call(meter(), { text: "abc ".repeat(20_000), stopAfter: 800 });
  const [row] = await rows();
  expect(row).toMatchObject({
    estimated: true,
    usage: { input: expect.closeTo(20_000, -2), output: expect.closeTo(200, -1) },
  });
  expect((await refused(meter({ daily: 0.1 }))).spent).toBe(row.cost);
});

test("each kind of token is priced once, and the price is kept with the row", async () => {
  const { meter, rows } = await books();
  await spend(meter(), tokens({ input: 10, cacheWrite: 50_000, output: 100 }), { purpose: "compaction" });
  expect(await rows()).toMatchObject([
    { cost: toNano(0.00002 + 0.125 + 0.001), price: { input: 2, cacheWrite: 2.5 }, purpose: "compaction", ...PLACE },
  ]);
});

test("midnight on a month's last day, in the configured zone, parts days and months", async () => {
  const { meter, open, report } = await books({ timezone: "Europe/Berlin" });
  const midnight = Date.parse("2026-10-31T23:00:00Z");
  const before = await reserved(meter(), { at: midnight - 1 });
  await spend(meter(), cents(2), { at: midnight });
  await before.settle(cents(1), false);
  expect(await open().dates()).toEqual(["2026-10-31", "2026-11-01"]);
  expect(await report("last month")).toContain("(2026-10): $0.0100**");
  expect(await report("month")).toContain("This month: $0.0200**");
});

test("an unknown price is null", async () => {
  const { meter } = await books();
  expect((await spend(meter(), cents(1), { model: unpriced })).charge.cost).toBeNull();
});

test("recovery enters an open call once, finds a settled one, and invents none", async () => {
  const { meter, rows } = await books();
  const busy = meter();
  for (let i = 0; i < 140; i++) await spend(busy, cents(1), { call: `c${i}`, at: NOON + i });
  const frozen = await reserved(busy, { call: "open" });
  await (await reserved(busy, { call: "released" })).release();

  const estimate = { cost: toNano(0.02), estimated: true };
  expect(await Promise.all([meter().recover("open", NOON), meter().recover("open", NOON)])).toMatchObject([
    estimate,
    estimate,
  ]);
  expect((await frozen.settle(cents(9), false)).charge).toMatchObject(estimate);
  for (const i of [0, 70, 139]) expect(await meter().recover(`c${i}`, NOON + i)).toMatchObject({ estimated: false });
  expect(await meter().recover("released", NOON)).toBeUndefined();
  expect(await meter().recover("never", NOON)).toBeUndefined();
  expect(await rows()).toHaveLength(141);
});

test("a settlement whose write landed but was reported as failed is not entered again", async () => {
  const { meter, rows, store } = await books();
  const reservation = await reserved(meter());
  const createAll = store.createAll.bind(store);
  vi.spyOn(store, "createAll").mockImplementationOnce(async (entries) => {
    await createAll(entries);
    throw new Error("connection lost");
  });
  await expect(reservation.settle(cents(1), false)).rejects.toThrow("connection lost");
  await reservation.settle(cents(1), false);
  expect(await rows()).toHaveLength(1);
});

test("a crowd's calls share their writes, and each is entered once", async () => {
  const { open, rows, store } = await books();
  const ledger = open();
  const appends = vi.spyOn(store, "createAll");
  const meters = Array.from({ length: 100 }, (_, i) => ledger.meter({ ...PLACE, thread: `t${i}` }, { daily: 20 }));
  const reservations = await Promise.all(meters.map((meter) => reserved(meter)));
  expect(appends.mock.calls.length).toBeLessThan(10);
  await Promise.all(reservations.flatMap((each) => [each.settle(cents(1), false), each.settle(cents(1), false)]));
  expect((await rows()).map(({ cost }) => cost)).toEqual(Array(100).fill(toNano(0.01)));
  const [day] = await open().read(["2026-11-18"]);
  expect(day.totals.stored()).toEqual(ledger.day("2026-11-18").totals.stored());
  expect(day.reservations.size).toBe(0);
});

test.for([true, false])(
  "a shared write that fails (landed: %s) loses and doubles none of its calls",
  async (landed) => {
    const { open, rows, store } = await books();
    const meter = open().meter(PLACE, {});
    const reservations = await Promise.all(Array.from({ length: 5 }, () => reserved(meter)));
    const createAll = store.createAll.bind(store);
    vi.spyOn(store, "createAll").mockImplementationOnce(async (entries) => {
      expect(entries).toHaveLength(5);
      if (landed) await createAll(entries);
      throw new Error("connection lost");
    });
    const outcomes = await Promise.allSettled(reservations.map((each) => each.settle(cents(1), false)));
    expect(outcomes.map(({ reason }) => reason?.message)).toEqual(["connection lost", ...Array(4)]);
    await reservations[0].settle(cents(1), false);
    expect((await rows()).map(({ estimated }) => estimated)).toEqual(Array(5).fill(false));
  },
);

test("over stops, faults and crashes, the ledger equals the bill and marks each gap", async () => {
  const { server, call } = await served();
  const fate = fc.constantFrom("fine", "fine", "stop", "crash", "silent", "refused", "cut", "early", "error");
  const step = fc.record({
    fate,
    input: fc.integer({ min: 500, max: 9000 }),
    cached: fc.nat(499),
    output: fc.nat(900),
  });
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 12 }), async (steps) => {
    const { meter, rows } = await books();
    server.requests.length = 0;
    server.script(({ prompt }) => {
      const { fate, ...usage } = steps[Number(prompt)];
      if (fate === "refused") return { status: 503 };
      const end = fate === "stop" ? "hang" : ["cut", "early", "error"].find((one) => one === fate);
      return { text: "An answer.", end, usage: fate === "silent" ? null : usage };
    });
    await Promise.all(
      steps.map(async ({ fate }, i) => {
        await call(meter(), {
          id: `${i}`,
          text: `${i}`,
          crash: fate === "crash",
          stopAfter: fate === "stop" ? 1 : undefined,
        });
        if (fate === "crash") await meter().recover(`${i}`, NOON);
      }),
    );
    const entered = await rows();
    const billed = server.requests.filter((request) => request.billed);
    expect(entered.map((row) => row.call).sort()).toEqual(billed.map((request) => request.prompt).sort());
    for (const row of entered) {
      const { input, cached, output } = billed.find(({ prompt }) => prompt === row.call).billed;
      expect(row.estimated).toBe(steps[Number(row.call)].fate !== "fine");
      if (row.estimated) expect(row.cost).toBeGreaterThan(0);
      else expect(row.cost).toBe((input - cached) * 3000 + cached * 300 + output * 15_000);
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 20 });
});
