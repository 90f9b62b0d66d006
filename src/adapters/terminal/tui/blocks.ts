import { z } from "zod";
import { answerOfRun } from "../../../agent/log/answer.ts";
import { type Call, type Card, isKind, isOpen, memberOf, type Run, type State } from "../../../agent/log/state.ts";
import { plural } from "../../../base/text.ts";
import type { Limits } from "../../../channels/adapter.ts";
import { cardView, headlineOf } from "../../../channels/outbound/views/card.ts";
import { statusOf } from "../../../channels/outbound/views/card-status.ts";
import { checklistOf } from "../../../channels/outbound/views/checklist.ts";
import { askedFor } from "../../../sessions/index/summary.ts";
import { progressOf } from "../../direct/event-stream.ts";
import { describeCall, endingLines, isShownOtherwise, outcomeLine } from "../screen.ts";
import { withStyle } from "../text.ts";
import { answerRenderer, clipped, codeLines, dim, noticeLines, plainLines } from "./lines.ts";

/** One piece of the scrollback. */
export interface Block {
  lines(width: number, unfolded: boolean): readonly string[];
  /** Its lines are made again whenever this changes. */
  version?(): unknown;
  /** It has more to show when it is unfolded. No empty line parts two such blocks. */
  folds?: boolean;
}

const FOLDED_DIFF_LINES = 8;

const indented = (lines: string[]) => lines.map((line) => `  ${line}`);

export const noticeBlock = (markdown: string): Block => ({ lines: (width) => noticeLines(markdown, width) });

export const answerBlock = (markdown: string): Block => ({ lines: (width) => answerRenderer()(markdown, width) });

export const typedBlock = (text: string): Block => ({
  lines: (width) =>
    plainLines(text, width - 2, "bold").map((line, row) => `${withStyle(row ? " " : "›", "cyan", "bold")} ${line}`),
});

export function requestBlock(run: Run, state: State): Block {
  const noteOf = () => (run.joinedTo ? "Added to the run in progress" : isBehind(run, state) ? "Queued" : "");
  return {
    version: noteOf,
    lines: (width) => [...typedBlock(askedFor(run)).lines(width, false), ...(noteOf() ? [dim(`  ${noteOf()}`)] : [])],
  };
}

const isBehind = (run: Run, { active, queue }: State) => active !== undefined && queue.includes(run);

const Change = z.union([
  z.object({ old_text: z.string(), new_text: z.string() }),
  z.object({ content: z.string() }).transform(({ content }) => ({ old_text: "", new_text: content })),
]);

/** The diff on the call's card or, where it needed none, the text that it took out and put in. */
function diffOf({ name, args, approval }: Call): string | undefined {
  const preview = approval?.request.preview;
  if (preview) return preview.language === "diff" ? preview.code.replace(/^--- .*\n\+\+\+ .*\n/, "") : undefined;
  const change = ["edit_file", "write_file"].includes(name) ? Change.safeParse(args).data : undefined;
  const marked = (sign: string, text: string) =>
    (text ? text.replace(/\n$/, "").split("\n") : []).map((line) => sign + line);
  return change && [...marked("-", change.old_text), ...marked("+", change.new_text)].join("\n");
}

function inputsOf({ args }: Call): string {
  const entries = typeof args === "object" && args ? Object.entries(args) : [["input", args]];
  return entries
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");
}

function headOf(call: Call): string | undefined {
  const { name: tool, args, result, approval } = call;
  const use = { tool, args, member: memberOf(call) };
  if (result) return isShownOtherwise(tool, result.outcome) ? undefined : outcomeLine({ ...use, ...result });
  if (isOpen(approval)) return `${withStyle("?", "yellow")} ${describeCall(use)}${dim(" · needs approval")}`;
  const isRunning = (call.startedAt !== undefined || approval) && !isShownOtherwise(tool, "ok");
  return isRunning ? `${withStyle("…", "cyan")} ${describeCall(use)}` : undefined;
}

/** Folded, a call is one line, and the start of the diff if it changed a file. */
export const callBlock = (call: Call): Block => ({
  folds: true,
  version: () => call.result ?? headOf(call),
  lines(width, unfolded) {
    const head = headOf(call);
    if (!head) return [];
    const { result, approval } = call;
    const diff = diffOf(call);
    const first = clipped(`${dim(unfolded ? "▾" : "▸")} ${head}`, width);
    if (unfolded) {
      return [
        first,
        ...indented([
          ...(diff ? codeLines(diff, "diff", width - 2) : plainLines(inputsOf(call), width - 2, "dim")),
          ...(approval?.settlement ? plainLines(statusOf(approval) ?? "", width - 2, "dim") : []),
          ...(result?.output ? codeLines(result.output.replaceAll("\r\n", "\n"), "", width - 2) : []),
        ]),
      ];
    }
    const lines = diff && result?.outcome === "ok" ? diff.split("\n") : [];
    if (!lines.length) return [first];
    const start = codeLines(lines.slice(0, FOLDED_DIFF_LINES).join("\n"), "diff", width - 2);
    const more = Math.max(start.length, lines.length) > FOLDED_DIFF_LINES;
    const rest = more ? [clipped(dim(`… Ctrl-O shows all ${plural(lines.length, "line")}`), width - 2)] : [];
    return [first, ...indented([...start.slice(0, FOLDED_DIFF_LINES), ...rest])];
  },
});

/** The whole of the card that is being asked. */
export const openCardBlock = (card: Card, state: State, limits: Limits, isAsked: () => boolean): Block => ({
  version: () => isAsked() && (statusOf(card) ?? ""),
  lines(width) {
    if (!isAsked()) return [];
    const { text, code, footer } = cardView(state, card, limits);
    return [
      ...noticeLines(text, width - 2),
      ...(code ? codeLines(code.text, code.language, width - 2) : []),
      ...(footer ? plainLines(footer, width - 2, "yellow") : []),
    ].map((line) => `${withStyle("▌", "yellow")} ${line}`);
  },
});

/** What stays of a card once it is settled. For an approval, its call's line says that. */
export const settledCardBlock = (card: Card, state: State, limits: Limits): Block => ({
  version: () => card.settlement,
  lines(width, unfolded) {
    if (!card.settlement || isKind(card, "approval")) return [];
    const text = unfolded ? cardView(state, card, limits).text : headlineOf(card);
    return [...noticeLines(text, width), ...plainLines(statusOf(card) ?? "", width, "dim")];
  },
});

function markdownOfProgress(run: Run): string {
  const { job, end } = run;
  if (job.type !== "runbook") return progressOf(run);
  if (job.plain) return end?.reason === "completed" ? answerOfRun(run) : "";
  return [progressOf(run), ...checklistOf(run, job).slice(1)].join("\n\n");
}

/** A runbook's steps and result, and the model's list of things to do. */
export const progressBlock = (run: Run): Block => ({
  version: () => run.end ?? markdownOfProgress(run),
  lines: (width) => (markdownOfProgress(run) ? noticeLines(markdownOfProgress(run), width) : []),
});

export const endingBlock = (run: Run): Block => ({
  lines: (width) => endingLines(run).flatMap(([text, style]) => plainLines(text, width, style)),
});
