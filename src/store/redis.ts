import KeyvRedis, { createClient } from "@keyv/redis";
import { answeredWithin } from "../base/deadline.ts";
import { isDemoted, PRIMARY_PROBE, unreachableRedis } from "../base/redis.ts";
import { keyvStore } from "./keyv.ts";
import type { Store } from "./store.ts";

const NAMESPACE = "threadhand:store";
const PREFIX = `${NAMESPACE}:`;
const ANSWER_MS = 2000;
/** A replica answers reads, perhaps with old data, so a server counts as the primary only this long after it was asked. */
const PRIMARY_MS = 1000;

/** One connection, which is never repaired: when it drops, freezes or is demoted, the next call makes a new one. */
async function connect(url: string) {
  const client = createClient({ url, disableOfflineQueue: true, socket: { reconnectStrategy: false } });
  // Each fault also rejects the calls that it hits.
  client.on("error", () => {});
  const end = () => {
    if (client.isOpen) client.destroy();
  };
  const ask = <T>(call: Promise<T>) => answeredWithin(call, ANSWER_MS, "Redis", end);
  await ask(client.connect());

  const adapter = new KeyvRedis(client, { keyPrefixSeparator: ":", throwOnErrors: true });
  adapter.namespace = NAMESPACE;
  const store = keyvStore({
    adapter,
    create: async (key, value) => (await client.set(PREFIX + key, value, { condition: "NX" })) !== null,
    async *keys(prefix) {
      const options = { MATCH: `${PREFIX}${prefix.replace(/[\\*?[\]]/g, "\\$&")}*`, COUNT: 2000 };
      // A scan may give a key twice.
      const seen = new Set<string>();
      let cursor = "0";
      do {
        const page = await ask(client.scan(cursor, options));
        for (const key of page.keys) {
          if (!seen.has(key)) yield key.slice(PREFIX.length);
          seen.add(key);
        }
        cursor = page.cursor;
      } while (cursor !== "0");
    },
  });

  let askedAt = Number.NEGATIVE_INFINITY;
  let isPrimary: Promise<unknown> = Promise.resolve();
  async function use<T>(work: (store: Store) => Promise<T>): Promise<T> {
    if (performance.now() - askedAt > PRIMARY_MS) {
      askedAt = performance.now();
      // Any other fault is the work's to report, since a user that may only read is refused this too.
      isPrimary = client.del(PRIMARY_PROBE).catch((error) => isDemoted(error) && Promise.reject(error));
    }
    try {
      return await ask(isPrimary.then(() => work(store)));
    } catch (error) {
      if (isDemoted(error)) end();
      throw error;
    }
  }
  return { client, store, use, ask, end };
}
type Connection = Awaited<ReturnType<typeof connect>>;

async function connectOrExplain(url: string): Promise<Connection> {
  try {
    return await connect(url);
  } catch (error) {
    throw unreachableRedis(url, error);
  }
}

/** The shared store. While Redis is down or silent every call fails within seconds, and afterwards it works again. */
export async function openRedis(url: string): Promise<Store> {
  let current = await connectOrExplain(url);
  let connecting: Promise<Connection> | undefined;
  let closed = false;

  async function reconnect(): Promise<Connection> {
    current = await connect(url);
    if (closed) current.end();
    return current;
  }

  async function connection(): Promise<Connection> {
    if (closed) throw new Error("The store is closed.");
    if (current.client.isReady) return current;
    connecting ??= reconnect().finally(() => {
      connecting = undefined;
    });
    return connecting;
  }

  async function call<T>(work: (store: Store) => Promise<T>): Promise<T> {
    const attempt = async () => (await connection()).use(work);
    // A replica has done nothing, so the call is safe to make again.
    return attempt().catch((error) => (isDemoted(error) ? attempt() : Promise.reject(error)));
  }

  return {
    get: (key) => call((store) => store.get(key)),
    getMany: (keys) => call((store) => store.getMany(keys)),
    set: (key, value) => call((store) => store.set(key, value)),
    create: (key, value) => call((store) => store.create(key, value)),
    delete: (...keys) => call((store) => store.delete(...keys)),
    async *keys(prefix) {
      yield* await call(async (store) => store.keys(prefix));
    },
    async close() {
      closed = true;
      // Replies come in order, so this one follows those of the calls still under way.
      await current.use(() => current.client.ping()).catch(() => {});
      current.end();
    },
  };
}

/** The fields of the server's INFO, which hosted services allow even where they forbid CONFIG. */
export async function redisInfo(url: string): Promise<Map<string, string>> {
  const { client, ask, end } = await connectOrExplain(url);
  try {
    const fields = (await ask(client.info())).matchAll(/^(\w+):(.*)$/gm);
    return new Map(Array.from(fields, ([, name = "", value = ""]) => [name, value]));
  } finally {
    end();
  }
}
