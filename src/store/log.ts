import { z } from "zod";
import { SetupError } from "../base/errors.ts";
import type { Store } from "./store.ts";

/** The formats that this release reads. A record carries the lowest one that reads it rightly. */
const FORMATS = [1, 2] as const;
export type Format = (typeof FORMATS)[number];
const NEWEST_FORMAT = Math.max(...FORMATS);

const Versioned = z.object({ v: z.number() });

/** Whether a record names a kind of event, input or outcome that this release does not have. */
const isUnknownKind = (issue: z.core.$ZodIssue): boolean =>
  (issue.code === "invalid_value" || (issue.code === "invalid_union" && issue.discriminator !== undefined)) &&
  typeof (issue.code === "invalid_union" ? Object(issue.input)[String(issue.discriminator)] : issue.input) === "string";

const fromNewerRelease = (key: string, sign: string) =>
  new UnreadableRecord(
    `${key} was written by a newer release: ${sign}.`,
    "Upgrade Threadhand, or restore a backup made by this release.",
  );

/** Parses a stored record. One from a newer release is refused, so that nothing is built on a misreading. */
function parseRecord<T>(key: string, schema: z.ZodType<T>, stored: unknown): T {
  const version = Versioned.safeParse(stored).data?.v;
  if (version !== undefined && version > NEWEST_FORMAT) {
    throw fromNewerRelease(key, `it has format ${version}, and this release reads up to ${NEWEST_FORMAT}`);
  }
  const parsed = schema.safeParse(stored);
  if (parsed.success && version !== undefined) return parsed.data;
  if (version !== undefined && schema.safeParse(stored, { reportInput: true }).error?.issues.some(isUnknownKind)) {
    throw fromNewerRelease(key, "it holds something of a kind that this release does not know");
  }
  throw new UnreadableRecord(`${key} is damaged.`, "Restore it from a backup.", { cause: parsed.error });
}

/** A record that is damaged or from a newer release. Unlike an outage, trying again does not help. */
export class UnreadableRecord extends SetupError {
  override name = "UnreadableRecord";
}

/** Single records under one key prefix, stamped with their format and checked on the way out. */
export class Records<T extends object> {
  constructor(
    private readonly store: Store,
    private readonly name: string,
    private readonly schema: z.ZodType<T>,
  ) {}

  async get(id: string): Promise<T | undefined> {
    const stored = await this.store.get(`${this.name}:${id}`);
    return stored === undefined ? undefined : parseRecord(`${this.name}:${id}`, this.schema, stored);
  }

  set(id: string, record: T): Promise<void> {
    return this.store.set(`${this.name}:${id}`, { v: 1, ...record });
  }

  create(id: string, record: T): Promise<boolean> {
    return this.store.create(`${this.name}:${id}`, { v: 1, ...record });
  }

  delete(...ids: string[]): Promise<void> {
    return this.store.delete(...ids.map((id) => `${this.name}:${id}`));
  }

  async *ids(prefix = ""): AsyncIterable<string> {
    for await (const key of this.store.keys(`${this.name}:${prefix}`)) yield key.slice(this.name.length + 1);
  }
}

const LARGEST_PAGE = 512;

/** An append-only list in numbered keys. An append creates the next key, so of two writers only one gets a position. */
export class Log<T extends object> {
  constructor(
    private readonly store: Store,
    private readonly name: string,
    private readonly schema: z.ZodType<T>,
    private readonly formatOf: (record: T) => number = () => 1,
  ) {}

  /** False if another writer took the position first. */
  append(position: number, entry: T): Promise<boolean> {
    return this.store.create(this.#key(position), this.#stamped(entry));
  }

  /** Appends all of them or none. */
  appendAll(from: number, entries: T[]): Promise<boolean> {
    return this.store.createAll(entries.map((entry, i) => [this.#key(from + i), this.#stamped(entry)]));
  }

  /** Only erasure may change an entry. */
  replace(position: number, entry: T): Promise<void> {
    return this.store.set(this.#key(position), { ...entry, v: this.formatOf(entry) });
  }

  /** The entries from position `from` to the end. */
  async *read(from = 0): AsyncIterable<T> {
    // Most reads find nothing new, so pages start small.
    for (let position = from, size = 2; ; size = Math.min(size * 4, LARGEST_PAGE)) {
      const page = await this.store.getMany(this.#keys(position, size));
      for (const stored of page) {
        if (stored === undefined) return;
        yield parseRecord(this.#key(position++), this.schema, stored);
      }
    }
  }

  async get(position: number): Promise<T | undefined> {
    const stored = await this.store.get(this.#key(position));
    return stored === undefined ? undefined : parseRecord(this.#key(position), this.schema, stored);
  }

  /** Deletes the first `length` entries. */
  async erase(length: number): Promise<void> {
    for (let from = 0; from < length; from += LARGEST_PAGE) {
      await this.store.delete(...this.#keys(from, Math.min(LARGEST_PAGE, length - from)));
    }
  }

  #stamped(entry: T): object {
    return { v: this.formatOf(entry), ...entry };
  }

  #keys(from: number, length: number): string[] {
    return Array.from({ length }, (_, i) => this.#key(from + i));
  }

  #key(position: number): string {
    return `${this.name}:${position}`;
  }
}
