import type { Ending, Event } from "./log/events.ts";
import { optionsOf } from "./log/job.ts";
import { mayJoin } from "./log/queue.ts";
import { type Call, callsOf, isOpen, ROOT, type Run, type State } from "./log/state.ts";
import type { Decision, Effect } from "./permissions/effect.ts";
import { askUser } from "./tools/control.ts";
import type { Tool } from "./tools/tool.ts";
import { waitingCalls } from "./waits.ts";

/** The most side runs that one thread has at once. Further messages wait in its queue. */
export const MOST_SIDE_RUNS = 3;
/** A command that ends sooner is waited for, since an ordinary run can do more than a side run. */
export const LONG_COMMAND_MS = 2000;

export const WAITING_FOR_LOCK = "Waiting for the lock";
const NEEDS_QUEUE = "This is a side run, which only reads, so the call was not made.";

/** Whether the call is at work itself. One that a member, a person or an input has to answer is not. */
export const isAtWork = ({ startedAt, result, member, question, wait }: Call): boolean =>
  startedAt !== undefined && !result && !member && !question && !wait;

/** From when the main run counts as waiting, if nothing changes. */
function waitsFrom(run: Run): number {
  if (run.halt || run.deleted) return Number.POSITIVE_INFINITY;
  const sleeps = waitingCalls(run).some(({ wait }) => wait.on.kind !== "reading");
  if (sleeps || run.cards.some(isOpen) || run.waiting?.startsWith(WAITING_FOR_LOCK)) return 0;
  const checks = [...run.frames.values()].flatMap(({ check, checkStartedAt }) => (check ? [] : (checkStartedAt ?? [])));
  const starts = callsOf(run)
    .filter(isAtWork)
    .flatMap(({ startedAt }) => startedAt ?? []);
  return Math.min(...starts, ...checks) + LONG_COMMAND_MS;
}

/**
 * The queued messages that get a side run, and from when. Each person has one at a time, so that their next message
 * knows the last answer, and a message never overtakes its author's /plan, since it may be meant for that.
 */
export function nextSideRuns({ active, queue, sideRuns }: State): { runs: Run[]; from: number } {
  const held = new Set(sideRuns.map(({ requester }) => requester.id));
  const runs: Run[] = [];
  const leaderWaits = active?.frames.get(ROOT)?.batch.some(({ result }) => !result);
  for (const queued of active ? queue : []) {
    const { id } = queued.requester;
    if (queued.toFetch || optionsOf(queued.job).plan) held.add(id);
    // A leader that waits for no call reads its requester's message before anything else.
    const isReadNext = active && !leaderWaits && mayJoin(queued, active, queue);
    if (!queued.whileBusy || held.has(id) || isReadNext || runs.length + sideRuns.length >= MOST_SIDE_RUNS) continue;
    held.add(id);
    runs.push(queued);
  }
  return { runs, from: active && runs.length ? waitsFrom(active) : Number.POSITIVE_INFINITY };
}

/** Narrows the policy's verdict for a side run: what does more than read, or needs a person, is refused. */
export function asSideRun(
  decision: Decision,
  { acts, caution }: Effect,
  tool: Pick<Tool, "name" | "mainRunOnly">,
): Decision {
  if (decision.verdict === "deny") return decision;
  if (tool.name === askUser.name)
    return { verdict: "deny", reason: "A side run opens no cards. Put the question in your answer." };
  const onlyReads = acts.length > 0 && acts.every(({ kind }) => kind === "read") && !caution && !tool.mainRunOnly;
  return decision.verdict === "allow" && onlyReads ? decision : { verdict: "deny", reason: NEEDS_QUEUE };
}

export const needsQueue = ({ ruling }: Call): boolean => ruling?.reason === NEEDS_QUEUE;

/** The card with which a side run ends if an ordinary run could do more: change something, or ask for more budget. */
export function offerToQueue(run: Run, ending: Ending, now: number): Event[] {
  const { side, job, timeline, approvalSettings } = run;
  if (!side || side.joins || ending === "stopped") return [];
  const wouldChange = timeline.some((item) => typeof item !== "string" && needsQueue(item));
  if (!wouldChange && ending !== "budget") return [];
  const text = wouldChange
    ? "This needs more than reading, which is all that I do beside another run, so nothing was changed."
    : "This needs more budget, which I cannot ask for beside another run.";
  const expiresAt = now + approvalSettings.approvalTimeout;
  return [
    { type: "request.opened", request: { kind: "offer", text, options: [{ label: "Queue it", job }], expiresAt } },
  ];
}
