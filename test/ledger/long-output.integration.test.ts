import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test, vi } from "vitest";
import { BLOCK } from "../../src/audit/blocks.ts";
import { rangeMatcherOf } from "../../src/audit/filter.ts";
import { hashOf } from "../../src/audit/link.ts";
import { AuditTrail } from "../../src/audit/trail.ts";
import { printRows } from "../../src/cli/table.ts";
import { finished, launch } from "../support/process.ts";
import { books, cents, NOON, PLACE, spend } from "./support.ts";

const HOUR = 3_600_000;
const recordAt = (at: number) => ({
  at,
  kind: "tool" as const,
  run: "r",
  requester: "a (slack:U1)",
  subject: "grep",
  by: [],
  outcome: "ok",
});

/** A trail without an index, with one link for each of the times. */
async function trailOf(times: number[]) {
  const world = await books();
  let hash = "";
  await Promise.all(
    times.map((at, slot) => {
      const body = { session: `s${slot}`, ...PLACE, upTo: 1, records: [recordAt(at)] };
      hash = hashOf(hash, body);
      return world.store.set(`audit:${slot}`, { v: 1, ...body, hash });
    }),
  );
  await world.store.set("head:audit", { v: 1, length: times.length, hash });
  const trail = new AuditTrail(world.store);
  /** The times of the records that a search reads. */
  async function read(filter) {
    const found = [];
    for await (const { at } of trail.records(rangeMatcherOf(filter, "UTC", NOON))) found.push(at);
    return found;
  }
  return { ...world, trail, read };
}

const hourly = (count: number) => Array.from({ length: count }, (_, slot) => NOON - (count - 1 - slot) * HOUR);

test("a search by time reads only the blocks that can match, also of records that were copied late", async () => {
  const times = hourly(4 * BLOCK + 10);
  times[3 * BLOCK + 500] = times[0];
  const { trail, store, read } = await trailOf(times);
  expect(await read({ since: "24h" })).toEqual(times);
  await trail.index();

  const listings = vi.spyOn(store, "keys");
  expect(await read({ since: "24h" })).toEqual(times.slice(3 * BLOCK));
  expect(await read({ until: new Date(times[5]).toISOString() })).toEqual([
    ...times.slice(0, BLOCK),
    ...times.slice(3 * BLOCK),
  ]);
  expect(listings).not.toHaveBeenCalled();
  await store.delete("audit:3001", "audit:3999", "audit:4000");
  expect(await read({ since: "24h" })).toHaveLength(BLOCK + 7);
});

test("the link that fills a block indexes it, and an edited index is found", async () => {
  const { trail, store, read } = await trailOf(hourly(BLOCK - 1).map((at) => at - 100 * HOUR));
  await trail.catchUp({ id: "last", place: PLACE, auditables: [{ position: 0, record: recordAt(NOON - 99 * HOUR) }] });
  expect(await read({ since: "24h" })).toEqual([]);
  expect(await trail.verify()).toMatchObject({ intact: true, records: BLOCK });
  await store.set("audit-times:0", { v: 1, earliest: 0, latest: NOON - 100 * HOUR });
  expect(await trail.verify()).toMatchObject({ intact: false, problem: expect.stringContaining("entry 999") });
});

test("a long table is printed as it is read, under one heading", async () => {
  let printed = "";
  const out = new PassThrough().on("data", (text) => {
    printed += text;
  });
  function* rows() {
    for (let n = 0; n < 2500; n++) yield { n, late: n === 2499 && printed !== "" };
  }
  await printRows(rows(), "table", out);
  const lines = printed.trimEnd().split("\n");
  expect([lines.length, lines[0], lines[1], lines.at(-1)]).toEqual([2501, "  N  LATE", "  0  false", "2499  true"]);
});

test("a reader that leaves early is no error, and a failed check keeps its exit code", async () => {
  const { dataDir, meter, store } = await trailOf(hourly(3000));
  await spend(meter(), cents(1), { at: Date.now() });
  await store.delete("head:audit");
  writeFileSync(join(dataDir, "threadhand.yaml"), "dataDir: .\n");
  for (const [command, code, afterFirstLine] of [
    ["cost", 0],
    ["cost --csv", 0],
    ["audit", 0, true],
    ["audit --json", 0, true],
    ["audit verify --json", 1],
  ] as const) {
    const running = launch(dataDir, command.split(" "));
    if (afterFirstLine) await once(running.child.stdout, "data");
    running.child.stdout.destroy();
    expect({ command, ...(await finished(running)) }).toMatchObject({ command, code, stderr: "" });
  }
});
