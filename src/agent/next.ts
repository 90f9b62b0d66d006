import { MOST_AT_ONCE, refusalsOfBatch } from "./batch-limits.ts";
import { resultOfClosedCall, unknownOutcome } from "./calls.ts";
import { unfinishedInnerCalls, withdrawInnerCall } from "./inner-calls.ts";
import { endInterruptedFrame, skippedCalls } from "./interruption.ts";
import type { Ending, Event } from "./log/events.ts";
import { DELETED } from "./log/fold-inputs.ts";
import { SUBMIT } from "./log/fold-turns.ts";
import { optionsOf } from "./log/job.ts";
import { mayJoin } from "./log/queue.ts";
import {
  type Call,
  type Card,
  callsOf,
  cardsOf,
  expiryOf,
  type Frame,
  isOpen,
  namesOf,
  openOffers,
  planCardOf,
  ROOT,
  type Run,
  type State,
} from "./log/state.ts";
import { quorumOf } from "./log/votes.ts";
import { commitEvents, keyOf, type Move, startTasks, type Task, WAIT } from "./moves.ts";
import { nextInRunbook } from "./runbooks/next.ts";
import { isAtWork, offerToQueue } from "./side-runs.ts";
import { expiredWaits, isWaitOver, waitForPeer, waitingCalls, waitsForPeer } from "./waits.ts";

const MOST_CRASHES = 3;
const MOST_REMINDERS = 2;

/**
 * What a run needs now: events to record, or else tasks to start. `busy` holds the keys of the tasks under way.
 * With neither, and nothing busy, the run is waiting for people. It is pure, so parking needs no call stack.
 */
export function next(state: State, run: Run, busy: ReadonlySet<string>, now: number): Move {
  const lost = recover(run, busy, now);
  if (lost.events.length || lost.tasks.length) return lost;
  if (run.halt) {
    const atPeers = callsOf(run).filter((call) => waitsForPeer(call) && !busy.has(call.id));
    if (atPeers.length) return executeAll(atPeers);
    return busy.size ? WAIT : commitEvents(...endHaltedRun(run, run.halt, now));
  }
  if (run.deleted) {
    if (!isRunningCall(run)) return commitEvents({ type: "run.halted", reason: "stopped", detail: DELETED });
    return commitEvents(...callsOf(run).flatMap(unfinishedInnerCalls).flatMap(withdrawInnerCall));
  }

  const due = dueEvents(run, now);
  if (due.length) return commitEvents(...due);

  const moves = [...run.frames.values()]
    .filter(({ end }) => !end)
    .map((frame) => nextInFrame(state, run, frame, busy, now));
  moves.push(nextInJob(state, run, now));
  const events = moves.find((move) => move.events.length)?.events;
  if (events) {
    // The run ends in the same entry as its leader, which gets the answer to the screen one write sooner.
    const [only] = events;
    const isLast = only?.type === "frame.ended" && only.frame === ROOT;
    return commitEvents(...events, ...(isLast ? endWithLeader(run, only, now) : []));
  }
  const tasks = moves.flatMap((move) => move.tasks).filter((task) => !busy.has(keyOf(task)));
  const outOfMoney = cardsOf(run, "budget").some(isOpen);
  let mayStart = MOST_AT_ONCE - callsOf(run).filter(({ id, caller }) => busy.has(id) && !caller).length;
  // An inner call works in its caller's place, so it needs none of its own.
  const fits = (task: Task) =>
    task.type === "execute" ? task.call.caller || mayStart-- > 0 : !(outOfMoney && task.type === "think");
  return startTasks(...tasks.filter(fits));
}

const executeAll = (calls: Call[]): Move => startTasks(...calls.map((call): Task => ({ type: "execute", call })));

const isRunningCall = (run: Run): boolean => callsOf(run).some(isAtWork);

/** Closes the Retry cards whose time is up. They outlive their runs, so `next` does not see them. */
export const expiredOffers = (state: State, now: number): Event[] =>
  openOffers(state)
    .filter((card) => expiryOf(card) <= now)
    .map(({ id }) => ({ type: "request.closed", request: id, result: "expired" }));

/** When the first of these runs' open cards and waiting calls, or of the `offers`, expires. */
export function deadlineOf(runs: Run[], offers: Card[] = [], busy?: ReadonlySet<string>): number | undefined {
  const cards = [...runs.flatMap((run) => run.cards), ...offers].filter(isOpen);
  const waits = runs.flatMap(waitingCalls).flatMap(({ id, wait }) => (busy?.has(id) ? [] : wait.expiresAt));
  const times = [...cards.map(expiryOf), ...waits].filter(Number.isFinite);
  return times.length ? Math.min(...times) : undefined;
}

/**
 * Finds calls that have started, have no result and are not running here: a crash cut them off. A model call is made
 * again, and a tool call never is. One that can find its work at a peer goes on waiting for that.
 */
function recover(run: Run, busy: ReadonlySet<string>, now: number): Move {
  const orphans = callsOf(run).filter((call) => isAtWork(call) && !busy.has(call.id));
  const close = (call: Call) => [
    ...unfinishedInnerCalls(call).flatMap(withdrawInnerCall),
    ...(call.saved?.resumable ? [waitForPeer(call, now)] : []),
    ...(call.saved ? [] : unknownOutcome(call)),
  ];
  const events = orphans.flatMap(close);
  if (events.length) return commitEvents(...events);
  return startTasks(
    // These have a peer that may have reported spend, which only a task can look up.
    ...orphans.map((call): Task => ({ type: "recover-call", call })),
    ...[...run.frames.values()]
      .filter((frame) => frame.pending && !busy.has(frame.id))
      .map((frame): Task => ({ type: "recover", frame })),
  );
}

function endHaltedRun(run: Run, halt: NonNullable<Run["halt"]>, now: number): Event[] {
  const output = `Not finished: the run ended first. ${halt.detail}`;
  return [
    ...run.cards.filter(isOpen).map(({ id }): Event => ({ type: "request.closed", request: id, result: "withdrawn" })),
    ...callsOf(run)
      .filter((call) => !call.result)
      .map(
        (call): Event =>
          resultOfClosedCall(call) ?? { type: "tool.finished", call: call.id, outcome: "stopped", output },
      ),
    ...offerToQueue(run, halt.reason, now),
    { type: "run.ended", ...halt },
  ];
}

function dueEvents(run: Run, now: number): Event[] {
  if (run.crashes >= MOST_CRASHES) {
    const detail = `The bot went down ${MOST_CRASHES} times during this run, so it gave up. Check the bot's log, then ask again.`;
    return [{ type: "run.halted", reason: "failed", detail }];
  }
  const unfunded = cardsOf(run, "budget").find(
    ({ settlement }) => settlement && !["approved", "raised"].includes(settlement.result),
  );
  if (unfunded) {
    return [{ type: "run.halted", reason: "budget", detail: `The run ended at ${unfunded.request.shortfall.label}.` }];
  }
  const expiredCards = run.cards
    .filter((card) => isOpen(card) && expiryOf(card) <= now)
    .map(({ id }): Event => ({ type: "request.closed", request: id, result: "expired" }));
  return [...expiredCards, ...expiredWaits(run, now)];
}

function nextInJob(state: State, run: Run, now: number): Move {
  switch (run.job.type) {
    case "runbook":
      return nextInRunbook(state, run, run.job, now);
    case "message":
    case "follow-up":
    case "compact":
      return commitEvents(...endWithLeader(run, run.frames.get(ROOT)?.end, now));
  }
}

function endWithLeader(run: Run, end: Frame["end"], now: number): Event[] {
  if (!end) return [];
  const { reason, text } = end;
  return [...offerToQueue(run, reason, now), { type: "run.ended", reason, ...(text && { detail: text }) }];
}

function nextInFrame(state: State, run: Run, frame: Frame, busy: ReadonlySet<string>, now: number): Move {
  if (busy.has(frame.id)) return WAIT;
  const unfinished = frame.batch.filter((call) => !call.result);
  if (unfinished.length) return nextInBatch(frame, unfinished, busy, now);

  const fixedResult = frame.fixed ? frame.batch[0]?.result : undefined;
  if (fixedResult) return endFrame(frame, fixedResult.outcome === "ok" ? "completed" : "failed", fixedResult.output);
  if (frame.value !== undefined)
    return endFrame(frame, "completed", frame.id === ROOT ? "" : JSON.stringify(frame.value));
  if (frame.answer !== undefined) return afterAnswer(state, run, frame, frame.answer, now);

  const think = startTasks({ type: "think", frame });
  if (frame.id !== ROOT) return frame.interrupted ? commitEvents(endInterruptedFrame(run, frame)) : think;
  return joinMessage(state, run, Boolean(frame.interrupted)) ?? think;
}

/** Takes in the requester's next message, if there is one. With `mustRead`, its files are waited for. */
function joinMessage({ queue }: State, run: Run, mustRead: boolean): Move | undefined {
  const joining = queue.find((queued) => mayJoin(queued, run, queue));
  if (joining?.toFetch) return mustRead ? WAIT : undefined;
  return joining && commitEvents({ type: "run.joined", run: joining.id });
}

function nextInBatch(frame: Frame, unfinished: Call[], busy: ReadonlySet<string>, now: number): Move {
  const inner = unfinished.flatMap(unfinishedInnerCalls);
  const idle = [...inner, ...unfinished].filter((call) => !busy.has(call.id));
  const closed = idle.flatMap((call) => resultOfClosedCall(call) ?? []);
  if (closed.length) return commitEvents(...closed);
  const answered = idle.filter((call) => isWaitOver(call, now));
  if (answered.length) return executeAll(answered);
  if (frame.interrupted) return commitEvents(...skippedCalls(idle));
  const refused = refusalsOfBatch(frame);
  if (refused.length) return commitEvents(...refused);
  if (frame.batch.length > 1 && !frame.lookedAhead) return startTasks({ type: "look-ahead", frame });
  const firstSerial = unfinished.findIndex((call) => !call.parallel);
  const due = firstSerial < 0 ? unfinished : unfinished.slice(0, Math.max(firstSerial, 1));
  return executeAll([...inner, ...due].filter((call) => call.startedAt === undefined && !isOpen(call.approval)));
}

const endFrame = (frame: Frame, reason: Ending, text: string): Move =>
  commitEvents({ type: "frame.ended", frame: frame.id, reason, text });

const followUp = (frame: Frame, text: string): Move => commitEvents({ type: "frame.told", frame: frame.id, text });

function afterAnswer(state: State, run: Run, frame: Frame, answer: string, now: number): Move {
  const isPlan = frame.id === ROOT && optionsOf(run.job).plan && !frame.followUps;
  if (isPlan && answer.trim()) return afterPlan(state, run, frame, answer, now);
  if (frame.role.output && !isPlan) {
    return frame.followUps < MOST_REMINDERS
      ? followUp(frame, `[Give your result by calling the ${SUBMIT} tool.]`)
      : endFrame(frame, "failed", "The model did not give its result in the form that was asked for.");
  }
  if (frame.id !== ROOT) {
    return frame.truncated
      ? endFrame(frame, "limit", `Its answer was cut off at the model's output limit:\n${answer}`)
      : endFrame(frame, "completed", answer);
  }
  if (frame.truncated) {
    return endFrame(
      frame,
      "completed",
      "The answer was cut off at the model's output limit. Say “continue”, or raise maxOutputTokens.",
    );
  }
  return endFrame(frame, "completed", answer.trim() ? "" : "The model returned nothing. Try asking again.");
}

function afterPlan(state: State, run: Run, frame: Frame, text: string, now: number): Move {
  const card = planCardOf(run);
  if (!card) {
    const message = joinMessage(state, run, true);
    if (message) return message;
    const expiresAt = now + run.approvalSettings.approvalTimeout;
    return commitEvents({ type: "request.opened", request: { kind: "plan", text, ...quorumOf(run), expiresAt } });
  }
  if (!card.settlement) return WAIT;
  const { result, by, text: reason } = card.settlement;
  if (result === "approved") return followUp(frame, `[${namesOf(by)} approved the plan. Carry it out now.]`);
  const verdict = result === "denied" ? `was denied by ${namesOf(by)}` : "was not approved";
  return endFrame(frame, "stopped", `Stopped: the plan ${verdict}.${reason ? ` ${reason}` : ""}`);
}
