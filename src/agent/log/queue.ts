import type { Actor } from "./inputs.ts";
import { type Job, optionsOf } from "./job.ts";
import { noSpend, type Run, type State } from "./state.ts";

export function enqueue(state: State, input: string, requester: Actor, job: Job, at: number): Run {
  const run: Run = {
    id: `${state.session}-${state.runs.length + 1}`,
    input,
    requester,
    job,
    queuedAt: at,
    approvalSettings: { approvals: 1, approvalTimeout: 0 },
    joined: [],
    unread: [],
    sideNotes: [],
    parked: false,
    crashes: 0,
    workedMs: 0,
    context: "",
    pendingAudio: [],
    frames: new Map(),
    cards: [],
    timeline: [],
    todos: [],
    modelCalls: 0,
    spend: noSpend(),
  };
  state.runs.push(run);
  state.queue.push(run);
  state.posts.push({ type: "reply", run });
  return run;
}

export function dequeue(state: State, id: string): Run | undefined {
  const index = state.queue.findIndex((run) => run.id === id);
  return index < 0 ? undefined : state.queue.splice(index, 1)[0];
}

/**
 * Only the requester's own messages join a run, so nobody borrows another's rights. One never overtakes an earlier
 * request of theirs, since it may be meant for that one: what follows a /plan belongs in plan mode. One that
 * withdrew the run's cards is about those, so it joins in any case.
 */
export function mayJoin(queued: Run, run: Run, queue: readonly Run[] = [queued]): boolean {
  if (run.side) return false;
  if (queued.interrupts === run && run.job.type === "message") return true;
  const isPlain = ({ job }: Run) => job.type === "message" && !job.output && !job.unattended;
  const own = queue.slice(0, queue.indexOf(queued) + 1).filter(({ requester }) => requester.id === run.requester.id);
  return isPlain(run) && own.includes(queued) && own.every((each) => isPlain(each) && !optionsOf(each.job).plan);
}
