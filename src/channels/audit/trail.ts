import { createHash } from "node:crypto";
import { z } from "zod";
import { Turns } from "../../base/async.ts";
import { Log, Records, UnreadableRecord } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { Place } from "../adapter.ts";
import { type Auditable, AuditRecord } from "./records.ts";

/** The records of one session up to, not including, the slot `upTo` of its log. */
const Link = z.object({
  session: z.string(),
  channel: z.string(),
  thread: z.string(),
  upTo: z.number(),
  // Kept as written, since the hash covers their very bytes.
  records: z.array(z.unknown()),
  hash: z.string(),
});
type Link = z.infer<typeof Link>;

const ReadLink = Link.extend({ records: z.array(AuditRecord) });

const Head = z.object({ length: z.number(), hash: z.string() });
type Head = z.infer<typeof Head>;

/** A session is copied up to `slot`, and further if the link at `trying` turns out to be its own. */
const Cursor = z.object({ slot: z.number(), trying: z.number() });

const hashOf = (previous: string, { session, channel, thread, upTo, records }: Omit<Link, "hash">) =>
  createHash("sha256")
    .update(JSON.stringify([previous, session, channel, thread, upTo, records]))
    .digest("hex");

/** `hash` is that of the entry which holds the record, and so vouches for all before it too. */
export type Recorded = AuditRecord & Place & { hash: string };

export type Verdict = { intact: true; records: number; hash: string } | { intact: false; problem: string };

/** A hash-chained copy of what was decided and done, which outlives the threads that it came from. */
export class AuditTrail {
  readonly #links: Log<Link>;
  readonly #heads: Records<Head>;
  readonly #cursors: Records<z.infer<typeof Cursor>>;
  readonly #turns = new Turns();
  #head: Head | undefined;

  constructor(private readonly store: Store) {
    this.#links = new Log(store, "audit", Link);
    this.#heads = new Records(store, "head", Head);
    this.#cursors = new Records(store, "audited", Cursor);
  }

  /** Copies what the session's log has gained, exactly once however often it is called or cut short. */
  async catchUp({ id, place, auditables }: { id: string; place: Place; auditables: Auditable[] }): Promise<void> {
    if (!auditables.length) return;
    await this.#turns.take(async () => {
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
        const due = auditables.slice(auditables.findLastIndex((each) => each.slot < slot) + 1);
        const last = due.at(-1);
        if (!last) return;
        const body = { session: id, ...place, upTo: last.slot + 1, records: due.map(({ record }) => record) };
        const hash = hashOf(head.hash, body);
        await this.#cursors.set(id, { slot, trying: head.length });
        if (!(await this.#links.append(head.length, { ...body, hash }))) continue;
        this.#head = { length: head.length + 1, hash };
        // A chain alone cannot show that its last links were removed.
        return this.#heads.set("audit", this.#head);
      }
    });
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

  /** Reads on past a gap or a damaged entry, so that one cannot hide the later ones. Damage is thrown at the end. */
  async *records(): AsyncIterable<Recorded> {
    const links = new Log(this.store, "audit", ReadLink);
    let next = 0;
    let damage: UnreadableRecord | undefined;
    for (const slot of await this.#slots()) {
      if (slot < next) continue;
      next = slot;
      try {
        for await (const { channel, thread, records, hash } of links.read(slot)) {
          next++;
          for (const record of records) yield { ...record, channel, thread, hash };
        }
      } catch (error) {
        if (!(error instanceof UnreadableRecord)) throw error;
        damage ??= error;
        next++;
      }
    }
    if (damage) throw damage;
  }

  verify(): Promise<Verdict> {
    return this.#walk().catch((error) => {
      if (error instanceof UnreadableRecord) return { intact: false, problem: error.problem };
      throw error;
    });
  }

  async #walk(): Promise<Verdict> {
    // Read before the walk, so that links which a running bot adds meanwhile cannot look like a fault.
    const stored = ((await this.#slots()).at(-1) ?? -1) + 1;
    const head = await this.#heads.get("audit");

    let [length, records, hash] = [0, 0, ""];
    for await (const link of this.#links.read()) {
      hash = hashOf(hash, link);
      const matchesHead = length + 1 !== head?.length || hash === head.hash;
      if (hash !== link.hash || !matchesHead)
        return { intact: false, problem: `Entry ${length} was edited, or one before it was removed.` };
      length++;
      records += link.records.length;
    }
    if (length < Math.max(stored, head?.length ?? 0)) return { intact: false, problem: `Entry ${length} was removed.` };
    if (!head && stored > 0) return { intact: false, problem: "The record of the trail's length was removed." };
    return { intact: true, records, hash };
  }

  async #slots(): Promise<number[]> {
    const slots: number[] = [];
    for await (const key of this.store.keys("audit:")) slots.push(Number(key.slice("audit:".length)));
    return slots.filter(Number.isInteger).sort((a, b) => a - b);
  }
}
