import { mayJoin } from "../../../agent/log/queue.ts";
import {
  type Call,
  cardsOf,
  isOpen,
  memberOf,
  ROOT,
  type Run,
  type State,
  startedRuns,
} from "../../../agent/log/state.ts";
import { needsQueue } from "../../../agent/side-runs.ts";
import { waitingCalls } from "../../../agent/waits.ts";
import { formatTime } from "../../../base/calendar.ts";
import { escapeMarkdown, inlineCode } from "../../../base/markdown.ts";
import { clip, oneLine, showInvisible } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { formatSpend } from "../../../ledger/spend.ts";
import type { Draft } from "../../../sessions/draft.ts";
import type { View } from "../../adapter.ts";
import { requestId } from "../../inbound/input-ids.ts";
import { closeFences } from "../markdown/blocks.ts";
import { checklistOf } from "./checklist.ts";
import { lines } from "./lines.ts";
import type { ReplyPart } from "./reply-part.ts";
import { elapsedOf, outputBlockOf, reportOf, reportsOnItsLine } from "./running.ts";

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

const LONGEST_INPUT = 70;
const MOST_INPUTS = 4;

export const TODO_MARKS = { pending: "☐", active: "▸", done: "☑" };

function markOf(call: Call): readonly [mark: string, note: string] {
  const { followUp, result, ruling, startedAt, approval, question } = call;
  if (needsQueue(call)) return ["⊘", "not run: a side run only reads"];
  if (followUp) return ["⏰", `set for ${escapeMarkdown(followUp.due)}`];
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

/** The inputs that say what a call is about. A later one that is long, such as a file's content, is left to its card. */
function inputsOf({ args }: Call): string[] {
  const entries = typeof args === "object" && args ? Object.entries(args) : [];
  const subject = entries.findIndex(([, value]) => typeof value === "string" && value.trim());
  const shown = entries.flatMap(([name, value], index) => {
    if (index === subject) return oneLine(value, LONGEST_INPUT);
    const text = typeof value === "string" ? value : `${oneLine(name, 20)}=${JSON.stringify(value)}`;
    return text.trim() && text.length <= LONGEST_INPUT && !text.includes("\n") ? text : [];
  });
  const inputs = shown.slice(0, MOST_INPUTS).map((text) => inlineCode(showInvisible(text)));
  return shown.length > MOST_INPUTS ? [...inputs, "…"] : inputs;
}

function callLine(call: Call): string {
  const [mark, note] = markOf(call);
  const report = note ? "" : reportOf(call);
  const member = memberOf(call);
  const { reviewer } = call.frame.role;
  return [
    mark,
    (member || reviewer) && `${escapeMarkdown(member ?? "reviewer")}:`,
    inlineCode(showInvisible(oneLine(call.name, 64))),
    // A question has a card of its own.
    ...(call.question ? [] : inputsOf(call)),
    note && `· ${note}`,
    report && `· ${inlineCode(report)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

const hasBegun = (call: Call) => call.result !== undefined || (call.startedAt !== undefined && !call.question);

export const startedCallLines = (timeline: Run["timeline"]): string[] =>
  timeline.flatMap((item) =>
    typeof item !== "string" && item.startedAt !== undefined && !item.question ? callLine(item) : [],
  );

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

export function endingOf({ id, end }: Run, length = Number.POSITIVE_INFINITY): string {
  if (!end?.detail) return "";
  const detail = escapeMarkdown(clip(end.detail, length));
  if (end.reason === "completed") return detail;
  if (end.reason === "stopped") return `🛑 ${detail}`;
  return end.reason === "failed" ? `⚠ **Failed.** ${detail} (run ${inlineCode(id)})` : `⚠ ${detail}`;
}

/** What an unfinished run is doing or waiting for. */
export function activityOf(state: State, run: Run): string {
  const { active } = state;
  if (run !== active && !run.side) {
    if (active && mayJoin(run, active, state.queue)) return "Queued: I will read this at my next step";
    return "Queued behind another request in this thread";
  }
  if (run.halt) return "Stopping…";
  if (run.waiting) return run.waiting;
  if (cardsOf(run, "question").some(isOpen)) return "Waiting for an answer";
  if (cardsOf(run, "budget").some(isOpen)) return "Waiting for more budget";
  if (run.cards.some(isOpen)) return "Waiting for approval";
  if (run.parked && run.frames.get(ROOT)?.interrupted) return "Reading your message…";
  const timer = waitingCalls(run).find(({ wait }) => wait.on.kind === "time");
  if (timer) return `Waiting until ${formatTime(timer.wait.expiresAt, state.timezone)} · react 🛑 to stop`;
  for (const { wait, saved } of waitingCalls(run)) {
    if (wait.on.kind !== "peer") continue;
    const status = wait.on.status ? `: ${escapeMarkdown(oneLine(wait.on.status, 150))}` : "";
    return `Waiting for ${escapeMarkdown(saved?.peer ?? "")}${status} · react 🛑 to stop`;
  }
  if (run.parked) return "Paused until the bot is back";
  const frames = [...run.frames.values()];
  if (frames.some((frame) => !frame.end && frame.failures.length)) return "The model failed; trying again…";
  if (frames.some((frame) => frame.pending?.purpose === "compaction")) return "Compacting the thread…";
  const elapsed = elapsedOf(run);
  const doing = run.side ? "Answering beside the run in progress, read-only…" : "Working…";
  return `${doing} ${elapsed ? `${elapsed.tool} has run for ${elapsed.time} · ` : ""}react 🛑 to stop`;
}

export const isLive = (state: State, run: Run): boolean => startedRuns(state).includes(run) && !run.parked;

/** Marks a message on which 🛑 has an effect, and names the chat message that asked for its run, if one did. */
export function stopFieldsOf({ end, input }: Run): Pick<View, "stoppable" | "askedIn"> {
  const prefix = requestId("");
  return { stoppable: !end, askedIn: input.startsWith(prefix) ? input.slice(prefix.length) : undefined };
}

/** The model that last answered in a run, by the provider's name for it. */
export const modelLabel = ({ model, route }: Run): string | undefined =>
  model && `${oneLine(model.id, 80)}${route?.model === model.name ? " (routed)" : ""}`;

/** Nobody has just written, so the first part of a follow-up's reply says why the bot speaks. */
function headingOf({ followUp, requester }: Run, { isFirst }: ReplyPart): string[] {
  if (!followUp || !isFirst) return [];
  return [`⏰ ${escapeMarkdown(`Follow-up for ${requester.name}: ${oneLine(followUp.prompt, 200)}`)}`];
}

function progressOf(run: Run, part: ReplyPart): { checklist: string[]; timeline: Run["timeline"] } {
  const { job } = run;
  const { timeline } = part;
  switch (job.type) {
    case "message":
    case "compact":
      return { checklist: [], timeline };
    case "follow-up":
      return { checklist: headingOf(run, part), timeline };
    case "runbook": {
      // The checklist stands for the finished steps, so only the calls of the current step are listed.
      const calls = timeline.filter((item) => typeof item !== "string" && !item.frame.end);
      return { checklist: checklistOf(run, job), timeline: calls };
    }
  }
}

/** A part of a reply that was left above a card. */
export const earlierReplyOf = (run: Run, part: ReplyPart): Reply => ({
  markdown: [...headingOf(run, part), ...timelineOf(part.timeline)].join("\n\n"),
  footer: "",
  substantial: true,
});

/** The one evolving message of a run. After a card, that is only the last part of its reply. */
export function replyOf(state: State, run: Run, draft: Draft | undefined, part: ReplyPart): Reply {
  if (run.joinedTo) return { markdown: "", footer: "Added to the request in progress", substantial: false };
  const writing = draft && run.frames.get(ROOT)?.pending?.call === draft.call ? draft.text.trimStart() : "";
  const { checklist, timeline } = progressOf(run, part);
  const todos = lines(
    run.todos.map(({ text, status }) => `${TODO_MARKS[status]} ${escapeMarkdown(oneLine(text, 120))}`),
  );
  const markdown = [
    ...checklist,
    todos,
    ...timelineOf(timeline),
    writing,
    reportsOnItsLine(run) ? "" : outputBlockOf(run),
    endingOf(run),
  ]
    .filter(Boolean)
    .join("\n\n");
  const substantial = Boolean(
    writing || checklist.length || timeline.some((item) => typeof item === "string" || hasBegun(item)),
  );
  if (!run.end) return { markdown, footer: activityOf(state, run), substantial };

  const footer = [
    run.side && "read-only side run",
    modelLabel(run),
    formatDuration(run.workedMs),
    run.spend.calls && formatSpend(run.spend),
  ]
    .filter(Boolean)
    .join(" · ");
  return { markdown, footer, substantial: true };
}
