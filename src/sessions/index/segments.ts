import { z } from "zod";
import { pause } from "../../base/async.ts";
import type { Store } from "../../store/store.ts";
import { DerivedRecords } from "./derived-records.ts";
import { indexKey } from "./keys.ts";

/** A run of a channel's documents, by their numbers. */
export interface Span {
  start: number;
  size: number;
}

/** What a search needs to know of one document. */
export interface Searchable {
  /** The number of its session's first document, which stands for the session. */
  first: number;
  at: number;
  terms: Iterable<number>;
}

/** By document: its session's first document, its time in seconds (0 if it is gone), and a bit for each term that it has. */
export interface Matches {
  first: Uint32Array;
  seconds: Uint32Array;
  bits: Uint16Array;
}

const DOCUMENTS_PER_BUCKET = 8;
const AT_ONCE = 64;

export const pack = ({ buffer, byteOffset, byteLength }: Uint16Array | Uint32Array): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString("base64");

// The copy makes the numbers start on a boundary, which a slice of Node's pool may not.
export const unpack = (text: string): ArrayBuffer => new Uint8Array(Buffer.from(text, "base64")).buffer;

export const toSeconds = (at: number): number => Math.max(1, Math.floor(at / 1000));

const labelOf = (term: number) => ` ${term.toString(36)}:`;
const bucketOf = (term: number, { size }: Span) => (term >>> 8) % (size / DOCUMENTS_PER_BUCKET);
const idOf = ({ start, size }: Span, part: number | "table") => `${start}+${size}:${part}`;
const bucketsOf = (span: Span) => Array.from({ length: span.size / DOCUMENTS_PER_BUCKET }, (_, i) => idOf(span, i));

/**
 * A segment says which documents of a span have each term. Its terms are spread over buckets, so that a search reads one
 * small record for each term. Its table holds each document's `first` and time, and is empty if all are gone.
 */
export class Segments {
  readonly #parts;

  constructor(store: Store, channel: string) {
    this.#parts = new DerivedRecords(store, indexKey(`segment:${channel}`), z.object({ data: z.string() }));
  }

  /** `documents` has a gap for each one that is gone. */
  async write(span: Span, documents: (Searchable | undefined)[]): Promise<void> {
    if (!documents.some(Boolean)) {
      await this.#parts.set(idOf(span, "table"), { data: "" });
      return this.#parts.delete(...bucketsOf(span));
    }
    const table = new Uint32Array(span.size * 2);
    const buckets = bucketsOf(span).map((id) => ({ id, offsetsOf: new Map<number, number[]>() }));
    for (const [offset, document] of documents.entries()) {
      if (offset % AT_ONCE === AT_ONCE - 1) await pause(0);
      if (!document) continue;
      table.set([document.first, toSeconds(document.at)], offset * 2);
      for (const term of document.terms) {
        const offsetsOf = buckets[bucketOf(term, span)]?.offsetsOf;
        if (!offsetsOf?.get(term)?.push(offset)) offsetsOf?.set(term, [offset]);
      }
    }
    while (buckets.length) {
      const writes = buckets.splice(0, AT_ONCE).map(({ id, offsetsOf }) => {
        const lists = Array.from(offsetsOf, ([term, offsets]) => labelOf(term) + pack(Uint16Array.from(offsets)));
        return this.#parts.set(id, { data: `${lists.join("")} ` });
      });
      await Promise.all(writes);
    }
    await this.#parts.set(idOf(span, "table"), { data: pack(table) });
  }

  delete(span: Span): Promise<void> {
    return this.#parts.delete(idOf(span, "table"), ...bucketsOf(span));
  }

  /** Fills in the span's share of `matches`. False if the segment is not whole, as when a larger one has just replaced it. */
  async match(span: Span, terms: number[], matches: Matches): Promise<boolean> {
    const ids = [idOf(span, "table"), ...terms.map((term) => idOf(span, bucketOf(term, span)))];
    const [table, ...buckets] = await this.#parts.getMany(ids);
    if (table?.data === "") return true;
    if (!table || !buckets.every(Boolean)) return false;
    const numbers = new Uint32Array(unpack(table.data));
    for (let offset = 0; offset < span.size; offset++) {
      matches.first[span.start + offset] = numbers[offset * 2] ?? 0;
      matches.seconds[span.start + offset] = numbers[offset * 2 + 1] ?? 0;
    }
    const bits = matches.bits.subarray(span.start);
    for (const [i, term] of terms.entries()) {
      const [data = "", label] = [buckets[i]?.data, labelOf(term)];
      const from = data.indexOf(label);
      if (from < 0) continue;
      const offsets = new Uint16Array(unpack(data.slice(from + label.length, data.indexOf(" ", from + 1))));
      for (const offset of offsets) bits[offset] = (bits[offset] ?? 0) | (1 << i);
    }
    return true;
  }
}
