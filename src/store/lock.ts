import { join } from "node:path";
import type Database from "libsql";
import { messageOf, SetupError } from "../base/errors.ts";
import { hasCode, openDatabase } from "./database.ts";

/** Long enough for two processes that start together to settle which one wins. */
const CONTEST_MS = 200;

// A connection that is garbage collected would let go of its lock.
const held = new Set<Database.Database>();

/**
 * Takes the lock `name` in a folder, and resolves with the way to release it. It is an open SQLite transaction, so the
 * system drops it when the process dies, and child processes do not inherit it.
 */
export async function lockFolder(dataDir: string, name: string): Promise<() => void> {
  const database = take(dataDir, join(dataDir, `${encodeURIComponent(name)}.lock`));
  held.add(database);
  return () => {
    if (!held.delete(database)) return;
    database.exec("ROLLBACK");
    database.close();
  };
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
