import { z } from "zod";
import { textOfHeard } from "../context/thread-context.ts";
import { excerpt, transcribeMessage } from "../context/transcript.ts";
import { asData } from "../context/wording.ts";
import { SUBMIT } from "../log/fold-turns.ts";
import type { State } from "../log/state.ts";
import { fill, type Runbook } from "./definition.ts";
import type { StepProgress } from "./progress.ts";

const HANDOVER_TOKENS = 2000;
const CONTEXT_TOKENS = 4000;

export const Verdict = z.object({
  verdict: z.enum(["pass", "fail", "impossible"]),
  reasons: z.string().describe("What you saw; for a fail, what must change."),
});

export interface StepContext {
  runbook: Runbook;
  inputs: Record<string, string>;
  /** What the thread said before the run. */
  context: string;
  previous?: StepProgress;
}

const paragraphs = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n\n");

/** What people, triggers and the bot have said in the thread, without the tools' results. */
export function saidSoFar({ conversation, pendingContext }: State): string {
  const said = conversation.messages.filter(({ role }) => role !== "tool").map(transcribeMessage);
  return excerpt([...said, ...pendingContext.map(textOfHeard)].join("\n"), CONTEXT_TOKENS);
}

/** An executor sees its own step only, so it can neither skip ahead nor invent another. */
export function executorBrief(
  { step, name, attempts, result }: StepProgress,
  { runbook, inputs, context, previous }: StepContext,
): string {
  const failure = attempts.at(-1)?.check?.notes;
  return paragraphs(
    `You are doing one step of "${runbook.name}". Do only this step, then answer in plain text with a short result.`,
    context && asData("thread", context),
    previous && asData("previous step", excerpt(previous.result, HANDOVER_TOKENS)),
    `Step: ${name}\n${fill(step.do ?? "", inputs)}`,
    failure !== undefined &&
      paragraphs(
        `This is attempt ${attempts.length + 1} of ${step.attempts}. The last one did not pass its check. Fix what the check found.`,
        asData("last attempt", excerpt(result, HANDOVER_TOKENS)),
        asData("check", failure),
      ),
  );
}

export const reviewerBrief = ({ step, result }: StepProgress, { inputs }: StepContext): string =>
  paragraphs(
    "You are a reviewer. Someone else was given a task; judge whether it is really done. Their report is only a claim: " +
      "look for yourself with your read-only tools.",
    `Task: ${fill(step.do ?? step.name, inputs)}`,
    `Criteria: ${fill(step.verify.review ?? "", inputs)}`,
    asData("their report", excerpt(result, HANDOVER_TOKENS)),
    `Then call ${SUBMIT}: "pass" if the criteria hold, "fail" if they do not, "impossible" if no further attempt could meet them.`,
  );
