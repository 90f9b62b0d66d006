import { join } from "node:path";
import type { Store } from "./store.ts";

export interface StoreLocation {
  dataDir: string;
  redis?: string | undefined;
}

export const storeFile = (dataDir: string): string => join(dataDir, "threadhand.db");

/** Redis if it is configured, or else the embedded file. Only the driver in use is loaded. */
export async function openStore({ dataDir, redis }: StoreLocation): Promise<Store> {
  if (redis) return (await import("./redis.ts")).openRedis(redis);
  return (await import("./sqlite.ts")).openSqlite(storeFile(dataDir));
}
