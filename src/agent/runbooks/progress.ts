import { oneLine } from "../../base/text.ts";
import type { JobOf } from "../log/job.ts";
import { type Call, type CardOf, cardsOf, type Frame, lineageOf, type Run, type Settlement } from "../log/state.ts";
import { fill, inputProblem, type Runbook, type Step } from "./definition.ts";

export type RunbookJob = JobOf<"runbook">;

export const attemptId = (step: number, attempt: number): string => `s${step + 1}a${attempt}`;
export const isStepFrame = (frame: string): boolean => /^s\d+a\d+$/.test(frame);
export const reviewId = (attempt: Frame): string => `${attempt.id}r`;

/** The calls of an attempt and of its members. */
export const callsOf = (run: Run, attempt: Frame): Call[] =>
  run.timeline.filter((item): item is Call => typeof item !== "string" && lineageOf(item.frame).includes(attempt));

export const answerOf = (settlement: Settlement | undefined): string | undefined =>
  settlement?.result === "answered" ? (settlement.picks?.[0] ?? settlement.text?.trim()) : undefined;

/** The latest question about an input or, without a name, about which runbook to run. */
export const questionAbout = (run: Run, input?: string): CardOf<"question"> | undefined =>
  cardsOf(run, "question").findLast(({ request }) => request.call === undefined && request.input === input);

export function runbookOf(run: Run, job: RunbookJob): Runbook | undefined {
  if (!job.menu) return job.runbooks[0];
  const chosen = answerOf(questionAbout(run)?.settlement);
  return job.runbooks.find(({ name }) => name === chosen);
}

/** The name that `disable` knows a run's runbook by. A retry or a rollback has that of the run that failed. */
export function runbookNameOf(run: Run): string | undefined {
  if (run.offer) return runbookNameOf(run.offer.run);
  return run.job.type === "runbook" ? runbookOf(run, run.job)?.name : undefined;
}

/** The inputs that have a valid value so far. */
export function inputsOf(run: Run, job: RunbookJob, runbook: Runbook): Record<string, string> {
  const inputs = { ...job.inputs };
  for (const [name, input] of Object.entries(runbook.inputs)) {
    const given = Object.hasOwn(job.inputs, name) ? job.inputs[name] : input.default;
    const value = answerOf(questionAbout(run, name)?.settlement) ?? given;
    if (value !== undefined && !inputProblem(input, value)) inputs[name] = value;
    else delete inputs[name];
  }
  return inputs;
}

export interface StepProgress {
  step: Step;
  /** The step's name, with the inputs filled in. */
  name: string;
  index: number;
  status: "pending" | "working" | "checking" | "retry" | "failed" | "signing" | "rejected" | "passed";
  attempts: Frame[];
  signOff?: CardOf<"sign-off">;
  result: string;
  verified: boolean;
  /** The names of those who signed it off, in this run or the one that it retries. */
  signedBy?: string[];
}

/** Where each step stands. It is read from the run's frames and cards, so a restart has nothing to restore. */
export function progressOf(run: Run, job: RunbookJob, runbook: Runbook): StepProgress[] {
  const inputs = inputsOf(run, job, runbook);
  return runbook.steps.map((step, index) => {
    const name = oneLine(fill(step.name, inputs), 100);
    const earlier = job.passed?.[index];
    if (earlier) return { step, name, index, status: "passed", attempts: [], ...earlier };
    const attempts = Array.from(
      { length: step.attempts },
      (_, n) => run.frames.get(attemptId(index, n + 1)) ?? [],
    ).flat();
    const signOff = cardsOf(run, "sign-off").find(({ request }) => request.step === index);
    const last = attempts.at(-1);
    const verified = Boolean(last?.check?.passed && (step.verify.run || step.verify.review));
    return {
      step,
      name,
      index,
      status: statusOf(step, attempts, signOff),
      attempts,
      signOff,
      result: last?.end?.text ?? "",
      verified,
      signedBy: signOff?.settlement?.result === "approved" ? signOff.settlement.by.map((each) => each.name) : undefined,
    };
  });
}

function statusOf(step: Step, attempts: Frame[], signOff: CardOf<"sign-off"> | undefined): StepProgress["status"] {
  const last = attempts.at(-1);
  if (!last) return "pending";
  if (!last.end) return "working";
  if (!last.check) return "checking";
  if (!last.check.passed) return last.check.final || attempts.length >= step.attempts ? "failed" : "retry";
  if (!step.signOff || signOff?.settlement?.result === "approved") return "passed";
  return signOff?.settlement ? "rejected" : "signing";
}
