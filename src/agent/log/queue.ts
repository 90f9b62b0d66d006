import type { Actor } from "./inputs.ts";
import type { Job } from "./job.ts";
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
