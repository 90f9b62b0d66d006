import { finished } from "./calls.ts";
import type { Event } from "./log/events.ts";
import type { Call, Frame } from "./log/state.ts";

/** The most calls, and cards, in one turn of the model. */
const MOST_CALLS = 100;
export const MOST_CARDS = 20;
/** The most calls that a run and its team have under way. Further calls wait. */
export const MOST_AT_ONCE = 8;
const MOST_DELEGATIONS = 50;

export const refusalsOfBatch = ({ batch }: Frame): Event[] =>
  batch
    .slice(MOST_CALLS)
    .filter((call) => !call.result && call.startedAt === undefined)
    .map((call) =>
      finished(call, "failed", `Not run: one turn may make ${MOST_CALLS} calls. Make it in a later turn.`),
    );

export const tooManyCards = (call: Call): Event =>
  finished(call, "failed", `Not run: one turn may put ${MOST_CARDS} cards before people. Do it in fewer calls.`);

/** Passes on an event that opens a card or a member's frame, or refuses its call if there are too many of those. */
export function withinLimits(call: Call, event: Event): Event {
  const { frame, run } = call;
  if (event.type === "request.opened") {
    const cards = frame.batch.filter((other) => other !== call && (other.approval ?? other.question));
    return cards.length < MOST_CARDS ? event : tooManyCards(call);
  }
  if (event.type !== "frame.opened") return event;
  if ([...run.frames.values()].filter(({ caller }) => caller).length < MOST_DELEGATIONS) return event;
  return finished(call, "failed", `Not run: one run may delegate ${MOST_DELEGATIONS} times. Do the rest yourself.`);
}
