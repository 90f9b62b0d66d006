import { isDeepStrictEqual } from "node:util";
import { pino } from "pino";
import { messageOf, SetupError } from "../base/errors.ts";
import { redisAddress } from "../base/redis.ts";
import { plural } from "../base/text.ts";
import { parsePending } from "../scheduler/local/pending.ts";
import { redisScheduler } from "../scheduler/redis.ts";
import { loadSettings } from "../settings/load.ts";
import { redisWarnings } from "../store/diagnose.ts";
import { lockFolder } from "../store/lock.ts";
import { existingStoreFile } from "../store/open.ts";
import { openRedis } from "../store/redis.ts";
import { openSqlite } from "../store/sqlite.ts";
import type { Store } from "../store/store.ts";

const BATCH = 100;

export async function run(options: { config?: string; to: string }): Promise<void> {
  if (!/^rediss?:\/\/./.test(options.to)) {
    throw new SetupError("--to is not a Redis URL.", "Give one such as redis://127.0.0.1:6379.");
  }
  const { dataDir } = await loadSettings({ config: options.config, role: "reader" });
  const file = existingStoreFile(dataDir);
  const unlock = await lockFolder(dataDir, "bot");
  const { records, wakes } = await migrate(file, options.to).finally(unlock);
  const copied = `${plural(records, "record")} and ${plural(wakes, "pending wake")}`;
  console.log(`Copied ${copied} to Redis at ${redisAddress(options.to)}, and compared every record.`);
  for (const finding of await redisWarnings(options.to)) {
    if (finding.status !== "ok") console.log(`Warning: ${finding.detail} ${finding.fix}`);
  }
  console.log("Set `redis:` to that URL in the config before you start the bot again.");
  console.log(`${file} is unchanged. Keep ${dataDir}: the workspaces stay there.`);
}

/** Only ever adds to the target, so a second attempt carries on where the first one stopped. */
async function migrate(file: string, url: string): Promise<{ records: number; wakes: number }> {
  const source = openSqlite(file);
  let target: Store | undefined;
  try {
    target = await openRedis(url);
    const foreign = await firstDifference(target, source);
    if (foreign !== undefined) {
      throw new SetupError(
        `Redis at ${redisAddress(url)} already holds other Threadhand data, such as ${foreign}.`,
        "Give an empty database, for example by ending the URL in /1.",
      );
    }
    const records = await copyRecords(source, target);
    const wrong = await firstDifference(source, target);
    if (wrong !== undefined) {
      throw new SetupError(
        `The copy of ${wrong} differs from the original.`,
        "Stop whatever else is using either store, and migrate to an empty database.",
      );
    }
    // Wakes come last, so that no worker is woken for a thread that is only half copied.
    return { records, wakes: await copyWakes(source, url) };
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(`The migration stopped: ${messageOf(error)}.`, "Nothing is lost. Run it again to carry on.");
  } finally {
    await target?.close();
    await source.close();
  }
}

/** Every record, leaving out the local scheduler's keys. */
async function* batches(store: Store): AsyncIterable<{ keys: string[]; values: unknown[] }> {
  let keys: string[] = [];
  for await (const key of store.keys("")) {
    if (!parsePending(key)) keys.push(key);
    if (keys.length < BATCH) continue;
    yield { keys, values: await store.getMany(keys) };
    keys = [];
  }
  yield { keys, values: await store.getMany(keys) };
}

/** A record of `store` that `other` lacks, or holds with another value. */
async function firstDifference(store: Store, other: Store): Promise<string | undefined> {
  for await (const { keys, values } of batches(store)) {
    const others = await other.getMany(keys);
    const different = keys.find((_, i) => !isDeepStrictEqual(values[i], others[i]));
    if (different !== undefined) return different;
  }
  return undefined;
}

async function copyRecords(source: Store, target: Store): Promise<number> {
  let records = 0;
  for await (const { keys, values } of batches(source)) {
    await Promise.all(keys.map((key, i) => target.create(key, values[i])));
    records += keys.length;
  }
  return records;
}

async function copyWakes(source: Store, url: string): Promise<number> {
  const scheduler = await redisScheduler(url, { log: pino({ enabled: false }) });
  let wakes = 0;
  try {
    for await (const stored of source.keys("")) {
      const pending = parsePending(stored);
      if (!pending) continue;
      const queue = scheduler.queue(pending.queue);
      await (pending.time === undefined ? queue.wake(pending.key) : queue.wakeAt(pending.key, pending.time));
      wakes++;
    }
    return wakes;
  } finally {
    await scheduler.close();
  }
}
