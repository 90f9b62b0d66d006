import { Wakeup } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import { digest } from "../base/ids.ts";
import { platformOf } from "../base/place.ts";
import { sideBrief } from "./context/side-brief.ts";
import { runHooks } from "./hooks.ts";
import type { Event, EventOf } from "./log/events.ts";
import { mayJoin } from "./log/queue.ts";
import { type Run, type State, startedRuns } from "./log/state.ts";
import { expiredOffers, next } from "./next.ts";
import { RunDriver } from "./run-driver.ts";
import { infoOf, type Journal, otherApproversOf, type Runtime } from "./runtime.ts";
import { nextSideRuns } from "./side-runs.ts";
import { closeCardIfCapRaised } from "./tasks/funds.ts";

/**
 * Works through a session's runs until none can go on without people, or shutdown starts. The main run and the side
 * runs have a driver each, and share the one journal.
 */
export async function drive(runtime: Runtime): Promise<void> {
  const { journal, shutdownStarted } = runtime;
  const driven = new Set<Run>();
  const progress = new Wakeup();
  const errors: unknown[] = [];
  try {
    while (!shutdownStarted.aborted && !errors.length) {
      // While there are drivers, they keep the state up to date.
      const idle = !driven.size;
      if (idle) await journal.sync();
      const decidedAt = Date.now();
      for (const run of await takeUpRuns(runtime, driven)) {
        driven.add(run);
        driveWithHooks({ ...runtime, journal: journalOf(run, journal) }, run, progress.notify)
          .catch((error) => errors.push(error))
          .finally(() => {
            driven.delete(run);
            progress.notify();
          });
      }
      const { from } = nextSideRuns(journal.state);
      if (driven.size) await progress.wait(from > decidedAt && Number.isFinite(from) ? from - Date.now() : undefined);
      else if (idle && !(await closeCardIfCapRaised(runtime))) break;
    }
  } finally {
    while (driven.size) await progress.wait();
  }
  if (errors.length) throw errors[0];
}

const markedFor = (run: Run, event: Event): Event => (run.side ? { ...event, sideRun: run.id } : event);

/** A side run's journal names that run in every event, so no task needs to know which kind of run it serves. */
function journalOf(run: Run, journal: Journal): Journal {
  if (!run.side) return journal;
  return {
    state: journal.state,
    inherited: journal.inherited,
    wakeup: journal.wakeup,
    sync: () => journal.sync(),
    commit: (decide) => journal.commit(() => decide().map((event) => markedFor(run, event))),
  };
}

/** A run hook that refuses or throws fails the run. If the run has parked by then, it is resumed in order to end. */
async function driveWithHooks(runtime: Runtime, run: Run, onProgress: () => void): Promise<void> {
  let driving: Promise<void> | undefined;
  const work = () => {
    driving ??= new RunDriver(runtime, run, onProgress).drive();
    return driving;
  };
  const refusal = await runHooks(runtime.middleware, "run", infoOf(runtime, run), work).then(
    () => (driving ? undefined : "A run hook did not let the run go on."),
    (error) => `A run hook failed: ${messageOf(error)}`,
  );
  // An error of the run itself is thrown here, so that it is not blamed on the hook.
  await driving;
  if (refusal) {
    runtime.log.warn({ run: run.id, problem: refusal }, "a run was cut short");
    await runtime.journal.commit(() => (run.end ? [] : [{ type: "run.halted", reason: "failed", detail: refusal }]));
  }
  await work();
}

/** Whether a run that has started needs a driver: its last one died, or what it parked for has come. */
function canGoOn(state: State, run: Run, now: number): boolean {
  if (!run.parked) return true;
  const { events, tasks } = next(state, run, new Set(), now);
  return events.length > 0 || tasks.length > 0;
}

/** The queued runs that may start now: the first in line if there is no main run, else side runs while that one waits. */
function runsToStart(state: State, driven: ReadonlySet<Run>, now: number): Run[] {
  const { active, queue } = state;
  if (!active) {
    const [first] = queue;
    // The last main run's hooks finish before the next run starts.
    return first && !first.toFetch && [...driven].every(({ side }) => side) ? [first] : [];
  }
  const { runs, from } = nextSideRuns(state);
  if (from > now) return [];
  const waits = active.parked ? !canGoOn(state, active, now) : driven.has(active);
  return waits ? runs : [];
}

function startOf(
  { journal, configured, header }: Runtime,
  run: Run,
  prompt: string,
  now: number,
): EventOf<"run.started"> {
  const { active, queue } = journal.state;
  const current = configured();
  const { setup } = current;
  const { approvals, approvalTimeout, selfApproval } = setup.policy;
  const otherApprovers = otherApproversOf(current, run);
  const terms = { approvals, approvalTimeout, selfApproval, otherApprovers };
  const started = { type: "run.started", run: run.id, terms, versions: { ...setup.versions, prompt } } as const;
  if (!active) return started;
  const joins = mayJoin(run, active, queue);
  const approvers =
    current.approvers ?? setup.policy.approvers?.filter((id) => platformOf(id) === platformOf(header.channel));
  return { ...started, sideRun: run.id, side: { brief: sideBrief(active, run, joins, now, approvers), joins } };
}

/** Resumes and starts the runs that need a driver. That is one entry, so each run learns of a crash. */
async function takeUpRuns(runtime: Runtime, driven: ReadonlySet<Run>): Promise<Run[]> {
  const { journal, configured, shutdownStarted } = runtime;
  const { state } = journal;
  await journal.commit(() =>
    startedRuns(state).every(({ parked }) => parked) ? expiredOffers(state, Date.now()) : [],
  );
  const mayStart = runsToStart(state, driven, Date.now()).length > 0;
  const prompt = mayStart
    ? await configured()
        .setup.systemPrompt(state.session)
        .then(digest, () => "")
    : "";
  let runs: Run[] = [];
  const taken = await journal.commit(() => {
    const now = Date.now();
    const resumed = startedRuns(state).filter((run) => !driven.has(run) && canGoOn(state, run, now));
    const started = shutdownStarted.aborted ? [] : runsToStart(state, driven, now);
    runs = [...resumed, ...started];
    return [
      ...resumed.map((run) => markedFor(run, { type: "run.resumed", crashed: !run.parked && journal.inherited })),
      ...started.map((run) => startOf(runtime, run, prompt, now)),
    ];
  });
  return taken ? runs : [];
}
