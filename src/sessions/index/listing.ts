import { z } from "zod";
import type { Matches } from "./segments.ts";

/** A channel can have this many documents before two of its sessions share a rank. */
const DOCUMENTS = 2 ** 21;

/** A session's place in a list that has the latest first: its rank in its channel, and that channel. */
export const ListPosition = z.tuple([z.number(), z.string()]);
export type ListPosition = z.infer<typeof ListPosition>;

/** The number of the session's first document. */
export const firstOf = ([rank]: ListPosition): number => rank % DOCUMENTS;

export const latestFirst = (a: ListPosition, b: ListPosition): number =>
  b[0] - a[0] || (a[1] < b[1] ? -1 : Number(a[1] > b[1]));

interface Selection {
  channel: string;
  /** How many terms the matches were made for. A session must have them all. */
  terms: number;
  /** The first position that may be given. */
  from?: ListPosition;
  /** Whether the session of this first document may be given. */
  admits?(first: number): boolean;
  most: number;
}

/** The positions of a channel's latest sessions. */
export function latestIn({ first, seconds, bits }: Matches, { channel, terms, from, admits, most }: Selection) {
  const bitsOf = new Uint16Array(bits.length);
  const lastOf = new Uint32Array(bits.length);
  for (let number = 0; number < bits.length; number++) {
    const session = first[number] ?? 0;
    bitsOf[session] = (bitsOf[session] ?? 0) | (bits[number] ?? 0);
    lastOf[session] = Math.max(lastOf[session] ?? 0, seconds[number] ?? 0);
  }
  const highest = from ? from[0] - Number(channel < from[1]) : Number.POSITIVE_INFINITY;
  const ranks = new Float64Array(bits.length);
  let count = 0;
  for (let session = 0; session < bits.length; session++) {
    const rank = (lastOf[session] ?? 0) * DOCUMENTS + session;
    if (!lastOf[session] || bitsOf[session] !== 2 ** terms - 1 || rank > highest) continue;
    if (!admits || admits(session)) ranks[count++] = rank;
  }
  return Array.from(ranks.subarray(0, count).sort().slice(-most), (rank): ListPosition => [rank, channel]);
}
