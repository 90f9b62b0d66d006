import { grouped, plural } from "../base/text.ts";
import type { Alert, Delivery } from "./alerts.ts";
import { MOST_UPDATES, RUNS_AN_HOUR } from "./episodes.ts";

const MOST_NAMED = 50;
const MOST_NAMED_IN_STATUS = 5;

export const namesOf = (alerts: Alert[]): string[] => alerts.map(({ name }) => name);

const listOf = (names: string[], most = MOST_NAMED): string =>
  names.slice(-most).join(", ") + (names.length > most ? ` and ${grouped(names.length - most)} more` : "");

/** The one line that each update overwrites. */
export function statusText({ summary }: Delivery, fresh: Alert[], deliveries: number, updates: number): string {
  if (!updates) return `Still firing: delivered ${grouped(deliveries)} times.`;
  const added = fresh.length ? ` · new: ${listOf(namesOf(fresh), MOST_NAMED_IN_STATUS)}` : "";
  const limit = updates < MOST_UPDATES ? "" : ", which is the limit: later ones are not shown";
  return `Updated: ${summary}${added} · ${plural(updates, "update")}${limit}`;
}

/** Names the new alerts that one run is given. It stays in the thread, so it must still be true after the run. */
export const batchText = (names: string[], behindCard: boolean): string =>
  behindCard
    ? `⏸ New while a card was open: ${listOf(names)}. I look at new alerts only once that card is decided or its run is stopped.`
    : `New: ${listOf(names)}.`;

export const flagText = (alerts: Alert[]): string =>
  `⚠ Not looked at: ${listOf(namesOf(alerts))}. This group has had its ${RUNS_AN_HOUR} runs for the hour. Ask me here to look now.`;
