import { lstat, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Logger } from "pino";
import { z } from "zod";
import { digest, randomId } from "../base/ids.ts";
import { type PolicySource, policyOf } from "../channels/policy.ts";
import type { Bus } from "../scheduler/scheduler.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { isRemote } from "../workspace/settings.ts";

const MARK = ".threadhand/volume";
/** It showed in `git status`. */
const OLDER_MARK = ".threadhand-volume";
const TOPIC = "volumes";

const marksIn = (store: Store) => new Records(store, "volume-mark", z.object({ mark: z.string() }));

/** The folders that hold workspaces, by the key of the config that names each. */
function foldersOf(settings: PolicySource): [key: string, folder: string][] {
  const folders = ["", ...Object.keys(settings.channels)].flatMap((channel): [string, string][] => {
    const { remote, isolate, workspace } = policyOf(settings, channel);
    if (isRemote(remote)) return [];
    const own = settings.channels[channel]?.workspace;
    // The threads' own folders lie in dataDir, and the checkout that they come from is left as it is.
    if (isolate === "thread" || !(own ?? settings.defaults.workspace)) return [["dataDir", settings.dataDir]];
    return [[own ? `channels.${channel}.workspace` : "defaults.workspace", workspace]];
  });
  return [...new Map(folders)];
}

async function leaveMark(folder: string): Promise<void> {
  const own = join(folder, dirname(MARK));
  await rm(join(folder, OLDER_MARK), { force: true });
  await mkdir(own, { recursive: true });
  if (!(await lstat(own)).isDirectory()) return;
  await writeFile(join(own, ".gitignore"), "/*\n", { flag: "wx" }).catch(() => {});
  await writeFile(join(folder, MARK), randomId(), { flag: "wx" });
}

async function markOf(folder: string): Promise<string | undefined> {
  const file = join(folder, MARK);
  // Tools write here too, and may have put anything in its place.
  const found = await lstat(file).catch(() => undefined);
  return found?.isFile() && found.size < 100 ? digest(await readFile(file, "utf8")) : undefined;
}

/** The active gateway leaves a mark in each workspace folder, so that workers can tell whether they see the same one. */
export async function markVolumes(settings: PolicySource, store: Store, bus?: Bus): Promise<void> {
  for (const [key, folder] of foldersOf(settings)) {
    // This fails if the mark is there already, or if the folder is read-only, which then goes unchecked.
    await leaveMark(folder).catch(() => {});
    const mark = await markOf(folder);
    await (mark ? marksIn(store).set(key, { mark }) : marksIn(store).delete(key));
  }
  bus?.publish(TOPIC, null);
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
