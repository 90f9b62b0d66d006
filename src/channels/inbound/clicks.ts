import { sessionIdOf } from "../../agent/log/state.ts";
import { waitAtMost } from "../../base/deadline.ts";
import type { Place } from "../../base/place.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import { approvalChannelOf, type Policy } from "../policy.ts";
import type { DecideCard } from "./decide-card.ts";

/** A platform gives a click three seconds for its answer. */
const LONGEST_WAIT_MS = 1500;

/** `earlierMessages` resolves once the messages that reached a thread before the click are stored. */
export type HandleClick = (
  click: Extract<Inbound, { type: "click" }>,
  earlierMessages: (place: Place) => Promise<unknown>,
) => Promise<string | undefined>;

interface ClickDeps {
  sessions: Sessions;
  decide: DecideCard;
  policyOf(channel: string): Policy;
}

/** A button carries only a card's id, which is valid only in the card's own channel and its approval channel. */
export const clickHandler =
  ({ sessions, decide, policyOf }: ClickDeps): HandleClick =>
  async (click, earlierMessages) => {
    const session = await sessions.open(sessionIdOf(click.request));
    const own = session?.place.channel ?? "";
    const isShownThere = [own, approvalChannelOf(policyOf(own), own)].includes(click.channel);
    const card = isShownThere ? session?.state.cards.get(click.request) : undefined;
    if (!session || !card) return "This card is no longer on record. Ask again.";
    // A message takes longer to store than a click, and one that came first may withdraw the card.
    await waitAtMost(LONGEST_WAIT_MS, earlierMessages(session.place));
    return decide(session, card, click);
  };
