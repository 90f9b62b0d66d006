import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toNano } from "../../src/base/money.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { costReport } from "../../src/ledger/report.ts";
import { threadhand } from "../support/process.ts";
import { books, cents, NOON, PLACE, refused, reserved, spend } from "./support.ts";

const HOUR = 3_600_000;
const [EAST, WEST] = ["Pacific/Kiritimati", "Pacific/Pago_Pago"];

/** Each use of a zone is a fresh process with that `timezone`, on one store. */
async function zones() {
  const { store, dataDir, rows } = await books();
  const meter = (timezone, budget = {}) => new Ledger(store, { timezone }).meter(PLACE, budget);
  const report = (timezone, args, now) =>
    costReport(new Ledger(store, { timezone }), { channel: PLACE.channel, args, budget: { daily: 1 }, now });
  return { meter, report, dataDir, rows };
}

test.for([
  [EAST, WEST, "2026-11-18T12:00Z"],
  [WEST, EAST, "2026-11-18T12:00Z"],
  [EAST, WEST, "2026-11-18T10:30Z"],
  ["UTC", "America/Los_Angeles", "2026-12-01T02:00Z"],
  ["America/Los_Angeles", "UTC", "2026-12-01T02:00Z"],
])("spend stays in the report and under the caps from %s to %s at %s", async ([before, after, time]) => {
  const { meter, report } = await zones();
  const at = Date.parse(time);
  await spend(meter(before), cents(95), { at });
  for (const budget of [{ daily: 1 }, { monthly: 1 }, { perPerson: { daily: 1 } }])
    expect((await refused(meter(after, budget), { at })).spent).toBe(toNano(0.95));
  expect(await report(after, "", at)).toMatch(
    /Today: \$0\.9500.*month: \$0\.9500.*left today: \$0\.0500.*:1`: \$0\.9500/s,
  );
  // When the old zone's date comes in the new one, the spend is not counted again.
  await reserved(meter(after, { daily: 1 }), { at: at + 24 * HOUR });
});

test("a day's calls are parted at the new zone's midnight, each counted once, and parted back", async () => {
  const { meter, report, dataDir } = await zones();
  const midnight = Date.parse("2026-11-17T23:00Z");
  for (let i = -30; i < 20; i++) await spend(meter("UTC"), cents(1), { at: midnight + i * 60_000 });
  await spend(meter("Europe/Berlin"), cents(5), { at: NOON });
  expect(await report("Europe/Berlin", "", NOON)).toMatch(
    /Today: \$0\.2500.*\$0\.5500.*11-17 \S+ \$0\.3000\n11-18 \S+ \$0\.2500/s,
  );
  expect(await report("UTC", "", NOON)).toMatch(/Today: \$0\.0500.*month: \$0\.5500/s);

  writeFileSync(join(dataDir, "threadhand.yaml"), "dataDir: .\ntimezone: Europe/Berlin\n");
  const { stdout } = await threadhand(dataDir, ["cost", "2026-11-18", "--json"]);
  expect(stdout.match(/"day":"[^"]*"/g)).toEqual(Array(21).fill('"day":"2026-11-18"'));
});

test("a call that was under way at the change is recovered once", async () => {
  const { meter, rows } = await zones();
  await reserved(meter(EAST), { call: "open" });
  await spend(meter(EAST), cents(3), { call: "settled" });
  for (const _ of [1, 2]) expect(await meter(WEST).recover("open", NOON)).toMatchObject({ cost: toNano(0.02) });
  expect(await meter(WEST).recover("settled", NOON)).toMatchObject({ cost: toNano(0.03) });
  expect(await rows()).toHaveLength(2);
});

test("what was allowed for today holds after the change, and not again tomorrow", async () => {
  const { meter } = await zones();
  const budget = { daily: 0.05 };
  await meter(EAST).topUp("card", await refused(meter(EAST, budget)), ["slack:U9"]);
  await reserved(meter(WEST, budget));
  expect((await refused(meter(WEST, budget), { at: NOON + 24 * HOUR })).cap).toBe(toNano(0.05));
});
