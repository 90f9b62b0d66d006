import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { randomId } from "../base/ids.ts";
import { Log, UnreadableRecord } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { Blocks } from "./blocks.ts";
import { ERASURE, hashOf, Link, vouchedBy } from "./link.ts";
import { AuditRecord } from "./records.ts";
import type { AuditTrail } from "./trail.ts";

const LINKS_PER_RECORD = 200;
const Loose = z.looseObject(AuditRecord.shape);

/** A link without some of its text. `digest` is missing if the link had been altered, so that the check still fails. */
export interface ErasedLink {
  position: number;
  link: Link;
  digest?: string;
}

/** The links that `edit` would change. It changes nothing itself. */
export async function erasedLinks(store: Store, edit: (record: AuditRecord, link: Link) => AuditRecord) {
  const links = new Log(store, "audit", Link);
  const { length } = await new Blocks(store).stored();
  const changed: (ErasedLink & { was: string; previous: string })[] = [];
  const vouched = new Set<string>();
  const unreadable: string[] = [];
  let previous = "";
  for (let position = 0; position < length; position++) {
    const link = await links.get(position).catch((error) => {
      if (!(error instanceof UnreadableRecord)) throw error;
      unreadable.push(error.problem);
    });
    if (!link) continue;
    const was = hashOf(previous, link);
    if (was === link.hash) for (const each of vouchedBy(link)) vouched.add(each);
    const records = link.records.map((stored) => {
      const record = link.session.startsWith(ERASURE) ? undefined : Loose.safeParse(stored).data;
      return record ? JSON.parse(JSON.stringify(edit(record, link))) : stored;
    });
    if (!isDeepStrictEqual(records, link.records))
      changed.push({ position, link: { ...link, records }, was, previous });
    previous = link.hash;
  }
  const erased = changed.map(({ position, link, was, previous }): ErasedLink => {
    const isSound = was === link.hash || vouched.has(`${position}:${was}`);
    return { position, link, digest: isSound ? hashOf(previous, link) : undefined };
  });
  return { erased, unreadable };
}

/**
 * Records an erasure, then rewrites its links. Each keeps its hash, so hashes that were noted elsewhere stay good, and the
 * record says what the link must hash to from now on.
 */
export async function eraseLinks(
  store: Store,
  trail: AuditTrail,
  erased: ErasedLink[],
  { by, of }: { by: string; of: Record<string, string> },
): Promise<void> {
  const links = new Log(store, "audit", Link);
  const left = [...erased];
  do {
    const batch = left.splice(0, LINKS_PER_RECORD);
    const entries = batch.flatMap(({ position, digest }) => (digest ? `${position}:${digest}` : []));
    const record: AuditRecord = {
      at: Date.now(),
      kind: "tool",
      run: "",
      requester: by,
      subject: "erase",
      args: { ...of, entries },
      by: [by],
      outcome: "ok",
    };
    const id = ERASURE + randomId();
    await trail.catchUp({ id, place: { channel: "", thread: "" }, auditables: [{ position: 0, record }] });
    await trail.forget(id);
    await Promise.all(batch.map(({ position, link }) => links.replace(position, link)));
  } while (left.length);
}
