import { clip, oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { type Card, callsOf, isOpen, namesOf, type Run } from "../log/state.ts";
import { requirementsOf } from "../log/votes.ts";
import { describeRequirement } from "../permissions/requirements.ts";
import { progressOf, runbookOf } from "../runbooks/progress.ts";
import { isAtWork } from "../side-runs.ts";
import { waitingCalls } from "../waits.ts";
import { asData } from "./wording.ts";

const LONGEST_DETAIL = 1500;
const LONGEST_STATE = 12_000;

function subjectOf({ request }: Card): string {
  switch (request.kind) {
    case "approval":
      return `approval of: ${request.preview.title}\n${request.preview.code}`;
    case "question":
      return `an answer to: ${request.question}`;
    case "plan":
      return `approval of its plan:\n${request.text}`;
    case "sign-off":
      return `a sign-off of "${request.name}": ${request.text}`;
    case "budget":
      return `more budget, at ${request.shortfall.label}`;
    case "offer":
      return `a choice: ${request.text}`;
  }
}

function stepsOf(run: Run): string[] {
  const { job } = run;
  const runbook = job.type === "runbook" && runbookOf(run, job);
  if (!runbook) return [];
  const steps = progressOf(run, job, runbook).map(({ name, status, result }) =>
    `- ${name} (${status}) ${oneLine(result, 300)}`.trimEnd(),
  );
  return [`It is the runbook ${runbook.name}:`, ...steps];
}

/** Whose approval a card needs. A worker knows people only by their ids. */
function decidersOf(card: Card, ofChannel: string[] | undefined): string {
  if (!("needed" in card.request)) return "";
  const needs = requirementsOf(card).map((each) =>
    describeRequirement({ ...(ofChannel?.length ? { approvers: ofChannel } : {}), ...each }),
  );
  return ` It needs ${clip(needs.join(", and "), LONGEST_DETAIL)}.`;
}

/** What a run is doing or waiting for. */
function stateOf(run: Run, now: number, approvers?: string[]): string {
  const cards = run.cards.filter(isOpen).map((card) => {
    const votes = card.approvers.length ? `\nApproved so far by ${namesOf(card.approvers)}.` : "";
    const age = `The card has been open for ${formatDuration(now - card.openedAt)}.`;
    return `It waits for ${clip(subjectOf(card), LONGEST_DETAIL)}\n${age}${decidersOf(card, approvers)}${votes}`;
  });
  const commands = callsOf(run)
    .filter(isAtWork)
    .map(({ name, args, startedAt = now, progress, approval }) => {
      const output = progress && !progress.private ? ` Its latest output:\n${progress.output}` : "";
      const call = `${name} ${oneLine(JSON.stringify(args ?? {}), 300)}`;
      const by = approval?.settlement?.result === "approved" ? `, approved by ${namesOf(approval.settlement.by)}` : "";
      return `It has been running ${call} for ${formatDuration(now - startedAt)}${by}.${output}`;
    });
  const sleeps = waitingCalls(run)
    .filter(({ wait }) => wait.on.kind === "time")
    .map(({ wait }) => `It waits for another ${formatDuration(Math.max(0, wait.expiresAt - now))}.`);
  return clip([run.waiting ?? [], commands, sleeps, cards, stepsOf(run)].flat().join("\n"), LONGEST_STATE);
}

/** What a side run's model is told before the message. With `joins`, the main run will read that message too. */
export function sideBrief(main: Run, asker: Run, joins: boolean, now: number, approvers?: string[]): string {
  const change = joins
    ? "That run will also read the message, before its next step, so leave any change to it and say so."
    : `If the message needs a change, make the call all the same: it is not run, and ${oneLine(asker.requester.name, 80)} gets a button ` +
      "that queues the request for afterwards. Then say so.";
  return [
    `[You are a side run. A run for ${oneLine(main.requester.name, 80)} is still in progress in this thread:]`,
    asData("the run in progress", stateOf(main, now, approvers)),
    "[Do not continue or repeat its work. You cannot approve, alter or stop it; people do that with its card or a 🛑 reaction. " +
      `Answer only the next message. Only calls that read will work. ${change}]`,
  ].join("\n");
}
