import { join } from "node:path";
import { searchThreadsTool } from "../../src/sessions/index/search-tool.ts";
import { openStore } from "../../src/store/open.ts";
import type { Store } from "../../src/store/store.ts";
import { indexOn } from "../../test/sessions/index/support.ts";
import { hasRedis, startRedis } from "../../test/support/redis.ts";
import { count, median, repeat, scaled, timed } from "../measure.ts";
import { type Rig, withBot } from "../rig.ts";
import { indexThreads, LESSON, storeThreads, template } from "../stored-threads.ts";
import { atMost, type Row } from "../table.ts";
import { apiRows } from "./api.ts";
import { fillLedger, fillTrail, type Location } from "./money.ts";

const IN_ONE_CHANNEL = scaled(100_000);
const TOTAL = IN_ONE_CHANNEL + IN_ONE_CHANNEL / 10;
const DIRECT_MESSAGES = 200;
const TRIES = 7;
/** The words `w1` to `w12` are each in most threads. */
const QUERIES = ["rollback alone", "w1", "w40 w700 w9000 rollback", "w1 w2 w3 w4 w5 w6 w7 w8 w9 w10 w11 w12", ""];

/** Every eleventh thread is not in the first channel: half of those are in others' DMs, and half share nine channels. */
function placeOf({ chat: { channels } }: Rig, number: number) {
  if (number % 11 !== 1) return { channel: channels[0] };
  if (number % 2) return { channel: channels[1 + (number % 9)] };
  return { channel: `slack:D${(number % (22 * DIRECT_MESSAGES)) + 1000}`, direct: true };
}

async function searchRows(rig: Rig, name: string, store: Store, log: string[]): Promise<Row[]> {
  const strangers = (entry: string, number: number) =>
    placeOf(rig, number).direct ? entry.replaceAll(rig.chat.users.ana, `slack:U${number}`) : entry;
  await storeThreads(store, log, TOTAL, (number) => placeOf(rig, number), strangers);
  const building = await timed(() => indexThreads(store));
  // Nothing that the build left in memory may help.
  const { index } = indexOn(store);
  const context = { channel: rig.chat.channels[0], outputChars: 30_000 };
  const search = async (query: string) => {
    const found = String(await searchThreadsTool(index).run({ query }, context as never));
    if (!found.includes(query.includes("rollback alone") ? LESSON : "page 2"))
      throw new Error(`"${query}" gave: ${found}`);
  };
  const times: number[] = [];
  for (const query of QUERIES) times.push(median(await repeat(TRIES, () => timed(() => search(query)))));
  const listing = median(await repeat(TRIES, () => timed(() => index.unfinished())));
  const where = `${count(IN_ONE_CHANNEL)} threads in one channel, ${name}`;
  return [
    { measure: `${where}: search, middle query`, unit: "ms", ours: median(times), target: atMost(100) },
    { measure: `${where}: search, slowest query`, unit: "ms", ours: Math.max(...times), target: atMost(100) },
    { measure: `${where}: listing open cards`, unit: "ms", ours: listing, target: atMost(10) },
    { measure: `Indexing ${count(TOTAL)} threads without rests, ${name}`, unit: "s", ours: building / 1000 },
  ];
}

async function measure(rig: Rig, name: string, location: Location, log: string[]): Promise<Row[]> {
  const store = await openStore(location);
  const rows = await searchRows(rig, name, store, log).finally(() => store.close());
  await fillTrail(location, TOTAL, (number) => ({ run: `s${number}-r1`, channel: placeOf(rig, number).channel }));
  await (await fillLedger(location, rig.chat.channels, IN_ONE_CHANNEL / 5)).close();
  return [...rows, ...(await apiRows(rig, name, location, TOTAL))];
}

/** Times `search_threads` and then the console's routes. Filling a store takes long, so both read the same one. */
export const search = (): Promise<Row[]> =>
  withBot({}, async (rig) => {
    const log = await template(rig);
    const rows = await measure(rig, "SQLite", { dataDir: join(rig.folder, "embedded") }, log);
    if (!hasRedis) return rows;
    // Only reads are judged, so this Redis need not sync each write.
    const redis = await startRedis(["--appendonly", "no"]);
    const shared = measure(rig, "Redis", { dataDir: join(rig.folder, "shared"), redis: redis.url }, log);
    return [...rows, ...(await shared.finally(redis.close))];
  });
