import { constants, type Dirent, existsSync } from "node:fs";
import { copyFile, mkdir, open, readdir, readlink, realpath, rename, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf, SetupError } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { hasCode } from "./database.ts";
import { existingStoreFile, storeFile } from "./open.ts";
import { markAsBackup } from "./restore.ts";
import { snapshotSqlite } from "./sqlite.ts";

/**
 * Copies `dataDir` to a new or empty folder that can take its place, and counts the files besides the store. The store
 * is copied as of one moment, and the files after it, so those that it refers to are there.
 */
export async function backUp(dataDir: string, folder: string): Promise<number> {
  const file = existingStoreFile(dataDir);
  const unfinished = `${storeFile(folder)}.unfinished`;
  try {
    await prepareFolder(folder, dataDir);
    snapshotSqlite(file, unfinished);
    const entries = (await readdir(dataDir, { withFileTypes: true })).filter(
      (entry) => !entry.name.startsWith(basename(file)) && !entry.name.endsWith(".lock"),
    );
    const files = await copyEntries(entries, dataDir, folder);
    await markAsBackup(folder);
    // The store gets its name last, so a backup that was cut short cannot pass for a whole one.
    const handle = await open(unfinished, "r+");
    await handle.sync().finally(() => handle.close());
    await rename(unfinished, storeFile(folder));
    return files;
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      `The backup to ${folder} failed: ${messageOf(error)}.`,
      "Name a new folder that this user can write, on a disk with room.",
      { cause: error },
    );
  }
}

async function prepareFolder(folder: string, dataDir: string): Promise<void> {
  if (isInside(await realLocation(folder), await realpath(dataDir))) {
    throw new SetupError(`${folder} is inside dataDir, which is what is being copied.`, "Name a folder outside it.");
  }
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if ((await readdir(folder)).length > 0) {
    throw new SetupError(`${folder} is not empty, and a backup overwrites nothing.`, "Name a new folder.");
  }
}

async function realLocation(path: string): Promise<string> {
  return existsSync(path) ? realpath(path) : join(await realLocation(dirname(path)), basename(path));
}

/** Links are copied as links, and sockets and pipes not at all. */
async function copyEntries(entries: Dirent[], from: string, to: string): Promise<number> {
  let files = 0;
  for (const entry of entries) {
    const source = join(from, entry.name);
    const target = join(to, entry.name);
    try {
      if (entry.isDirectory()) {
        await mkdir(target, { mode: 0o700 });
        files += await copyEntries(await readdir(source, { withFileTypes: true }), source, target);
      } else if (entry.isSymbolicLink()) {
        await symlink(await readlink(source), target);
      } else if (entry.isFile()) {
        await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
        files++;
      }
    } catch (error) {
      // The bot is running, and may have removed it since it was listed.
      if (!hasCode(error, "ENOENT") || existsSync(source)) throw error;
    }
  }
  return files;
}
