import { finished } from "./calls.ts";
import type { Event } from "./log/events.ts";
import { type Call, callsOf, type Run, type State, startedRuns } from "./log/state.ts";
import type { Reading, Wait } from "./log/wait.ts";

type WaitingCall = Call & { wait: Wait };

/** The calls that wait for an input or a time, and have not got it. */
export const waitingCalls = (run: Run): WaitingCall[] =>
  callsOf(run).filter((call): call is WaitingCall => Boolean(call.wait && !call.wait.answer && !call.result));

const isForGateway = ({ wait }: WaitingCall) => wait.on.kind === "reading" || wait.on.kind === "notifying";

/** The gateway answers within moments, so a run does not park for it while its process lasts. */
export const waitsForGateway = (run: Run): boolean => waitingCalls(run).some(isForGateway);

/** The calls of a session that the gateway has yet to answer. */
export const callsForGateway = (state: State): WaitingCall[] =>
  startedRuns(state).flatMap(waitingCalls).filter(isForGateway);

export const openReadings = (state: State): { call: WaitingCall; reading: Reading }[] =>
  callsForGateway(state).flatMap((call) => (call.wait.on.kind === "reading" ? { call, reading: call.wait.on } : []));

export const waitForPeer = (call: Call, until: number, more: { status?: string; call?: string } = {}): Event => ({
  type: "call.waiting",
  call: call.id,
  on: { kind: "peer", ...more },
  expiresAt: until,
});

export const waitsForPeer = ({ wait, result }: Call): boolean => wait?.on.kind === "peer" && !result;

/** The question that a parked call has put to people for its peer. */
export const questionOf = ({ wait, inner }: Call): Call | undefined =>
  inner?.find(({ id }) => wait?.on.kind === "peer" && id === wait.on.call);

/** Whether a call that waits has something to go on with. */
export function isWaitOver(call: Call, now: number): boolean {
  if (call.wait?.on.kind !== "peer") return Boolean(call.wait?.answer);
  return call.wait.expiresAt <= now || Boolean(questionOf(call)?.result);
}

function resultAtExpiry(call: WaitingCall): Event | [] {
  switch (call.wait.on.kind) {
    case "peer":
      return [];
    case "time":
      return finished(call, "ok", "The wait is over.");
    case "notifying":
      return finished(call, "expired", "The chat platform did not answer in time, so nobody was notified. Try again.");
    case "reading":
      return finished(call, "expired", "The chat platform did not answer in time, so nothing was read. Try again.");
  }
}

export const expiredWaits = (run: Run, now: number): Event[] =>
  waitingCalls(run)
    .filter(({ wait }) => wait.expiresAt <= now)
    .flatMap(resultAtExpiry);
