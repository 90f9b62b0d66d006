import { pino } from "pino";
import { pause } from "../../src/base/async.ts";
import { Backfill } from "../../src/sessions/index/backfill.ts";
import { openStore } from "../../src/store/open.ts";
import type { Store } from "../../src/store/store.ts";
import { CHANNEL, indexOn } from "../../test/sessions/index/support.ts";
import { recordsOf } from "../../test/support/disk.ts";
import { hasRedis, startRedis } from "../../test/support/redis.ts";
import { count, median, repeat, scaled } from "../measure.ts";
import { type Rig, withBot } from "../rig.ts";
import { atMost, type Row } from "../table.ts";

const VOCABULARY = 50_000;
const AT_ONCE = 200;
const TRIES = 7;
const LESSON = "A rollback alone was not enough.";
/** The words `w1` to `w12` are each in most threads. */
const QUERIES = ["rollback alone", "w1", "w40 w700 w9000 rollback", "w1 w2 w3 w4 w5 w6 w7 w8 w9 w10 w11 w12", ""];

/** Words whose frequencies fall off as in prose. They are the same on every run. */
function wordSource() {
  let seed = 1;
  const word = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return `w${Math.floor(VOCABULARY ** (seed / 2_147_483_647))}`;
  };
  return (length: number) => Array.from({ length }, word).join(" ");
}

/** The log of one real thread, as JSON. */
export async function template(rig: Rig): Promise<string[]> {
  rig.model.script(() => "THE-ANSWER");
  await rig.run("THE-REQUEST");
  await pause(500);
  await rig.stop();
  const store = await openStore(rig);
  const entries = await recordsOf(store, "log:").finally(() => store.close());
  return Array.from(entries.values(), (entry) => JSON.stringify(entry));
}

/** Copies of that thread, by default in one channel, without an index, each with a request of 30 words and an answer of 150. */
export async function storeThreads(
  store: Store,
  log: string[],
  total: number,
  placeOf = (_number: number) => ({ channel: CHANNEL }),
  change = (entry: string, _number: number) => entry,
): Promise<void> {
  const words = wordSource();
  const original = /"run":"(\w+)-/.exec(log.join())?.[1] ?? "";
  const copy = async (number: number) => {
    const id = `s${number}`;
    const [request, answer] = [words(30), `${words(150)}. ${number === total / 2 ? LESSON : ""}`];
    const entries = log.map((entry) =>
      JSON.parse(
        change(entry, number)
          .replaceAll(original, id)
          .replaceAll("THE-REQUEST", request)
          .replaceAll("THE-ANSWER", answer),
      ),
    );
    const header = {
      v: 1,
      ...placeOf(number),
      thread: id,
      title: request.slice(0, 80),
      at: entries[0].at,
      private: false,
    };
    await Promise.all([
      store.set(`session:${id}`, header),
      ...entries.map((entry, position) => store.set(`log:${id}:${position}`, entry)),
    ]);
  };
  await repeat(total, copy, AT_ONCE);
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

async function measure(name: string, store: Store, log: string[]): Promise<Row[]> {
  const total = scaled(100_000);
  await storeThreads(store, log, total);
  const { sessions, index } = indexOn(store);
  const backfill = new Backfill({ sessions, index, log: pino({ enabled: false }), factsOf: () => ({}) });
  const building = await timed(() => backfill.run(0));
  // Nothing that the build left in memory may help.
  const reader = indexOn(store);
  const search = async (query: string) => {
    const found = await reader.ask(query);
    if (!found.includes(query.includes("rollback alone") ? LESSON : "page 2"))
      throw new Error(`"${query}" gave: ${found}`);
  };
  const times: number[] = [];
  for (const query of QUERIES) times.push(median(await repeat(TRIES, () => timed(() => search(query)))));
  const listing = median(await repeat(TRIES, () => timed(() => reader.index.unfinished())));
  const where = `${count(total)} threads in one channel, ${name}`;
  return [
    { measure: `${where}: search, middle query`, unit: "ms", ours: median(times), target: atMost(100) },
    { measure: `${where}: search, slowest query`, unit: "ms", ours: Math.max(...times), target: atMost(100) },
    { measure: `${where}: listing open cards`, unit: "ms", ours: listing, target: atMost(10) },
    { measure: `${where}: indexing them, without rests`, unit: "s", ours: building / 1000 },
  ];
}

/** Times `search_threads` itself, from its arguments to its text, on the real stores. */
export const search = (): Promise<Row[]> =>
  withBot({}, async (rig) => {
    const log = await template(rig);
    const embedded = await openStore({ dataDir: `${rig.dataDir}/search` });
    const rows = await measure("SQLite", embedded, log).finally(() => embedded.close());
    if (!hasRedis) return rows;
    // Only reads are judged, so this Redis need not sync each write.
    const redis = await startRedis(["--appendonly", "no"]);
    const shared = await openStore({ dataDir: rig.dataDir, redis: redis.url });
    return [...rows, ...(await measure("Redis", shared, log).finally(() => shared.close().then(redis.close)))];
  });
