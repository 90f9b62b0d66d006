import { platformOf } from "../../base/place.ts";
import { oneLine, showInvisible } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { SessionIndex } from "../../sessions/index/session-index.ts";
import { type OpenCard, openCardsOf, type Summary } from "../../sessions/index/summary.ts";
import type { Adapter, ListItem } from "../adapter.ts";
import type { MaySee } from "./visibility.ts";

/** A list shows so many cards, and counts the rest. */
export const MOST_LISTED = 25;
export const STILL_INDEXING = "Older threads are still being indexed, so some cards may be missing.";
export const UNCHECKED = "Cards are left out where I could not check who may see them.";

export interface PendingCard {
  card: OpenCard;
  summary: Summary;
  /** Where the reader can find it. */
  where: string;
  link?: string;
}

interface PendingCardsDeps {
  index: SessionIndex;
  adapters: ReadonlyMap<string, { adapter: Adapter }>;
}

function nameOf({ privacy, channelName }: Summary): string {
  if (privacy === "direct") return "a direct message";
  const thread = privacy === "private" ? "a private thread" : "its thread";
  return channelName ? `${privacy === "private" ? `${thread} of ` : ""}#${channelName}` : thread;
}

/** The open cards that a reader may see, oldest first. */
export async function pendingCards({ index, adapters }: PendingCardsDeps, maySee: MaySee): Promise<PendingCard[]> {
  const inSession = async (summary: Summary): Promise<PendingCard[]> => {
    const { channel, thread } = summary;
    const cards = openCardsOf(summary);
    const adapter = adapters.get(platformOf(channel))?.adapter;
    if (!cards.length || !adapter || !(await maySee(summary))) return [];
    const link = adapter.linkTo?.({ channel, thread }) ?? summary.link;
    return cards.map((card) => ({ card, summary, where: nameOf(summary), link }));
  };
  const found = await Promise.all((await index.unfinished()).map(inSession));
  return found.flat().sort((a, b) => a.card.openedAt - b.card.openedAt);
}

export function itemOf({ card, where, link }: PendingCard): ListItem {
  const age = formatDuration(Math.max(0, Date.now() - card.openedAt)).replace(/\.\ds$/, "s");
  const title = showInvisible(card.title);
  return { title, detail: `open for ${age} · asked by ${oneLine(card.requester.name, 40)}`, where, link };
}
