import { useContext } from "preact/hooks";
import type { Place } from "../../../base/place.ts";
import type { Choice, View } from "../../../channels/adapter.ts";
import { CardControls } from "../../../ui/controls.tsx";
import { click, newId } from "./api.ts";
import { FollowContext } from "./scroller.tsx";
import { useAct, useVisit } from "./visit.ts";

/** Sends what is chosen on a card as a click of the visitor's identity. */
export function Controls({ card, place }: { card: NonNullable<View["card"]>; place: Place }) {
  const { user } = useVisit();
  const { act, busy, error } = useAct(place);
  const follow = useContext(FollowContext);

  async function choose(choice: Choice) {
    // Whoever decides wants to see what comes next, even after scrolling up to read the card.
    follow();
    return Boolean(
      await act(() => click({ id: newId(), user, channel: place.channel, request: card.request, ...choice })),
    );
  }

  return <CardControls controls={card.controls} choose={choose} user={user} busy={busy} error={error} />;
}
