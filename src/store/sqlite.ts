import type Database from "libsql";
import { z } from "zod";
import { messageOf, SetupError } from "../base/errors.ts";
import { hasCode, openDatabase } from "./database.ts";
import { keyvStore } from "./keyv.ts";
import { SqliteAdapter } from "./sqlite-adapter.ts";
import type { Store } from "./store.ts";

/** The layout of the file, kept in its `user_version`. Each record also carries a format of its own. */
const LAYOUT = 1;
const BUSY_MS = 5000;

const NumberRow = z.tuple([z.number()]);

/** The embedded store. Several processes may have one file open. */
export const openSqlite = (file: string): Store => keyvStore(new SqliteAdapter(connect(file)));

/** Writes the store as of one moment into the new file `copy`, without holding up its writers. */
export function snapshotSqlite(file: string, copy: string): void {
  openDatabase(copy, 0).close();
  const database = connect(file);
  try {
    database.prepare("VACUUM INTO ?").run([copy]);
  } finally {
    database.close();
  }
}

/** Rewrites the file without its free space, and empties the write-ahead log. False if another process was in the way. */
export function compactSqlite(file: string): boolean {
  const database = connect(file);
  try {
    database.exec("VACUUM");
    const [busy] = z.array(z.number()).parse(database.prepare("PRAGMA wal_checkpoint(TRUNCATE)").raw().get([]));
    return busy === 0;
  } catch (error) {
    if (hasCode(error, "SQLITE_BUSY")) return false;
    throw new SetupError(
      `${file} could not be rewritten, so its free pages still hold erased text: ${messageOf(error)}.`,
      "Make room for twice its size, and run this again.",
    );
  } finally {
    database.close();
  }
}

function connect(file: string): Database.Database {
  let database: Database.Database | undefined;
  try {
    database = openDatabase(file, BUSY_MS);
    const [layout] = NumberRow.parse(database.prepare("PRAGMA user_version").raw().get([]));
    if (layout > LAYOUT) {
      throw new SetupError(
        `${file} has format ${layout}, and this release reads up to ${LAYOUT}.`,
        "Upgrade Threadhand, or restore a backup made by this release.",
      );
    }
    useWriteAheadLog(database);
    // On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore `fullfsync`.
    database.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216");
    if (layout < LAYOUT) {
      database.exec(`BEGIN IMMEDIATE;
        CREATE TABLE IF NOT EXISTS keyv (key TEXT PRIMARY KEY NOT NULL, value TEXT NOT NULL);
        PRAGMA user_version = ${LAYOUT};
        COMMIT`);
    }
    return database;
  } catch (error) {
    database?.close();
    if (error instanceof SetupError) throw error;
    const damaged = hasCode(error, "SQLITE_NOTADB") || hasCode(error, "SQLITE_CORRUPT");
    throw new SetupError(
      `The store ${file} cannot be opened: ${messageOf(error)}.`,
      damaged ? "Restore it from a backup." : "Set dataDir to a folder that this user can write, on a disk with room.",
      { cause: error },
    );
  }
}

/** SQLite skips its busy timeout here, so of two processes that open a new file at once, one has to try again. */
function useWriteAheadLog(database: Database.Database): void {
  for (const deadline = performance.now() + BUSY_MS; ; ) {
    try {
      database.exec("PRAGMA journal_mode = WAL");
      return;
    } catch (error) {
      if (!hasCode(error, "SQLITE_BUSY") || performance.now() > deadline) throw error;
    }
  }
}
