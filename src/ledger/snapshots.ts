import { z } from "zod";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { OpenReservation, TopUp } from "./entries.ts";
import { ThreadColumns } from "./threads.ts";
import { StoredAccount } from "./totals.ts";

/** Entries between two snapshots. A cold report replays at most this many for each day. */
export const SNAPSHOT_EVERY = 40;
/** Spend by thread leaves the snapshot after this many entries, or it would grow with the day. */
export const STRETCH = 25 * SNAPSHOT_EVERY;

const Stretch = z.object({ threads: z.array(ThreadColumns) });

const Snapshot = Stretch.extend({
  slot: z.number(),
  time: z.number(),
  accounts: z.array(StoredAccount),
  holds: z.array(OpenReservation),
  grants: z.array(TopUp),
});
export type Snapshot = z.infer<typeof Snapshot>;

/** A day has one from its first entry on, so these also list the days. */
export const snapshotsIn = (store: Store) => new Records(store, "ledger-sums", Snapshot);

export const stretchesIn = (store: Store, date: string) => new Records(store, `ledger-threads:${date}`, Stretch);
