import { z } from "zod";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";

/** An idempotency key is kept at least this long, and as long as threads are. */
export const REQUEST_KEEP_MS = 24 * 3_600_000;

const Request = z.object({
  at: z.number(),
  /** Of the job's input, which also names its thread's first message. */
  id: z.string(),
  /** A digest of what was asked for. */
  content: z.string(),
  /** It is set before the job is stored. */
  session: z.string().optional(),
});
export type StoredRequest = z.infer<typeof Request>;

/** The requests that came with an idempotency key, by a digest of the caller and the key. */
export const requestsIn = (store: Store) => new Records(store, "api-request", Request);
