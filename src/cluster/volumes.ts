import { lstat, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { z } from "zod";
import { digest, randomId } from "../base/ids.ts";
import type { PolicySource } from "../channels/policy.ts";
import type { Bus } from "../scheduler/scheduler.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

const MARK = ".threadhand-volume";
const TOPIC = "volumes";

const marksIn = (store: Store) => new Records(store, "volume", z.object({ mark: z.string() }));

/** The folders that hold workspaces, by the key of the config that names each. */
function foldersOf({ dataDir, defaults, channels }: PolicySource): [key: string, folder: string][] {
  const named = Object.entries(channels).flatMap(([channel, { workspace }]): [string, string][] =>
    workspace ? [[`channels.${channel}.workspace`, workspace]] : [],
  );
  return [defaults.workspace ? ["defaults.workspace", defaults.workspace] : ["dataDir", dataDir], ...named];
}

async function markOf(folder: string): Promise<string | undefined> {
  const file = join(folder, MARK);
  // Tools write here too, and may have put anything in its place.
  const found = await lstat(file).catch(() => undefined);
  return found?.isFile() && found.size < 100 ? digest(await readFile(file, "utf8")) : undefined;
}

/** The active gateway leaves a mark in each workspace folder, so that workers can tell whether they see the same one. */
export async function markVolumes(settings: PolicySource, store: Store, bus: Bus): Promise<void> {
  for (const [key, folder] of foldersOf(settings)) {
    // This fails if the mark is there already, or if the folder is read-only, which then goes unchecked.
    await mkdir(folder, { recursive: true })
      .then(() => writeFile(join(folder, MARK), randomId(), { flag: "wx" }))
      .catch(() => {});
    const mark = await markOf(folder);
    await (mark ? marksIn(store).set(key, { mark }) : marksIn(store).delete(key));
  }
  bus.publish(TOPIC, null);
}

/** Logs which of the gateway's folders this process does not see: now, and whenever a gateway becomes active. */
export async function watchVolumes(settings: PolicySource, store: Store, bus: Bus, log: Logger): Promise<() => void> {
  const check = async () => {
    for (const [key, folder] of foldersOf(settings)) {
      const shared = await marksIn(store).get(key);
      if (!shared || shared.mark === (await markOf(folder))) continue;
      log.error(
        { setting: key, folder },
        `This worker does not see the shared workspace volume: ${folder} lacks the gateway's ${MARK}, so its tools ` +
          "will miss attachments and other workers' files. Mount the same volume here as on the gateway.",
      );
    }
  };
  const stop = await bus.subscribe(TOPIC, () => {
    check().catch((error) => log.warn({ err: error }, "the workspace volume could not be checked"));
  });
  await check();
  return stop;
}
