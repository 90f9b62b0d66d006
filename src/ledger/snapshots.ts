import { z } from "zod";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { OpenReservation, TopUp } from "./entries.ts";
import { ThreadColumns } from "./threads.ts";
import { StoredAccount } from "./totals.ts";

/** Entries between two snapshots. A cold report replays at most this many for each day. */
export const SNAPSHOT_EVERY = 40;
/** Entries in one segment of a log. A full segment's spend by thread is stored apart, so that snapshots stay small. */
export const SEGMENT = 25 * SNAPSHOT_EVERY;

const SegmentSpend = z.object({ threads: z.array(ThreadColumns) });

const Snapshot = SegmentSpend.extend({
  slot: z.number(),
  time: z.number(),
  accounts: z.array(StoredAccount),
  holds: z.array(OpenReservation),
  grants: z.array(TopUp),
});
export type Snapshot = z.infer<typeof Snapshot>;

/** A day has a snapshot from its first entry on, so these also list the days. */
export const snapshotsIn = (store: Store) => new Records(store, "ledger-sums", Snapshot);

export const segmentsIn = (store: Store, date: string) => new Records(store, `ledger-threads:${date}`, SegmentSpend);
