/** On Redis, `keys` walks the whole store. Under this prefix it walks only the keys that have it, so keep those few. */
export const LISTED = "listed:";

/**
 * Keyv, plus what it lacks: atomic creation and a prefix scan. Values are plain JSON; callers parse them.
 * A write is durable when it resolves. A fault throws, and never reads as "absent".
 */
export interface Store {
  get(key: string): Promise<unknown>;
  getMany(keys: string[]): Promise<unknown[]>;
  set(key: string, value: unknown): Promise<void>;
  /** Sets the key only if it is absent, and tells whether it did. */
  create(key: string, value: unknown): Promise<boolean>;
  /** Sets all the keys if all are absent, or else none. They must not be under `LISTED`. */
  createAll(entries: [key: string, value: unknown][]): Promise<boolean>;
  delete(...keys: string[]): Promise<void>;
  /** Each key that starts with `prefix`, once. The embedded store gives them in ascending order, a page at a time. */
  keys(prefix: string): AsyncIterable<string>;
  close(): Promise<void>;
}
