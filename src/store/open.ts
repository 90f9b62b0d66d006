import { existsSync } from "node:fs";
import { join } from "node:path";
import { SetupError } from "../base/errors.ts";
import type { Store } from "./store.ts";

export interface StoreLocation {
  dataDir: string;
  redis?: string | undefined;
}

export const storeFile = (dataDir: string): string => join(dataDir, "threadhand.db");

/** For commands that must not create an empty store by opening it, such as backup. */
export function existingStoreFile(dataDir: string): string {
  if (existsSync(storeFile(dataDir))) return storeFile(dataDir);
  throw new SetupError(`There is no store in ${dataDir}.`, "Use --config to name the file that the bot runs with.");
}

/** Redis if it is configured, or else the embedded file. Only the driver in use is loaded. */
export async function openStore({ dataDir, redis }: StoreLocation): Promise<Store> {
  if (redis) return (await import("./redis.ts")).openRedis(redis);
  return (await import("./sqlite.ts")).openSqlite(storeFile(dataDir));
}
