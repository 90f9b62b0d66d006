import { sessionIdOf } from "../../agent/log/state.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import { cardOfButton } from "../card-buttons.ts";
import { approvalChannelOf, type Policy } from "../policy.ts";
import type { DecideCard } from "./decide-card.ts";

interface ClickDeps {
  sessions: Sessions;
  decide: DecideCard;
  policyOf(channel: string): Policy;
}

/** A button only names its card, and is valid only in the card's own channel and its approval channel. */
export const clickHandler =
  ({ sessions, decide, policyOf }: ClickDeps) =>
  async (click: Extract<Inbound, { type: "click" }>): Promise<string | undefined> => {
    const session = await sessions.open(sessionIdOf(click.request));
    const own = session?.place.channel ?? "";
    const isShownThere = [own, approvalChannelOf(policyOf(own), own)].includes(click.channel);
    const card = session && isShownThere ? cardOfButton(session.state, click.request) : undefined;
    if (!session || !card) return "This card is no longer on record. Ask again.";
    return decide(session, card, click);
  };
