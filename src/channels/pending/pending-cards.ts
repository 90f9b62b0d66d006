import { platformOf } from "../../base/place.ts";
import { oneLine, showInvisible } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { type SessionIndex, skipUnreadable } from "../../sessions/index/session-index.ts";
import { type OpenCard, openCardsOf, type Summary } from "../../sessions/index/summary.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Records } from "../../store/log.ts";
import type { Adapter, ListItem } from "../adapter.ts";
import { isCopy, postOfKey, type Screen } from "../outbound/screen.ts";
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
  /** The reader sees only its copy in the approval channel. */
  copied?: boolean;
}

export interface PendingCardsDeps {
  index: SessionIndex;
  sessions: Sessions;
  screens: Records<Screen>;
  adapters: ReadonlyMap<string, { adapter: Adapter }>;
}

function nameOf({ privacy, channelName }: Summary): string {
  if (privacy === "direct") return "a direct message";
  const thread = privacy === "private" ? "a private thread" : "its thread";
  return channelName ? `${privacy === "private" ? `${thread} of ` : ""}#${channelName}` : thread;
}

/** The cards of a session that the reader may not see, as far as they are posted in an approval channel that they may. */
async function copiesOf({ sessions, screens }: PendingCardsDeps, summary: Summary, adapter: Adapter, maySee: MaySee) {
  const screen = await screens.get(summary.session).catch(skipUnreadable);
  const copies = new Map<string, PendingCard>();
  for (const [key, { id }] of Object.entries(screen?.marks ?? {})) {
    const channel = screen?.recipients?.[postOfKey(key)]?.copy?.channel;
    if (!id || !isCopy(key) || !channel || !(await maySee({ channel, privacy: "channel" }))) continue;
    const post = (await sessions.open(summary.session))?.state.posts[postOfKey(key)];
    const card = openCardsOf(summary).find((each) => post?.type === "card" && each.id === post.card.id);
    if (card)
      copies.set(card.id, {
        card,
        summary,
        copied: true,
        where: "the approval channel",
        link: adapter.linkTo?.({ channel }, id),
      });
  }
  return [...copies.values()];
}

/** The open cards that a reader may see, oldest first. */
export async function pendingCards(deps: PendingCardsDeps, maySee: MaySee): Promise<PendingCard[]> {
  const inSession = async (summary: Summary): Promise<PendingCard[]> => {
    const { channel, thread } = summary;
    const cards = openCardsOf(summary);
    const adapter = deps.adapters.get(platformOf(channel))?.adapter;
    if (!cards.length || !adapter) return [];
    if (!(await maySee(summary))) return copiesOf(deps, summary, adapter, maySee);
    const link = adapter.linkTo?.({ channel, thread }) ?? summary.link;
    return cards.map((card) => ({ card, summary, where: nameOf(summary), link }));
  };
  const found = await Promise.all((await deps.index.unfinished()).map(inSession));
  return found.flat().sort((a, b) => a.card.openedAt - b.card.openedAt);
}

export function itemOf({ card, where, link }: PendingCard): ListItem {
  const age = formatDuration(Math.max(0, Date.now() - card.openedAt)).replace(/\.\ds$/, "s");
  const title = showInvisible(card.title);
  return { title, detail: `open for ${age} · asked by ${oneLine(card.requester.name, 40)}`, where, link };
}
