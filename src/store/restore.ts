import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { z } from "zod";
import { Records } from "./log.ts";
import type { Store } from "./store.ts";

/*
 * A restored store does not know what was done after its backup, so that would look missed, and be done again. The mark
 * is a file, so that an operator can set it for a backup that Redis or a disk snapshot made.
 */
const markIn = (dataDir: string) => join(dataDir, "restored");

const restoresIn = (store: Store) => new Records(store, "restore", z.object({ at: z.number() }));

export const markAsBackup = (folder: string): Promise<void> =>
  writeFile(markIn(folder), "A bot that starts here makes up for nothing that it missed, and removes this file.\n", {
    mode: 0o600,
  });

/** Call it at a start, before anything makes up for what was missed. */
export async function noteRestore(dataDir: string, store: Store, log: Logger): Promise<void> {
  if (!existsSync(markIn(dataDir))) return;
  await restoresIn(store).set("latest", { at: Date.now() });
  await rm(markIn(dataDir), { force: true });
  log.warn("the store was restored from a backup, so nothing from before now is made up for");
}

/** When the bot first started on this store after its latest restore, or 0. */
export const readRestoredAt = async (store: Store): Promise<number> => (await restoresIn(store).get("latest"))?.at ?? 0;
