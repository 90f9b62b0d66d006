import { z } from "zod";
import type { Run } from "../agent/log/state.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { Alert, Delivery } from "./alerts.ts";

const HOUR_MS = 3_600_000;
export const EPISODE_MS = 24 * HOUR_MS;
export const RUNS_AN_HOUR = 4;
export const MOST_UPDATES = 1000;
/** Alerts that are remembered though they were not delivered, since a silence or `max_alerts` leaves some out for a while. */
const MOST_REMEMBERED = 5000;

/**
 * One alert or group, from its first delivery until it resolves or a day passes. It has one thread. Its record stays
 * after that, so that the next episode knows how many runs the group has had.
 */
const Episode = z.object({
  id: z.string(),
  at: z.number(),
  summary: z.string(),
  content: z.string(),
  deliveries: z.number(),
  /** How many deliveries brought a change. */
  updates: z.number().optional(),
  /** The keys of the alerts that were delivered, newest last. Earlier releases kept none. */
  known: z.array(z.string()).optional(),
  /** Those among them that fire, and that no run has been given. */
  flagged: z.array(z.string()).optional(),
  /** The latest run for new alerts, and the names of those alerts. */
  batch: z.object({ id: z.string(), names: z.array(z.string()) }).optional(),
  /** When the group's recent runs were queued, by run id, as of the last time that it resolved. */
  runs: z.record(z.string(), z.number()).optional(),
  resolved: z.boolean().optional(),
  /** It fired again when the group had no runs left for the hour, so it kept its thread. */
  reopened: z.boolean().optional(),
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

/** The group's runs in the last hour: those of its earlier episodes, and `own`, which are in this episode's thread. */
export function recentRuns(episode: Episode | undefined, own: Run[] = []): Record<string, number> {
  const all = [...Object.entries(episode?.runs ?? {}), ...own.map(({ id, queuedAt }) => [id, queuedAt] as const)];
  return Object.fromEntries(all.filter(([, at]) => Date.now() - at < HOUR_MS));
}

export const hasRunsLeft = (episode: Episode, own?: Run[]): boolean =>
  Object.keys(recentRuns(episode, own)).length < RUNS_AN_HOUR;
