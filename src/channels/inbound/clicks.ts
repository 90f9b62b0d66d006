import { sessionIdOf } from "../../agent/log/state.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import type { DecideCard } from "./decide-card.ts";

/** A button carries only a card's id, which is valid only where the card is shown. */
export const clickHandler =
  ({ sessions, decide }: { sessions: Sessions; decide: DecideCard }) =>
  async (click: Extract<Inbound, { type: "click" }>): Promise<string | undefined> => {
    const session = await sessions.open(sessionIdOf(click.request));
    const card = session?.place.channel === click.channel ? session.state.cards.get(click.request) : undefined;
    return session && card ? decide(session, card, click) : "This card is no longer on record. Ask again.";
  };
