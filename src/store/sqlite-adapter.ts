import { EventEmitter } from "node:events";
import { setImmediate } from "node:timers";
import type { StoredData } from "keyv";
import type Database from "libsql";
import { z } from "zod";
import { messageOf } from "../base/errors.ts";
import type { StoreAdapter } from "./keyv.ts";

const KEYS_PER_PAGE = 256;

const TextRow = z.tuple([z.string()]).optional();
const Keys = z.array(z.string());

const STATEMENTS = {
  get: "SELECT value FROM keyv WHERE key = ?",
  set: "INSERT INTO keyv VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
  create: "INSERT INTO keyv VALUES (?, ?) ON CONFLICT (key) DO NOTHING",
  createAll: `INSERT INTO keyv SELECT key, value FROM json_each(?)
    WHERE NOT EXISTS (SELECT 1 FROM keyv WHERE key IN (SELECT key FROM json_each(?)))`,
  delete: "DELETE FROM keyv WHERE key IN (SELECT value FROM json_each(?))",
  clear: "DELETE FROM keyv",
  // No UTF-8 text holds the byte ff, so it bounds a prefix. A page is one row, so no cursor stays open.
  keys: `SELECT json_group_array(key) FROM
    (SELECT key FROM keyv WHERE key >= ? AND key < (? || x'ff') ORDER BY key LIMIT ${KEYS_PER_PAGE})`,
};
type StatementName = keyof typeof STATEMENTS;

interface Write {
  name: StatementName;
  values: string[];
  resolve(changed: boolean): void;
  reject(error: unknown): void;
}

/**
 * libsql has two traps. It aborts the whole process on some bound values, so only arrays of strings are bound. And a
 * prepared statement that finds the file locked stays active until it is run again, which silently keeps later
 * writes from committing and later reads from seeing other processes' writes.
 */
export class SqliteAdapter extends EventEmitter implements StoreAdapter {
  readonly opts = { dialect: "sqlite" };
  readonly #prepared = new Map<StatementName, Database.Statement>();
  readonly #waiting: Write[] = [];
  #blockedRead: (() => unknown) | undefined;

  constructor(private readonly database: Database.Database) {
    super();
  }

  // Keyv's types ask for the parsed value here, though it is Keyv that parses it.
  async get<Value>(key: string): Promise<StoredData<Value> | undefined> {
    return this.#read("get", [key]) as StoredData<Value> | undefined;
  }

  async getMany<Value>(keys: string[]): Promise<StoredData<Value | undefined>[]> {
    return keys.map((key) => this.#read("get", [key]) as StoredData<Value | undefined>);
  }

  async set(key: string, value: string): Promise<void> {
    await this.#write("set", [key, value]);
  }

  async create(key: string, value: string): Promise<boolean> {
    return this.#write("create", [key, value]);
  }

  async createAll(entries: Record<string, string>): Promise<boolean> {
    const json = JSON.stringify(entries);
    return this.#write("createAll", [json, json]);
  }

  delete(key: string): Promise<boolean> {
    return this.deleteMany([key]);
  }

  async deleteMany(keys: string[]): Promise<boolean> {
    return this.#write("delete", [JSON.stringify(keys)]);
  }

  async clear(): Promise<void> {
    await this.#write("clear", []);
  }

  async *keys(prefix: string): AsyncIterable<string> {
    for (let from = prefix; ; ) {
      const page = Keys.parse(JSON.parse(this.#read("keys", [from, prefix]) ?? "[]"));
      yield* page;
      if (page.length < KEYS_PER_PAGE) return;
      // Stored keys hold no control characters, so nothing sorts between the last key and this.
      from = `${page.at(-1)}\u0001`;
    }
  }

  async disconnect(): Promise<void> {
    if (!this.database.open) return;
    this.#commit();
    try {
      // libsql keeps the file open until its statements are collected, so closing alone would not empty the log.
      this.database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The writes are safe in the log, and the next process to open the file finds them.
    }
    this.#prepared.clear();
    this.database.close();
  }

  #read(name: StatementName, values: string[]): string | undefined {
    const statement = this.#statement(name);
    try {
      return TextRow.parse(statement.get(values))?.[0];
    } catch (error) {
      if (messageOf(error).includes("locked")) this.#blockedRead = () => statement.get(values);
      throw error;
    }
  }

  /** Resolves once it is on the disk. The writes of one pass of the event loop share a commit, and so one fsync. */
  #write(name: StatementName, values: string[]): Promise<boolean> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ name, values, resolve, reject }) === 1) setImmediate(() => this.#commit());
    });
  }

  #commit(): void {
    const writes = this.#waiting.splice(0);
    if (!writes.length) return;
    try {
      const changed = this.#transact(writes);
      for (const [index, { resolve }] of writes.entries()) resolve(changed[index] === true);
    } catch (error) {
      for (const { reject } of writes) reject(error);
    }
  }

  #transact(writes: Write[]): boolean[] {
    const steps = writes.map(({ name, values }) => ({ statement: this.#statement(name), values }));
    // The lock is taken first, so that a prepared statement never has to wait for it.
    this.database.exec("BEGIN IMMEDIATE");
    try {
      const changed = steps.map(({ statement, values }) => statement.run(values).changes > 0);
      this.database.exec("COMMIT");
      return changed;
    } catch (error) {
      if (this.database.inTransaction) this.database.exec("ROLLBACK");
      throw error;
    }
  }

  #statement(name: StatementName): Database.Statement {
    if (!this.database.open) throw new Error("The store is closed.");
    this.#blockedRead?.();
    this.#blockedRead = undefined;
    let statement = this.#prepared.get(name);
    if (!statement) {
      statement = this.database.prepare(STATEMENTS[name]);
      if (name === "get" || name === "keys") statement.raw();
      this.#prepared.set(name, statement);
    }
    return statement;
  }
}
