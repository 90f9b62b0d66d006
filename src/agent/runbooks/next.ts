import { z } from "zod";
import { oneLine, plural } from "../../base/text.ts";
import type { CardRequest } from "../log/card-request.ts";
import type { Event } from "../log/events.ts";
import { type Frame, isOpen, namesOf, openOffers, type Run, type State } from "../log/state.ts";
import { quorumOf } from "../log/votes.ts";
import { commitEvents, type Move, startTasks, WAIT } from "../moves.ts";
import { executorBrief, reviewerBrief, type StepContext, Verdict } from "./briefs.ts";
import { inputProblem, oneStep, PLACEHOLDER, variablesOf } from "./definition.ts";
import { fixedCallOf } from "./fixed-call.ts";
import {
  answerOf,
  attemptId,
  callsOf,
  inputsOf,
  progressOf,
  questionAbout,
  type RunbookJob,
  reviewId,
  runbookOf,
  type StepProgress,
} from "./progress.ts";

const ROLL_BACK = "Roll back";

const open = (request: CardRequest): Event => ({ type: "request.opened", request });

/** What a runbook needs next. The frames that it opens are driven like any other. */
export function nextInRunbook(state: State, run: Run, job: RunbookJob, now: number): Move {
  const runbook = runbookOf(run, job);
  if (!runbook) {
    const names = job.runbooks.map(({ name }) => name);
    const menu = job.runbooks.map(({ name, description }) =>
      description ? `${name}: ${oneLine(description.replace(PLACEHOLDER, "<$1>"), 200)}` : name,
    );
    const heading = questionAbout(run) ? "That is not on the menu. Which runbook?" : "Which runbook?";
    return ask(run, now, [heading, ...menu].join("\n"), names);
  }
  const inputs = inputsOf(run, job, runbook);
  const [name, missing] = Object.entries(runbook.inputs).find(([each]) => !Object.hasOwn(inputs, each)) ?? [];
  if (missing) {
    const problem = inputProblem(missing, answerOf(questionAbout(run, name)?.settlement) ?? "");
    const question = `${runbook.name} needs ${name}. ${missing.description ?? ""}${problem ? `\nIt ${problem}.` : ""}`;
    return ask(run, now, question, missing.enum ?? [], name);
  }

  // An earlier Retry card is withdrawn, because this run will change the state that it was about.
  const stale = openOffers(state).filter((card) => !card.run.side);
  if (stale.length && !job.plain)
    return commitEvents(
      ...stale.map(({ id }): Event => ({ type: "request.closed", request: id, result: "withdrawn" })),
    );

  const steps = progressOf(run, job, runbook);
  const current = steps.find(({ status }) => status !== "passed");
  if (job.plain && (!current || current.status === "failed")) {
    return commitEvents({ type: "run.ended", reason: current ? "stopped" : "completed", detail: steps[0]?.result });
  }
  if (!current) return commitEvents({ type: "run.ended", reason: "completed", detail: summaryOf(steps) });
  const stepContext = { runbook, inputs, context: run.context, previous: steps[current.index - 1] };
  return nextInStep(run, steps, current, stepContext, now);
}

function ask(run: Run, now: number, question: string, options: string[], input?: string): Move {
  const asked = questionAbout(run, input);
  if (isOpen(asked)) return WAIT;
  if (asked && asked.settlement?.result !== "answered") {
    return commitEvents({ type: "run.ended", reason: "stopped", detail: "Stopped: the question got no answer." });
  }
  const expiresAt = now + run.approvalSettings.approvalTimeout;
  return commitEvents(open({ kind: "question", question, options, multiple: false, input, expiresAt }));
}

function summaryOf(steps: StepProgress[]): string {
  const verified = steps.filter((step) => step.verified).length;
  if (verified === steps.length) return "Completed and verified.";
  return verified
    ? `Completed; ${verified} of ${plural(steps.length, "step")} had a check.`
    : "Completed, with no checks.";
}

function nextInStep(
  run: Run,
  steps: StepProgress[],
  current: StepProgress,
  stepContext: StepContext,
  now: number,
): Move {
  const { step, name, index, attempts, signOff } = current;
  const last = attempts.at(-1);
  switch (current.status) {
    case "pending":
    case "retry": {
      const fixed = fixedCallOf(step, stepContext.inputs);
      return commitEvents({
        type: "frame.opened",
        frame: attemptId(index, attempts.length + 1),
        role: { member: step.agent },
        prompt: fixed ? "" : executorBrief(current, stepContext),
        fixed,
      });
    }
    case "checking":
      return last ? check(run, current, last, stepContext) : WAIT;
    case "signing": {
      // No expiry: a sign-off may take days.
      if (signOff) return WAIT;
      const quorum = quorumOf(run, typeof step.signOff === "object" ? step.signOff : {});
      return commitEvents(open({ kind: "sign-off", step: index, name, text: current.result, ...quorum }));
    }
    case "rejected": {
      const { by = [], text = "" } = signOff?.settlement ?? {};
      const verdict = by.length ? `${namesOf(by)} rejected` : "nobody could be asked to sign off";
      return commitEvents({
        type: "run.ended",
        reason: "stopped",
        detail: `Stopped: ${verdict} “${name}”. ${text}`.trim(),
      });
    }
    case "failed": {
      const detail = `“${name}” failed after ${plural(attempts.length, "attempt")}.`;
      const choice = choiceAfterRollback(run, name) ?? {
        text: detail,
        options: optionsAfter(steps, current, stepContext, detail),
      };
      const offer = open({ kind: "offer", ...choice, expiresAt: now + run.approvalSettings.approvalTimeout });
      return commitEvents(offer, { type: "run.ended", reason: "failed", detail });
    }
    default:
      return WAIT;
  }
}

/** A step that has a check passes only by that check, whatever its executor says. */
function check(run: Run, current: StepProgress, attempt: Frame, stepContext: StepContext): Move {
  const { run: command, review, model } = current.step.verify;
  const checked = (passed: boolean, notes: string, final = false) =>
    commitEvents({ type: "step.checked", frame: attempt.id, passed, notes, final });

  if (attempt.end?.reason !== "completed") {
    // A fixed call that was denied, or whose outcome is unknown, must not be made again unasked.
    const final = attempt.fixed ? attempt.batch[0]?.result?.outcome !== "failed" : attempt.end?.reason === "failed";
    return checked(false, current.result, final);
  }
  if (command)
    return startTasks({ type: "verify", frame: attempt, command, variables: variablesOf(stepContext.inputs) });
  if (!review) {
    // With no check, nothing else would keep the next step from building on work that never happened.
    const unanswered = callsOf(run, attempt).find(({ result }) =>
      ["expired", "undelivered"].includes(result?.outcome ?? ""),
    );
    if (unanswered) return checked(false, `${unanswered.name}: ${unanswered.result?.output}`, true);
    return current.result.trim() ? checked(true, "") : checked(false, "The agent gave no answer.");
  }

  const reviewer = run.frames.get(reviewId(attempt));
  if (!reviewer) {
    const role = { reviewer: true, model, output: z.toJSONSchema(Verdict) };
    return commitEvents({
      type: "frame.opened",
      frame: reviewId(attempt),
      role,
      prompt: reviewerBrief(current, stepContext),
    });
  }
  if (!reviewer.end) return WAIT;
  const given = Verdict.safeParse(reviewer.value).data;
  // Doing the work again would not mend the reviewer's model.
  if (!given) return checked(false, `The reviewer gave no verdict. ${reviewer.end.text}`, reviewer.failures.length > 0);
  const impossible = given.verdict === "impossible";
  return checked(given.verdict === "pass", impossible ? `Impossible: ${given.reasons}` : given.reasons, impossible);
}

/** A rollback that did not go through leaves the same two jobs to choose from. A bare "Retry" would read as its own. */
function choiceAfterRollback({ offer }: Run, name: string) {
  const [retry, rollBack] = offer?.request.options ?? [];
  if (!retry || !rollBack || offer?.settlement?.picks?.[0] !== rollBack.label) return undefined;
  const step = name.replace(`${ROLL_BACK} `, "");
  return {
    text: `The rollback of ${step} did not go through. You can run that step again and go on from there, or try the rollback again.`,
    options: [
      { ...retry, label: `Retry the step ${step}` },
      { ...rollBack, label: "Retry the rollback" },
    ],
  };
}

function optionsAfter(steps: StepProgress[], failed: StepProgress, stepContext: StepContext, text: string) {
  const { step, name, index, attempts } = failed;
  const { runbook, inputs, context } = stepContext;
  const passed = steps.slice(0, index).map(({ result, verified, signedBy }) => ({ result, verified, signedBy }));
  const retry: RunbookJob = { type: "runbook", runbooks: [runbook], inputs, context, passed };
  const options = [{ label: "Retry", job: retry }];
  if (step.rollback) {
    const undo = oneStep(`${ROLL_BACK} “${name}”`, runbook.description, step.rollback);
    const withFailure = [context, `[${text}]`, attempts.at(-1)?.check?.notes].join("\n").trim();
    options.push({ label: ROLL_BACK, job: { type: "runbook", runbooks: [undo], inputs, context: withFailure } });
  }
  return options;
}
