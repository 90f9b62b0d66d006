import type { z } from "zod";
import { answerOfRun } from "../../agent/log/answer.ts";
import { feedbackOf } from "../../agent/log/feedback.ts";
import { isOpen, type Run, sessionIdOf } from "../../agent/log/state.ts";
import { inputsOf, progressOf, runbookOf } from "../../agent/runbooks/progress.ts";
import { toDollars } from "../../base/money.ts";
import { type RunSummary, summariseRun } from "../../sessions/index/summary.ts";
import type { Session } from "../../sessions/session.ts";
import type { Header } from "../../store/directory.ts";
import type { Caller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { notFound } from "../problem.ts";
import { type ListedRun, type RunDetail, timeIfAny, timeOf, type Where as WhereSchema } from "../shapes.ts";
import { Visibility } from "../visibility.ts";

export type Where = z.infer<typeof WhereSchema>;

export const whereOf = (
  thread: string,
  { channel, channelName, link }: Pick<Header, "channel" | "channelName" | "link">,
): Where => ({ thread, channel, channelName, link });

export const listedRunOf = (run: RunSummary, where: Where): ListedRun => ({
  id: run.id,
  status: run.status,
  title: run.title ?? "",
  requester: run.requester,
  ...where,
  queuedAt: timeOf(run.queuedAt),
  endedAt: timeIfAny(run.endedAt),
  usd: toDollars(run.cost),
  up: run.up ?? 0,
  down: run.down ?? 0,
});

function workOf(run: Run): Pick<RunDetail, "prompt" | "runbook" | "inputs" | "steps"> {
  const { job } = run;
  if (job.type === "message") return { prompt: job.text };
  const runbook = job.type === "runbook" && runbookOf(run, job);
  if (!runbook) return {};
  const steps = progressOf(run, job, runbook).map(({ name, status }) => ({ name, status }));
  return { runbook: runbook.name, inputs: inputsOf(run, job, runbook), steps };
}

/** A request that became part of another run has that one's outcome. */
export const carrierOf = (run: Run): Run => run.joinedTo ?? run;

/** `deleted` holds the ids of the inputs whose chat messages were deleted, and whose words are not shown again. */
export function runDetailOf(asked: Run, where: Where, deleted: string[] = []): RunDetail {
  const run = carrierOf(asked);
  const { end, spend, cards, model } = run;
  const answer = end?.reason === "completed" ? answerOfRun(run) : "";
  return {
    ...listedRunOf(summariseRun(run, deleted), where),
    ...(!deleted.includes(run.input) && workOf(run)),
    id: asked.id,
    text: answer || (end?.detail ?? ""),
    detail: end?.detail,
    openCards: cards.filter(isOpen).map(({ id }) => id),
    feedback: feedbackOf(run),
    model: model?.id,
    tokens: spend.tokens,
    unpriced: spend.unpriced,
    estimated: spend.estimated,
    simulated: spend.simulated,
  };
}

export interface FoundRun {
  session: Session;
  run: Run;
  where: Where;
  deleted: string[];
}

/** Throws a Problem unless the run exists and the caller may see it. */
export async function findRun(deps: ApiDeps, caller: Caller, id: string): Promise<FoundRun> {
  const visibility = new Visibility(deps, caller);
  const session = await deps.sessions.open(sessionIdOf(id));
  const run = session?.state.runs.find((each) => each.id === id);
  if (!session || !run || !visibility.counts(run.requester) || !(await visibility.maySeeSession(session)))
    throw notFound("run");
  const { deleted = [] } = (await deps.index.summaries.get(session.id)) ?? {};
  return { session, run, where: whereOf(session.id, session.header), deleted };
}

export async function readRun(deps: ApiDeps, caller: Caller, id: string): Promise<RunDetail> {
  const { run, where, deleted } = await findRun(deps, caller, id);
  return runDetailOf(run, where, deleted);
}
