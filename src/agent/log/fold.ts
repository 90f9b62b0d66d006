import type { Entry } from "./events.ts";
import { foldEvent } from "./fold-events.ts";
import { foldInput } from "./fold-inputs.ts";
import { continueBelowCard } from "./reply-parts.ts";
import { runOf, type State, startedRuns } from "./state.ts";

/**
 * Applies one entry. It reads no config and no clock, so every process gets the same state from the same log.
 * It changes `state` in place, so that an entry costs the same in a long thread as in a short one.
 */
export function fold(state: State, { at, timezone, inputs = [], events = [] }: Entry): void {
  const started = startedRuns(state);
  for (const run of started) {
    const resuming = events.some((event) => event.type === "run.resumed" && runOf(state, event) === run);
    if (!run.parked && !resuming) run.workedMs += Math.max(0, at - state.lastAt);
  }
  state.lastAt = at;
  if (timezone) state.timezone = timezone;
  for (const input of inputs) {
    if (state.seen.has(input.id)) continue;
    state.seen.add(input.id);
    foldInput(state, input, at);
  }
  for (const event of events) foldEvent(state, event, at);
  for (const run of started) continueBelowCard(state, run);
}
