import { watch } from "node:fs";
import { readdir, utimes } from "node:fs/promises";
import { join } from "node:path";
import type Database from "libsql";
import { messageOf, SetupError } from "../base/errors.ts";
import { hasCode, openDatabase } from "./database.ts";

/** Long enough for two processes that start together to settle which one wins. */
const CONTEST_MS = 200;

// A connection that is garbage collected would let go of its lock.
const held = new Set<Database.Database>();

const fileOf = (dataDir: string, name: string) => join(dataDir, `${encodeURIComponent(name)}.lock`);

/**
 * Takes the lock `name` in a folder, and resolves with the way to release it. It is an open SQLite transaction, so the
 * system drops it when the process dies, and child processes do not inherit it.
 */
export async function lockFolder(dataDir: string, name: string): Promise<() => void> {
  const database = take(dataDir, fileOf(dataDir, name));
  held.add(database);
  return () => {
    if (!held.delete(database)) return;
    database.exec("ROLLBACK");
    database.close();
  };
}

/** Whether a process holds one of the folder's locks, other than the one named `own`. */
export async function isAnyLockHeld(dataDir: string, own: string): Promise<boolean> {
  for (const file of await readdir(dataDir)) {
    const name = decodeURIComponent(/^(.*)\.lock$/.exec(file)?.[1] ?? own);
    const unlock = name === own ? () => {} : await lockFolder(dataDir, name).catch(() => undefined);
    if (!unlock) return true;
    unlock();
  }
  return false;
}

/** Tells the holder of a lock, if there is one, that another process has left it something in the store. */
export const signalHolder = (dataDir: string, name: string): Promise<void> =>
  utimes(fileOf(dataDir, name), new Date(), new Date()).catch(() => {});

/** Hears `signalHolder`, without polling. Gives the way to stop. */
export function onSignal(dataDir: string, name: string, listener: () => void): () => void {
  try {
    const watcher = watch(fileOf(dataDir, name), { persistent: false }, listener).on("error", () => {});
    return () => watcher.close();
  } catch {
    // The system has no watches left. What was left in the store is then found at the next start.
    return () => {};
  }
}

function take(dataDir: string, file: string): Database.Database {
  let database: Database.Database | undefined;
  try {
    database = openDatabase(file, CONTEST_MS);
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
    return database;
  } catch (error) {
    database?.close();
    if (hasCode(error, "SQLITE_BUSY")) {
      throw new SetupError(
        `Another Threadhand is already running on ${dataDir} and holds its lock.`,
        "Stop it first, or give this one a dataDir of its own.",
      );
    }
    throw new SetupError(
      `${file} cannot be locked: ${messageOf(error)}.`,
      hasCode(error, "SQLITE_NOTADB") ? "Delete that file." : "Set dataDir to a folder that this user can write.",
      { cause: error },
    );
  }
}
