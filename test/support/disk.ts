import { join } from "node:path";
import Database from "libsql";
import { openStore, storeFile } from "../../src/store/open.ts";
import type { Store } from "../../src/store/store.ts";

/** A story's embedded store, reached from outside the bot. */
export function diskOf({ folder }: { folder: string }) {
  const dataDir = join(folder, "data");
  const file = storeFile(dataDir);
  return {
    dataDir,
    file,
    sql(statements: string) {
      const database = new Database(file);
      database.exec(`PRAGMA busy_timeout = 5000; ${statements}`);
      database.close();
    },
    async use<T>(work: (store: Store) => Promise<T>): Promise<T> {
      const store = await openStore({ dataDir });
      return work(store).finally(() => store.close());
    },
  };
}

export async function recordsOf(store: Store, prefix: string) {
  const records = new Map<string, unknown>();
  for await (const key of store.keys(prefix)) records.set(key, await store.get(key));
  return records;
}
