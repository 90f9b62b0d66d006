import { setImmediate as yieldToLoop } from "node:timers/promises";
import { z } from "zod";
import { KeyedMutex } from "../base/async.ts";
import { randomId } from "../base/ids.ts";
import type { Place } from "../base/place.ts";
import { Log, Records, UnreadableRecord } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { BLOCK, Blocks, covers, type TimeRange } from "./blocks.ts";
import { ERASURE, hashOf, Link, vouchedBy } from "./link.ts";
import type { Auditable, AuditRecord } from "./records.ts";

const Head = z.object({ length: z.number(), hash: z.string() });
type Head = z.infer<typeof Head>;

/**
 * The session's log is copied up to `slot`. `trying` is where the next link was about to be written: if the link there
 * is this session's, that write landed and the copy goes further.
 */
const Cursor = z.object({ slot: z.number(), trying: z.number() });

/** `hash` is that of the link which holds the record, so it covers all earlier links too. */
export type Recorded = AuditRecord & Place & { hash: string };

/** `erased` counts the links that a recorded erasure has rewritten. */
export type ChainCheck =
  { intact: true; records: number; hash: string; erased?: number } | { intact: false; problem: string };

/** A hash-chained copy of what was decided and done, which outlives the threads that it came from. */
export class AuditTrail {
  readonly #links: Log<Link>;
  readonly #heads: Records<Head>;
  readonly #cursors: Records<z.infer<typeof Cursor>>;
  readonly #blocks: Blocks;
  readonly #mutex = new KeyedMutex();
  #head: Head | undefined;

  constructor(store: Store) {
    this.#blocks = new Blocks(store);
    this.#links = new Log(store, "audit", Link);
    this.#heads = new Records(store, "head", Head);
    this.#cursors = new Records(store, "audited", Cursor);
  }

  /** Copies what the session's log has gained, exactly once however often it is called or cut short. */
  async catchUp({ id, place, auditables }: { id: string; place: Place; auditables: Auditable[] }): Promise<void> {
    if (!auditables.length) return;
    await this.#mutex.run(async () => {
      let head = this.#head ?? (await this.#heads.get("audit")) ?? (await this.#begin());
      const cursor = await this.#cursors.get(id);
      const tried = cursor && (await this.#links.get(cursor.trying));
      let slot = tried?.session === id ? tried.upTo : (cursor?.slot ?? 0);
      for (;;) {
        for await (const link of this.#links.read(head.length)) {
          head = { length: head.length + 1, hash: link.hash };
          if (link.session === id) slot = Math.max(slot, link.upTo);
        }
        this.#head = head;
        const due = auditables.slice(auditables.findLastIndex((each) => each.position < slot) + 1);
        const last = due.at(-1);
        if (!last) return;
        const body = { session: id, ...place, upTo: last.position + 1, records: due.map(({ record }) => record) };
        const hash = hashOf(head.hash, body);
        await this.#cursors.set(id, { slot, trying: head.length });
        if (!(await this.#links.append(head.length, { ...body, hash }))) continue;
        this.#head = { length: head.length + 1, hash };
        // A chain alone cannot show that its last links were removed.
        await this.#heads.set("audit", this.#head);
        // The index only saves time, and `index` repairs a failure here.
        if (this.#head.length % BLOCK === 0) await this.#blocks.index(this.#head.length / BLOCK - 1).catch(() => {});
        return;
      }
    });
  }

  /** Enters what happened to the whole bot, in no thread. */
  async add(record: Omit<AuditRecord, "at" | "run">): Promise<void> {
    const id = `bot:${randomId()}`;
    const auditables = [{ position: 0, record: { at: Date.now(), run: "", ...record } }];
    await this.catchUp({ id, place: { channel: "", thread: "" }, auditables });
    // The cursor only takes room.
    await this.forget(id).catch(() => {});
  }

  /** The head comes before the first link, so that links without a head are always a fault. */
  async #begin(): Promise<Head> {
    const head = { length: 0, hash: "" };
    await this.#heads.create("audit", head);
    return head;
  }

  /** For a session that is being removed. Its records stay. */
  forget(session: string): Promise<void> {
    return this.#cursors.delete(session);
  }

  /** Indexes the full blocks that lack it, such as those that an older release wrote. */
  async index(signal?: AbortSignal): Promise<void> {
    const length = (await this.#heads.get("audit"))?.length ?? 0;
    for (let block = 0; (block + 1) * BLOCK <= length && !signal?.aborted; block++) await this.#blocks.index(block);
  }

  /**
   * Skips the blocks whose time range is not `wanted`. It reads on past a gap or a damaged entry, so that one cannot hide
   * the later ones. Damage is thrown at the end.
   */
  async *records(wanted?: (range: TimeRange) => boolean): AsyncIterable<Recorded> {
    let damage: UnreadableRecord | undefined;
    const noteDamage = (error: unknown) => {
      if (!(error instanceof UnreadableRecord)) throw error;
      damage ??= error;
      return undefined;
    };
    // With the head, a search by time need not list every key. The head may lag, so one more block is read.
    const head = wanted && (await this.#heads.get("audit").catch(noteDamage));
    const blocks = head
      ? Array.from({ length: Math.floor(head.length / BLOCK) + 2 }, (_, block) => block)
      : (await this.#blocks.stored()).blocks;
    for (const block of blocks) {
      const range = wanted && (await this.#blocks.ranges.get(String(block)).catch(noteDamage));
      if (range && !wanted(range)) continue;
      for await (const { channel, thread, records, hash } of this.#blocks.read(block, noteDamage)) {
        for (const record of records) yield { ...record, channel, thread, hash };
      }
    }
    if (damage) throw damage;
  }

  /** The number of links, and the last one's hash. */
  async end(): Promise<Head> {
    let head = (await this.#heads.get("audit")) ?? { length: 0, hash: "" };
    for await (const { hash } of this.#links.read(head.length)) head = { length: head.length + 1, hash };
    return head;
  }

  /** Each link's records, from a position or from the end to the start. A link that is missing or damaged has none. */
  async *backwards(from = Number.POSITIVE_INFINITY, wanted?: (range: TimeRange) => boolean) {
    for (let top = Math.min(from, (await this.end()).length - 1); top >= 0; top -= (top % BLOCK) + 1) {
      const range = wanted && (await this.#blocks.ranges.get(String(Math.floor(top / BLOCK))));
      if (range && !wanted(range)) continue;
      for await (const { position, link } of this.#blocks.readBack(top)) {
        const recorded = link?.records.map(
          (record): Recorded => ({ ...record, channel: link.channel, thread: link.thread, hash: link.hash }),
        );
        yield { position, recorded };
      }
    }
  }

  verify(): Promise<ChainCheck> {
    return this.#walk().catch((error) => {
      if (error instanceof UnreadableRecord) return { intact: false, problem: error.problem };
      throw error;
    });
  }

  async #walk(): Promise<ChainCheck> {
    // Read before the walk, so that links which a running bot adds meanwhile cannot look like a fault.
    const stored = (await this.#blocks.stored()).length;
    const head = await this.#heads.get("audit");

    let [length, records, hash] = [0, 0, ""];
    let range: TimeRange | undefined;
    // Links that differ from their hash, as `position:hash`. A later erasure must account for each.
    const rewritten = new Set<string>();
    let erased = 0;
    const edited = (): ChainCheck => {
      const position = Number.parseInt(rewritten.values().next().value ?? String(length), 10);
      return { intact: false, problem: `Entry ${position} was edited, or one before it was removed.` };
    };
    for await (const link of this.#links.read()) {
      const actual = hashOf(hash, link);
      hash = link.hash;
      if (actual === hash) erased += vouchedBy(link).filter((each) => rewritten.delete(each)).length;
      else if (link.session.startsWith(ERASURE)) return edited();
      else rewritten.add(`${length}:${actual}`);
      if (length + 1 === head?.length && hash !== head.hash) return edited();
      // A false range would hide records from a search by time.
      if (length % BLOCK === 0) range = await this.#blocks.ranges.get(String(length / BLOCK));
      if (range && !covers(range, link.records))
        return { intact: false, problem: `The index of times was edited, and leaves out entry ${length}.` };
      length++;
      // The embedded store never yields by itself, and a running bot may be the one that checks.
      if (length % 100 === 0) await yieldToLoop();
      records += link.records.length;
    }
    if (rewritten.size) return edited();
    if (length < Math.max(stored, head?.length ?? 0)) return { intact: false, problem: `Entry ${length} was removed.` };
    if (!head && stored > 0) return { intact: false, problem: "The record of the trail's length was removed." };
    return { intact: true, records, hash, ...(erased && { erased }) };
  }
}
