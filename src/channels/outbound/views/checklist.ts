import type { Run } from "../../../agent/log/state.ts";
import { fill, PLACEHOLDER } from "../../../agent/runbooks/definition.ts";
import {
  callsOf,
  inputsOf,
  progressOf,
  type RunbookJob,
  reviewId,
  runbookOf,
  type StepProgress,
} from "../../../agent/runbooks/progress.ts";
import { escapeMarkdown, fence, inlineCode } from "../../../base/markdown.ts";
import { formatDollars } from "../../../base/money.ts";
import { head, oneLine, plural, showInvisible, tail } from "../../../base/text.ts";
import { closeFences } from "../markdown/blocks.ts";
import { lines } from "./lines.ts";

const STATUSES: Record<StepProgress["status"], [mark: string, word: string]> = {
  pending: ["☐", ""],
  working: ["⏳", "working"],
  checking: ["⏳", "checking"],
  retry: ["⏳", "working"],
  failed: ["✗", "failed"],
  signing: ["⏸", "needs sign-off"],
  rejected: ["⊘", "not signed off"],
  passed: ["✓", "completed"],
};

const cutShort = ({ end }: Run) => (end?.reason === "failed" ? STATUSES.failed : ["⊘", "not finished"]);

/** An input that has no value, as before it is asked for, is named in words. */
const unfilled = (name: string) => name.replace(PLACEHOLDER, "($1 not given)");

function stepLine(run: Run, { step, name, index, status, attempts, signedBy, verified }: StepProgress): string {
  const [mark, word] = run.end && STATUSES[status][0] === "⏳" ? cutShort(run) : STATUSES[status];
  const cost = attempts.reduce(
    (sum, attempt) => sum + attempt.cost + (run.frames.get(reviewId(attempt))?.cost ?? 0),
    0,
  );
  const denied = attempts
    .flatMap((attempt) => callsOf(run, attempt))
    .filter(({ result }) => result?.outcome === "denied");
  return [
    `${mark} ${index + 1}. ${escapeMarkdown(unfilled(name))}`,
    verified && "verified",
    !(verified && status === "passed") && word,
    denied.length > 0 && `${plural(denied.length, "call")} denied`,
    attempts.length > 1 && `attempt ${attempts.length} of ${step.attempts}`,
    signedBy?.length && `signed off by ${escapeMarkdown(signedBy.join(", "))}`,
    cost > 0 && `${formatDollars(cost)}${run.spend.simulated ? " simulated" : ""}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** A failure's cause is usually at the end of its output. */
const shorten = (notes: string) => (notes.length > 1000 ? `${head(notes, 300)}\n[…]\n${tail(notes, 700)}` : notes);

/** A runbook's steps, and under them the latest failed check or the final result. */
export function checklistOf(run: Run, job: RunbookJob): string[] {
  const runbook = run.startedAt === undefined || job.plain ? undefined : runbookOf(run, job);
  if (!runbook) return [];
  const steps = progressOf(run, job, runbook);
  const given = inputsOf(run, job, runbook);
  const description =
    runbook.description && ` · ${escapeMarkdown(oneLine(unfilled(fill(runbook.description, given)), 200))}`;
  const inputs = Object.entries(given).map(([name, value]) =>
    inlineCode(showInvisible(`${name}=${oneLine(value, 100)}`)),
  );
  const list = lines([
    `**${escapeMarkdown(runbook.name)}**${description}`,
    inputs.join(" "),
    ...steps.map((step) => stepLine(run, step)),
  ]);
  const current = steps.find(({ status }) => status !== "passed");
  if (current) {
    const check = current.attempts.findLast((attempt) => attempt.check)?.check;
    return check?.notes && !check.passed ? [list, fence(shorten(check.notes))] : [list];
  }
  const { attempts = [], result = "" } = steps.at(-1) ?? {};
  return [list, attempts[0]?.fixed ? fence(result) : closeFences(result)];
}
