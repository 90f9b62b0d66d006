import { finished, resultOfClosedCall } from "./calls.ts";
import type { Event } from "./log/events.ts";
import { type Call, isOpen } from "./log/state.ts";
import { isAtWork } from "./side-runs.ts";

/** The most inner calls of one call, and the most that it has open at once. */
export const MOST_INNER_CALLS = 500;
export const MOST_OPEN_INNER_CALLS = 10;

export const unfinishedInnerCalls = ({ inner = [] }: Call): Call[] => inner.filter(({ result }) => !result);

export const openInnerCall = (caller: Call, peer: string, name: string, args: unknown) =>
  ({
    type: "call.opened",
    call: `${caller.id}-i${(caller.inner?.length ?? 0) + 1}`,
    caller: caller.id,
    peer,
    name,
    args,
  }) satisfies Event;

/** Ends an inner call that nobody waits for any more, with its card. One that is at work ends by itself. */
export function withdrawInnerCall(call: Call): Event[] {
  return withdrawBecause(call, `${call.peer} no longer waits for it.`);
}

export function withdrawBecause(call: Call, why: string): Event[] {
  if (call.result || isAtWork(call)) return [];
  const open = [call.approval, call.question].flatMap((card) => (card && isOpen(card) ? card : []));
  return [
    ...open.map(({ id }): Event => ({ type: "request.closed", request: id, result: "withdrawn" })),
    resultOfClosedCall(call) ?? finished(call, "stopped", `Not run: ${why}`),
  ];
}
