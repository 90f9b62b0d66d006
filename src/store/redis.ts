import { EventEmitter } from "node:events";
import type { ChainableCommander, Redis } from "ioredis";
import type { StoredData } from "keyv";
import { isDemoted, PRIMARY_PROBE, RedisConnection, reasonOf } from "../base/redis.ts";
import { keyvStore, type StoreAdapter } from "./keyv.ts";
import { LISTED, type Store } from "./store.ts";

const PREFIX = "threadhand:store:";
/** The set of all keys that start with LISTED. It changes in the same transaction as they do. */
const LISTED_KEYS = "threadhand:listed";
/** A replica answers reads, perhaps with old data. So a server counts as the primary only this long after a check. */
const PRIMARY_MS = 1000;

const isListed = (key: string) => key.startsWith(LISTED);

/** The URL's query is for the scheduler alone. ioredis would let `?db=` or `?keyPrefix=` move the stored keys. */
export const connect = (url: string) => RedisConnection.open(url.replace(/\?.*/s, ""));

/** The shared store. While Redis is down or silent every call fails within seconds, and afterwards it works again. */
export const openRedis = async (url: string): Promise<Store> => keyvStore(new RedisAdapter(await connect(url)));

/** The fields of the server's INFO, which hosted services allow even where they forbid CONFIG. */
export async function redisInfo(url: string): Promise<Map<string, string>> {
  const connection = await connect(url);
  return infoOf(connection).finally(() => connection.end());
}

export async function infoOf(connection: RedisConnection): Promise<Map<string, string>> {
  const info = await connection.ask(connection.client.info());
  return new Map(Array.from(info.matchAll(/^(\w+):(.*)$/gm), ([, name = "", value = ""]) => [name, value]));
}

class RedisAdapter extends EventEmitter implements StoreAdapter {
  readonly opts = { dialect: "redis" };
  #check: { socket: unknown; at: number; passed: Promise<unknown> } | undefined;
  #closed = false;

  constructor(private readonly connection: RedisConnection) {
    super();
  }

  // Keyv's types ask for the parsed value here, though it is Keyv that parses it.
  async get<Value>(key: string): Promise<StoredData<Value>> {
    return ((await this.#call((redis) => redis.get(PREFIX + key))) ?? undefined) as StoredData<Value>;
  }

  async getMany<Value>(keys: string[]): Promise<StoredData<Value | undefined>[]> {
    if (keys.length === 0) return [];
    const values = await this.#call((redis) => redis.mget(keys.map((key) => PREFIX + key)));
    return values.map((value) => (value ?? undefined) as StoredData<Value>);
  }

  async set(key: string, value: string): Promise<void> {
    if (isListed(key)) await this.#transact((multi) => multi.set(PREFIX + key, value).sadd(LISTED_KEYS, key));
    else await this.#call((redis) => redis.set(PREFIX + key, value));
  }

  async create(key: string, value: string): Promise<boolean> {
    const answer = isListed(key)
      ? this.#transact((multi) => multi.set(PREFIX + key, value, "NX").sadd(LISTED_KEYS, key))
      : this.#call((redis) => redis.set(PREFIX + key, value, "NX"));
    return (await answer) !== null;
  }

  async createAll(entries: Record<string, string>): Promise<boolean> {
    const pairs = Object.entries(entries).flatMap(([key, value]) => [PREFIX + key, value]);
    return (await this.#call((redis) => redis.msetnx(...pairs))) === 1;
  }

  delete(key: string): Promise<boolean> {
    return this.deleteMany([key]);
  }

  async deleteMany(keys: string[]): Promise<boolean> {
    const [stored, listed] = [keys.map((key) => PREFIX + key), keys.filter(isListed)];
    const answer = listed.length
      ? this.#transact((multi) => multi.unlink(stored).srem(LISTED_KEYS, listed))
      : this.#call((redis) => redis.unlink(stored));
    return Number(await answer) > 0;
  }

  async clear(): Promise<void> {
    for await (const key of this.keys("")) await this.delete(key);
  }

  async *keys(prefix: string): AsyncIterable<string> {
    if (isListed(prefix)) {
      yield* (await this.#call((redis) => redis.smembers(LISTED_KEYS))).filter((key) => key.startsWith(prefix));
      return;
    }
    const pattern = `${PREFIX}${prefix.replace(/[\\*?[\]]/g, "\\$&")}*`;
    // A scan may give a key twice.
    const seen = new Set<string>();
    let [cursor, socket]: [string, unknown] = ["0", undefined];
    do {
      const [next, keys] = await this.#call((redis) => {
        // A cursor means nothing to a restarted or another server, so a new socket starts the scan again.
        const from = redis.stream === socket ? cursor : "0";
        socket = redis.stream;
        return redis.scan(from, "MATCH", pattern, "COUNT", 2000);
      });
      for (const key of keys) {
        if (!seen.has(key)) yield key.slice(PREFIX.length);
        seen.add(key);
      }
      cursor = next;
    } while (cursor !== "0");
  }

  async disconnect(): Promise<void> {
    this.#closed = true;
    // Calls under way wait for this check before they are sent.
    await this.#check?.passed.catch(() => {});
    await this.connection.close();
  }

  /** Runs the commands as one step, and resolves with the answer to the first. */
  #transact(commands: (multi: ChainableCommander) => ChainableCommander): Promise<unknown> {
    return this.#call(async (redis) => {
      const results = await commands(redis.multi())
        .exec()
        // Redis only says that it dropped the transaction. The reason, such as being a replica, came with a command.
        .catch((error) => Promise.reject(error.previousErrors?.[0] ?? error));
      for (const [error] of results ?? []) if (error) throw error;
      return results?.[0]?.[1];
    });
  }

  async #call<T>(command: (redis: Redis) => Promise<T>): Promise<T> {
    const attempt = async () => {
      if (this.#closed) throw new Error("The store is closed.");
      await this.connection.ready();
      await this.#assertPrimary();
      return this.connection.ask(command(this.connection.client));
    };
    try {
      // A replica has done nothing, so the call is safe to make again.
      return await attempt().catch((error) => (isDemoted(error) ? attempt() : Promise.reject(error)));
    } catch (error) {
      // ioredis puts the command's arguments on its errors, and a thread's text must not reach the log that way.
      throw new Error(reasonOf(error));
    }
  }

  #assertPrimary(): Promise<unknown> {
    const { client } = this.connection;
    if (this.#check?.socket !== client.stream || performance.now() - this.#check.at > PRIMARY_MS) {
      // Any other refusal is left to the command, since a user that may only read is refused this too.
      const probe = client.del(PRIMARY_PROBE).catch((error) => isDemoted(error) && Promise.reject(error));
      this.#check = { socket: client.stream, at: performance.now(), passed: this.connection.ask(probe) };
    }
    return this.#check.passed;
  }
}
