import { z } from "zod";
import { KeyedMutex, pause } from "../../base/async.ts";
import type { Limiter } from "../../base/limiter.ts";
import type { Store } from "../../store/store.ts";
import { DerivedRecords } from "./derived-records.ts";
import { indexKey, listedIndexKey } from "./keys.ts";
import { type Matches, type Searchable, Segments, type Span, toSeconds, unpack } from "./segments.ts";

/** Documents are sealed into a small segment, and small segments are replaced by one for a whole block. */
const SMALL = 128;
const BLOCK = 4096;
const ONE_AT_A_TIME = { concurrent: 1 };

/** The terms of some entries of one session's log. */
const Document = z.object({
  session: z.string(),
  /** The number of the session's first document, unless this is that one. */
  first: z.number().optional(),
  at: z.number(),
  /** Of the entries in the session's log. */
  positions: z.array(z.number()),
  terms: z.string(),
});
export type Document = z.infer<typeof Document>;

/** Keeps the place of a removed document that is not sealed yet, since the first free number marks the end. */
const REMOVED: Document = { session: "", at: 0, positions: [], terms: "" };

/** One record for each channel that has documents. */
export const headsIn = (store: Store) =>
  new DerivedRecords(store, listedIndexKey("channel"), z.object({ sealed: z.number() }));

export const blockOf = (number: number): number => Math.floor(number / BLOCK);

/** The segments that hold the first `sealed` documents. */
function spansOf(sealed: number): Span[] {
  const spans: Span[] = [];
  for (let start = 0; start < sealed; ) {
    const size = start + BLOCK <= sealed ? BLOCK : SMALL;
    spans.push({ start, size });
    start += size;
  }
  return spans;
}

const without = (spans: Span[], others: Span[]) =>
  spans.filter(({ start, size }, i) => others[i]?.start !== start || others[i].size !== size);

const searchable = (document: Document | null | undefined, number: number): Searchable | undefined =>
  document?.session
    ? { first: document.first ?? number, at: document.at, terms: new Uint32Array(unpack(document.terms)) }
    : undefined;

/**
 * One channel's searchable text: numbered documents, which any process may append, and the segments that are made from
 * them. A search reads the segments and the few documents that are not sealed yet.
 */
export class Documents {
  readonly #documents;
  readonly #heads;
  readonly #segments;
  readonly #appends = new KeyedMutex();
  /** No number before this one is free. */
  #next = 0;

  constructor(
    store: Store,
    private readonly limiter: Limiter,
    private readonly channel: string,
  ) {
    this.#documents = new DerivedRecords(store, indexKey(`document:${channel}`), Document);
    this.#heads = headsIn(store);
    this.#segments = new Segments(store, channel);
  }

  /** Resolves with the document's number. */
  append(document: Document): Promise<number> {
    return this.#appends.run(async () => {
      const head = await this.#heads.get(this.channel);
      if (!head) {
        await this.#heads.create(this.channel, { sealed: 0 });
        this.#next = 0;
      }
      this.#next = Math.max(this.#next, head?.sealed ?? 0);
      while (!(await this.#documents.create(String(this.#next), document)))
        this.#next += (await this.#tail(this.#next)).length;
      return this.#next++;
    });
  }

  async getMany(numbers: number[]): Promise<Document[]> {
    return (await this.#documents.getMany(numbers)).flatMap((document) => (document?.session ? document : []));
  }

  /** The id of the session that each of these documents is of, if it is still there. */
  async sessionsOf(numbers: number[]): Promise<(string | undefined)[]> {
    return (await this.#documents.getMany(numbers)).map((document) => document?.session || undefined);
  }

  /** Seals the documents that fill a segment. If it is cut short, or another process is at it, a later call does the rest. */
  async seal(): Promise<void> {
    const sealed = this.#next - (this.#next % SMALL);
    if (!sealed || sealed <= (await this.#sealed())) return;
    const permit = await this.limiter.tryAcquire(`index:${this.channel}`, ONE_AT_A_TIME);
    try {
      const before = await this.#sealed();
      if (!permit || sealed <= before) return;
      const [old, wanted] = [spansOf(before), spansOf(sealed)];
      for (const span of without(wanted, old)) await this.#segments.write(span, await this.#searchables(span));
      for (const span of without(old, wanted)) await this.#segments.delete(span);
      await this.#heads.set(this.channel, { sealed });
    } finally {
      await permit?.release();
    }
  }

  /** Removes the documents of these sessions from one block, and their terms from its segments. It can be repeated. */
  async remove(block: number, sessions: Set<string>, signal: AbortSignal): Promise<void> {
    const permit = await this.limiter.acquire(`index:${this.channel}`, ONE_AT_A_TIME, signal);
    if (!permit) throw signal.reason;
    try {
      const [start, sealed] = [block * BLOCK, await this.#sealed()];
      const spans = spansOf(sealed).filter((span) => blockOf(span.start) === block);
      const inSegments = await this.#read({ start, size: spans.reduce((sum, { size }) => sum + size, 0) });
      const isGone = (document: Document | null | undefined) =>
        document !== undefined && (!document?.session || sessions.has(document.session));
      const kept = inSegments.map((each, i) => (isGone(each) ? undefined : searchable(each, start + i)));
      for (const span of spans) {
        const [from, to] = [span.start - start, span.start - start + span.size];
        if (inSegments.slice(from, to).some(isGone)) await this.#segments.write(span, kept.slice(from, to));
      }
      // The documents go last, since they are how a second attempt knows which segments to write.
      await this.#documents.delete(...inSegments.flatMap((each, i) => (isGone(each) ? String(start + i) : [])));
      const unsealed = block < blockOf(sealed) ? [] : await this.#tail(sealed);
      await Promise.all(
        unsealed.map((each, i) => sessions.has(each?.session ?? "") && this.#documents.set(`${sealed + i}`, REMOVED)),
      );
    } finally {
      await permit.release();
    }
  }

  /** Which documents have which of at most 16 terms. */
  async match(terms: number[]): Promise<Matches> {
    const sealed = await this.#sealed();
    const unsealed = (await this.#tail(sealed)).map((document, i) => searchable(document, sealed + i));
    const count = sealed + unsealed.length;
    const matches = { first: new Uint32Array(count), seconds: new Uint32Array(count), bits: new Uint16Array(count) };
    const bitOf = new Map(terms.map((term, i) => [term, 1 << i]));
    const scan = (start: number, documents: (Searchable | undefined)[]) => {
      for (const [offset, document] of documents.entries()) {
        if (!document) continue;
        let bits = 0;
        for (const term of document.terms) bits |= bitOf.get(term) ?? 0;
        matches.bits[start + offset] = bits;
        matches.first[start + offset] = document.first;
        matches.seconds[start + offset] = toSeconds(document.at);
      }
    };
    scan(sealed, unsealed);
    await Promise.all(
      spansOf(sealed).map(async (span) => {
        if (!(await this.#segments.match(span, terms, matches))) scan(span.start, await this.#searchables(span));
      }),
    );
    return matches;
  }

  async #sealed(): Promise<number> {
    return (await this.#heads.get(this.channel))?.sealed ?? 0;
  }

  /** The documents from one number to the end. */
  async #tail(from: number): Promise<(Document | null | undefined)[]> {
    const documents: (Document | null | undefined)[] = [];
    for (let size = 4; ; size = Math.min(size * 4, SMALL)) {
      const page = await this.#read({ start: from + documents.length, size });
      const end = page.indexOf(undefined);
      documents.push(...(end < 0 ? page : page.slice(0, end)));
      if (end >= 0) return documents;
    }
  }

  async #searchables(span: Span): Promise<(Searchable | undefined)[]> {
    return (await this.#read(span)).map((document, i) => searchable(document, span.start + i));
  }

  async #read({ start, size }: Span): Promise<(Document | null | undefined)[]> {
    const documents: (Document | null | undefined)[] = [];
    for (let offset = 0; offset < size; offset += SMALL) {
      // SQLite answers synchronously, so a whole block would hold up the event loop.
      if (offset) await pause(0);
      const numbers = Array.from({ length: Math.min(SMALL, size - offset) }, (_, i) => start + offset + i);
      documents.push(...(await this.#documents.getMany(numbers)));
    }
    return documents;
  }
}
