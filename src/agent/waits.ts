import { finished } from "./calls.ts";
import type { Event } from "./log/events.ts";
import { type Call, callsOf, type Run, type State, startedRuns } from "./log/state.ts";
import type { Reading, Wait } from "./log/wait.ts";

type WaitingCall = Call & { wait: Wait };

/** The calls that wait for an input or a time, and have not got it. */
export const waitingCalls = (run: Run): WaitingCall[] =>
  callsOf(run).filter((call): call is WaitingCall => Boolean(call.wait && !call.wait.answer && !call.result));

/** The gateway answers a reading within moments, so a run does not park for one while its process lasts. */
export const isReading = (run: Run): boolean => waitingCalls(run).some(({ wait }) => wait.on.kind === "reading");

/** What the gateway has yet to read for a session. */
export const openReadings = (state: State): { call: WaitingCall; reading: Reading }[] =>
  startedRuns(state)
    .flatMap(waitingCalls)
    .flatMap((call) => (call.wait.on.kind === "reading" ? { call, reading: call.wait.on } : []));

function resultAtExpiry(call: WaitingCall): Event {
  switch (call.wait.on.kind) {
    case "time":
      return finished(call, "ok", "The wait is over.");
    case "reading":
      return finished(call, "expired", "The chat platform did not answer in time, so nothing was read. Try again.");
  }
}

export const expiredWaits = (run: Run, now: number): Event[] =>
  waitingCalls(run)
    .filter(({ wait }) => wait.expiresAt <= now)
    .map(resultAtExpiry);
