import { z } from "zod";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { Alert, Delivery } from "./alerts.ts";

export const EPISODE_MS = 24 * 3_600_000;
/** Beyond those that fire now. A silence, or `max_alerts`, leaves alerts out of a delivery for a while. */
const MOST_REMEMBERED = 5000;

/** One alert or group, from its first delivery until it resolves or a day passes. It has one thread. */
const Episode = z.object({
  id: z.string(),
  at: z.number(),
  summary: z.string(),
  content: z.string(),
  deliveries: z.number(),
  /** The deliveries that brought news. */
  updates: z.number().optional(),
  /** The keys of the alerts that were delivered, newest last. Earlier releases kept none. */
  known: z.array(z.string()).optional(),
  /** Those among them that fire, and that no run has been given. */
  flagged: z.array(z.string()).optional(),
});
export type Episode = z.infer<typeof Episode>;

export const episodesIn = (store: Store) => new Records(store, "alert", Episode);

export const keysOf = (alerts: Alert[]): string[] => alerts.map(({ key }) => key);

/** The alerts of a delivery that are new to the episode. */
export function newAlerts({ known, at }: Episode, { firing }: Delivery): Alert[] {
  if (!known) return firing.filter(({ startsAt }) => startsAt > at);
  const keys = new Set(known);
  return firing.filter(({ key }) => !keys.has(key));
}

/** An alert that ends, or drops out while it is flagged, is forgotten. So it is new when it returns. */
export function knownAfter({ known = [], flagged = [] }: Episode, { firing, ended }: Delivery): string[] {
  const listed = new Set([...flagged, ...keysOf([...firing, ...ended])]);
  return [...known.filter((key) => !listed.has(key)).slice(-MOST_REMEMBERED), ...keysOf(firing)];
}
