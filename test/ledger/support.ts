import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import type { Usage } from "../../src/agent/messages.ts";
import type { Meter, MeteredCall, Reservation } from "../../src/agent/meter.ts";
import type { Model } from "../../src/agent/models/model.ts";
import { scriptedModel } from "../../src/agent/models/scripted.ts";
import { Ledger, type LedgerOptions } from "../../src/ledger/ledger.ts";
import { costReport } from "../../src/ledger/report.ts";
import type { Budget } from "../../src/ledger/settings.ts";
import { localScheduler } from "../../src/scheduler/local.ts";
import { openStore } from "../../src/store/open.ts";

export const NOON = Date.parse("2026-11-18T12:00:00Z");
export const never = () => new AbortController().signal;
export const PLACE = { channel: "slack:C1", thread: "slack:C1:1" };

export const simulated = scriptedModel("demo", () => ({}));
/** A thousand output tokens cost a cent. */
const priced: Model = {
  ...scriptedModel("main", () => ({})),
  id: "big-1",
  simulated: false,
  price: () => ({ input: 2, output: 10, cachedInput: 0.2, cacheWrite: 2.5 }),
};
export const unpriced: Model = { ...priced, name: "mystery", price: () => undefined };

export const tokens = (usage: Partial<Usage>): Usage => ({
  input: 0,
  cachedInput: 0,
  cacheWrite: 0,
  output: 0,
  ...usage,
});
export const cents = (count: number) => tokens({ output: count * 1000 });

export const aCall = (call: Partial<MeteredCall> = {}): MeteredCall => ({
  call: randomUUID(),
  at: NOON,
  run: randomUUID(),
  user: { id: "slack:U1", name: "Requester" },
  purpose: "answer",
  model: priced,
  worst: cents(10),
  likely: cents(2),
  runSpent: () => 0,
  runGranted: 0,
  ...call,
});

export async function reserved(meter: Meter, call: Partial<MeteredCall> = {}): Promise<Reservation> {
  const outcome = await meter.reserve(aCall(call), never());
  if (!outcome || "shortfall" in outcome) throw new Error(`Not reserved: ${JSON.stringify(outcome)}`);
  return outcome;
}

export async function refused(meter: Meter, call: Partial<MeteredCall> = {}) {
  const outcome = await meter.reserve(aCall(call), never());
  if (!outcome || !("shortfall" in outcome)) throw new Error("Not refused.");
  return outcome.shortfall;
}

export const spend = async (meter: Meter, usage: Usage, call: Partial<MeteredCall> = {}) =>
  (await reserved(meter, { worst: usage, ...call })).settle(usage, false);

/** Each `open()` is a ledger with nothing in memory, as in another process. */
export async function books(options: Partial<LedgerOptions> = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), "threadhand-ledger-"));
  const store = await openStore({ dataDir });
  const scheduler = localScheduler(store, { log: pino({ level: "silent" }) });
  onTestFinished(async () => {
    await scheduler.close();
    await store.close();
    rmSync(dataDir, { recursive: true });
  });
  const open = () => new Ledger(store, { timezone: "UTC", bus: scheduler.bus, ...options });
  return {
    dataDir,
    store,
    open,
    meter: (budget: Budget = {}, place = PLACE) => open().meter(place, budget),
    report: (args = "", rest = {}) =>
      costReport(open(), { channel: PLACE.channel, args, budget: {}, now: NOON, ...rest }),
    async rows() {
      const ledger = open();
      const rows = [];
      for (const date of await ledger.dates()) for await (const row of ledger.day(date).rows()) rows.push(row);
      return rows;
    },
  };
}
