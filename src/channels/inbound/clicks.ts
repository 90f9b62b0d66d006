import { sessionIdOf } from "../../agent/log/state.ts";
import { waitAtMost } from "../../base/deadline.ts";
import type { Place } from "../../base/place.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import type { DecideCard } from "./decide-card.ts";

/** A platform gives a click three seconds for its answer. */
const LONGEST_WAIT_MS = 1500;

/** `earlierMessages` resolves once the messages that reached a thread before the click are stored. */
export type HandleClick = (
  click: Extract<Inbound, { type: "click" }>,
  earlierMessages: (place: Place) => Promise<unknown>,
) => Promise<string | undefined>;

/** A button carries only a card's id, which is valid only where the card is shown. */
export const clickHandler =
  ({ sessions, decide }: { sessions: Sessions; decide: DecideCard }): HandleClick =>
  async (click, earlierMessages) => {
    const session = await sessions.open(sessionIdOf(click.request));
    const card = session?.place.channel === click.channel ? session.state.cards.get(click.request) : undefined;
    if (!session || !card) return "This card is no longer on record. Ask again.";
    // A message takes longer to store than a click, and one that came first may withdraw the card.
    await waitAtMost(LONGEST_WAIT_MS, earlierMessages(session.place));
    return decide(session, card, click);
  };
