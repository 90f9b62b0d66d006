import { batches } from "../base/async.ts";
import { INDEX_PREFIXES } from "../sessions/index/keys.ts";
import { loadSettings } from "../settings/load.ts";
import { lockFolder } from "../store/lock.ts";
import { existingStoreFile, openStore } from "../store/open.ts";

const BATCH = 1000;

export async function run(options: { config?: string }): Promise<void> {
  const settings = await loadSettings({ config: options.config, role: "reader" });
  if (!settings.redis) existingStoreFile(settings.dataDir);
  const unlock = settings.redis ? undefined : await lockFolder(settings.dataDir, "bot");
  const store = await openStore(settings);
  try {
    for (const prefix of INDEX_PREFIXES)
      for await (const keys of batches(store.keys(prefix), BATCH)) await store.delete(...keys);
  } finally {
    await store.close();
    unlock?.();
  }
  console.log("Removed the index. When the bot next starts, it builds a new one from the threads, in the background.");
}
