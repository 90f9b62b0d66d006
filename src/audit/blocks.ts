import { setImmediate as yieldToLoop } from "node:timers/promises";
import { z } from "zod";
import { Log, Records, UnreadableRecord } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { Link } from "./link.ts";
import { AuditRecord } from "./records.ts";

/** The links in one block. */
export const BLOCK = 1000;
const READ_BACK = 100;

const ReadLink = Link.extend({ records: z.array(AuditRecord) });
const Dated = AuditRecord.pick({ at: true });

const TimeRange = z.object({ earliest: z.number(), latest: z.number() });
export type TimeRange = z.infer<typeof TimeRange>;

export const covers = ({ earliest, latest }: TimeRange, records: unknown[]): boolean =>
  records.every((record) => {
    const at = Dated.safeParse(record).data?.at;
    return at !== undefined && earliest <= at && at <= latest;
  });

/**
 * Reads the trail a block at a time, and keeps each full block's time range. A session's records can be copied long
 * after they were made, so the trail is not in the order of time, and a binary search would miss some.
 */
export class Blocks {
  readonly ranges: Records<TimeRange>;
  readonly #links: Log<z.infer<typeof ReadLink>>;

  constructor(private readonly store: Store) {
    this.ranges = new Records(store, "audit-times", TimeRange);
    this.#links = new Log(store, "audit", ReadLink);
  }

  /** From the keys alone: the blocks that have links, in order, and the position after the last link. */
  async stored(): Promise<{ blocks: number[]; length: number }> {
    const blocks = new Set<number>();
    let length = 0;
    for await (const key of this.store.keys("audit:")) {
      const position = Number(key.slice("audit:".length));
      if (!Number.isSafeInteger(position)) continue;
      blocks.add(Math.floor(position / BLOCK));
      length = Math.max(length, position + 1);
    }
    return { blocks: [...blocks].sort((a, b) => a - b), length };
  }

  /** A block's links, past gaps and damage. */
  async *read(block: number, onDamage: (error: UnreadableRecord) => void) {
    const end = (block + 1) * BLOCK;
    await yieldToLoop();
    for (let position = block * BLOCK; position < end; position = await this.#nextStored(position + 1, end)) {
      try {
        for await (const link of this.#links.read(position)) {
          yield link;
          if (++position === end) return;
        }
      } catch (error) {
        if (!(error instanceof UnreadableRecord)) throw error;
        onDamage(error);
      }
    }
  }

  /** The links from one position down to the start of its block. One that is missing or damaged is undefined. */
  async *readBack(from: number) {
    const start = from - (from % BLOCK);
    for (let top = from; top >= start; top -= READ_BACK) {
      const positions = Array.from({ length: Math.min(READ_BACK, top - start + 1) }, (_, i) => top - i);
      const stored = await this.store.getMany(positions.map((position) => `audit:${position}`));
      for (const [i, position] of positions.entries()) yield { position, link: ReadLink.safeParse(stored[i]).data };
    }
  }

  /** A block with a gap or damage gets no range, so that every search still reads it. */
  async index(block: number): Promise<void> {
    if (await this.ranges.get(String(block))) return;
    const range = { earliest: Number.MAX_SAFE_INTEGER, latest: 0 };
    let links = 0;
    for await (const { records } of this.read(block, () => {})) {
      links++;
      for (const { at } of records) {
        range.earliest = Math.min(range.earliest, at);
        range.latest = Math.max(range.latest, at);
      }
    }
    if (links === BLOCK) await this.ranges.set(String(block), range);
    // The embedded store never yields by itself.
    await yieldToLoop();
  }

  async #nextStored(from: number, end: number): Promise<number> {
    if (from === end) return end;
    const stored = await this.store.getMany(Array.from({ length: end - from }, (_, i) => `audit:${from + i}`));
    const found = stored.findIndex((link) => link !== undefined);
    return found < 0 ? end : from + found;
  }
}
