import { z } from "zod";
import { clip } from "../../base/text.ts";
import { asData } from "../context/wording.ts";
import { SUBMIT } from "../log/fold-turns.ts";
import { fill, type Runbook } from "./definition.ts";
import type { StepProgress } from "./progress.ts";

const LONGEST_HANDOVER = 4000;
const LONGEST_CONTEXT = 8000;

export const Verdict = z.object({
  verdict: z.enum(["pass", "fail", "impossible"]),
  reasons: z.string().describe("What you saw; for a fail, what must change."),
});

export interface Setting {
  runbook: Runbook;
  inputs: Record<string, string>;
  /** What the thread said before the run. */
  context: string;
  previous?: StepProgress;
}

const paragraphs = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n\n");

/** An executor sees its own step only, so it can neither skip ahead nor invent another. */
export function executorBrief(
  { step, attempts, result }: StepProgress,
  { runbook, inputs, context, previous }: Setting,
): string {
  const failure = attempts.at(-1)?.check?.notes;
  return paragraphs(
    `You are doing one step of "${runbook.name}". Do only this step, then answer in plain text with a short result.`,
    context && asData("thread", clip(context, LONGEST_CONTEXT)),
    previous && asData("previous step", clip(previous.result, LONGEST_HANDOVER)),
    `Step: ${step.name}\n${fill(step.do ?? "", inputs)}`,
    failure !== undefined &&
      paragraphs(
        `This is attempt ${attempts.length + 1} of ${step.attempts}. The last one did not pass its check. Fix what the check found.`,
        asData("last attempt", clip(result, LONGEST_HANDOVER)),
        asData("check", failure),
      ),
  );
}

export const reviewerBrief = ({ step, result }: StepProgress, { inputs }: Setting): string =>
  paragraphs(
    "You are a reviewer. Someone else was given a task; judge whether it is really done. Their report is only a claim: " +
      "look for yourself with your read-only tools.",
    `Task: ${fill(step.do ?? step.name, inputs)}`,
    `Criteria: ${fill(step.verify.review ?? "", inputs)}`,
    asData("their report", clip(result, LONGEST_HANDOVER)),
    `Then call ${SUBMIT}: "pass" if the criteria hold, "fail" if they do not, "impossible" if no further attempt could meet them.`,
  );
