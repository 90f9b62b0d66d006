import { type Call, cardsOf, isOpen, ROOT, type Run, type State } from "../../../agent/log/state.ts";
import { mayJoin } from "../../../agent/next.ts";
import { oneLine, showInvisible } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { formatSpend } from "../../ledger/spend.ts";
import { closeFences, escapeMarkdown, inlineCode } from "../markdown/literal.ts";
import { checklistOf } from "./checklist.ts";
import { lines } from "./lines.ts";

export interface Draft {
  call: string;
  text: string;
}

export interface Reply {
  markdown: string;
  footer: string;
  /** There is something to read besides the footer. */
  substantial: boolean;
}

const OUTCOMES = {
  ok: ["✓", ""],
  failed: ["✗", "failed"],
  denied: ["⊘", "denied"],
  stopped: ["⊘", "stopped"],
  expired: ["⊘", "expired"],
  undelivered: ["⚠", "card undelivered"],
  unknown: ["⚠", "outcome unknown"],
} as const;

const TODO_MARKS = { pending: "☐", active: "▸", done: "☑" };

function markOf({ result, ruling, startedAt, approval, question }: Call): readonly [mark: string, note: string] {
  if (result?.outcome === "denied" && ruling) return ["⊘", "denied by policy"];
  if (result?.outcome === "stopped" && startedAt === undefined) return ["⊘", "not run"];
  if (result) return OUTCOMES[result.outcome];
  if (isOpen(approval)) return ["⏸", "needs approval"];
  if (isOpen(question)) return ["⏸", "needs an answer"];
  return [
    "⏳",
    startedAt === undefined && approval?.settlement?.result === "approved" ? "approved, waiting its turn" : "",
  ];
}

function callLine(call: Call): string {
  const [mark, note] = markOf(call);
  const values = typeof call.args === "object" && call.args ? Object.values(call.args) : [];
  const subject = values.find((value) => typeof value === "string" && value.trim());
  const { member, reviewer } = call.frame.role;
  return [
    mark,
    (member || reviewer) && `${escapeMarkdown(member ?? "reviewer")}:`,
    inlineCode(showInvisible(oneLine(call.name, 64))),
    // A question has a card of its own.
    subject && !call.question && inlineCode(showInvisible(oneLine(subject, 70))),
    note && `· ${note}`,
  ]
    .filter(Boolean)
    .join(" ");
}

const hasBegun = (call: Call) => call.result !== undefined || (call.startedAt !== undefined && !call.question);

function timelineOf(items: (string | Call)[]): string[] {
  const blocks: (string | string[])[] = [];
  for (const item of items) {
    const last = blocks.at(-1);
    if (typeof item === "string") blocks.push(closeFences(item.trim()));
    else if (!hasBegun(item) && !item.approval && !item.question) continue;
    else if (Array.isArray(last)) last.push(callLine(item));
    else blocks.push([callLine(item)]);
  }
  return blocks.map((block) => (Array.isArray(block) ? lines(block) : block));
}

function endingOf({ id, end }: Run): string {
  if (!end?.detail) return "";
  const detail = escapeMarkdown(end.detail);
  if (end.reason === "completed") return detail;
  if (end.reason === "stopped") return `🛑 ${detail}`;
  return end.reason === "failed" ? `⚠ **Failed.** ${detail} (run ${inlineCode(id)})` : `⚠ ${detail}`;
}

/** What an unfinished run is doing or waiting for. */
export function activityOf(state: State, run: Run): string {
  const { active } = state;
  if (run !== active) {
    if (active && mayJoin(run, active)) return "Queued: I will read this at my next step";
    return "Queued behind another request in this thread";
  }
  if (run.halt) return "Stopping…";
  if (run.waiting) return run.waiting;
  if (cardsOf(run, "question").some(isOpen)) return "Waiting for an answer";
  if (cardsOf(run, "budget").some(isOpen)) return "Waiting for more budget";
  if (run.cards.some(isOpen)) return "Waiting for approval";
  if (run.parked) return "Paused until the bot is back";
  const frames = [...run.frames.values()];
  if (frames.some((frame) => !frame.end && frame.failures.length)) return "The model failed; trying again…";
  if (frames.some((frame) => frame.pending?.purpose === "compaction")) return "Compacting the thread…";
  return "Working… react 🛑 to stop";
}

/** The one evolving message of a run. */
export function replyOf(state: State, run: Run, draft: Draft | undefined): Reply {
  if (run.joinedTo) return { markdown: "", footer: "Added to the request in progress", substantial: false };
  const writing = draft && run.frames.get(ROOT)?.pending?.call === draft.call ? draft.text.trimStart() : "";
  const checklist = run.job.type === "runbook" ? checklistOf(run, run.job) : [];
  const todos = lines(
    run.todos.map(({ text, status }) => `${TODO_MARKS[status]} ${escapeMarkdown(oneLine(text, 120))}`),
  );
  // A runbook's checklist stands for its finished steps; only the calls of the one in hand are listed.
  const timeline =
    run.job.type === "runbook"
      ? run.timeline.filter((item) => typeof item !== "string" && !item.frame.end)
      : run.timeline;
  const markdown = [...checklist, todos, ...timelineOf(timeline), writing, endingOf(run)].filter(Boolean).join("\n\n");
  const substantial = Boolean(
    writing || checklist.length || timeline.some((item) => typeof item === "string" || hasBegun(item)),
  );
  if (!run.end) return { markdown, footer: activityOf(state, run), substantial };

  const model = run.model && `${oneLine(run.model.id, 80)}${run.route?.model === run.model.name ? " (routed)" : ""}`;
  const footer = [model, formatDuration(run.workedMs), run.spend.calls && formatSpend(run.spend)]
    .filter(Boolean)
    .join(" · ");
  return { markdown, footer, substantial: true };
}
