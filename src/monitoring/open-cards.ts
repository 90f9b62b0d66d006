import { SETTLED_BY } from "../agent/log/card-request.ts";
import { answeredWithin } from "../base/deadline.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import { openCardsOf } from "../sessions/index/summary.ts";
import type { Reading } from "./definitions.ts";
import { PROBE_MS } from "./health.ts";

/** The gauges of open cards. While the store is down they are left out, since 0 would say that nothing waits. */
export async function readOpenCards(index: SessionIndex): Promise<Reading[]> {
  const summaries = await answeredWithin(index.unfinished(), PROBE_MS, "The index").catch(() => undefined);
  if (!summaries) return [];
  const [cards, now] = [summaries.flatMap(openCardsOf), Date.now()];
  return Object.keys(SETTLED_BY).flatMap((kind): Reading[] => {
    const ages = cards.flatMap((card) => (card.kind === kind ? (now - card.openedAt) / 1000 : []));
    return [
      ["open_cards", ages.length, kind],
      ["oldest_open_card_seconds", ages.reduce((oldest, age) => Math.max(oldest, age), 0), kind],
    ];
  });
}
