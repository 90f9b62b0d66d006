import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import Database from "libsql";

export const hasCode = (error: unknown, code: string): boolean =>
  error instanceof Error && "code" in error && error.code === code;

/** Opens an SQLite file that only its owner can read. SQLite gives its side files the same mode. */
export function openDatabase(file: string, busyMs: number): Database.Database {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    // An existing file is left unopened: closing any handle on it would drop this process's locks.
    writeFileSync(file, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
  const database = new Database(file);
  database.exec(`PRAGMA busy_timeout = ${busyMs}`);
  return database;
}
