import type { Outcome } from "../../agent/log/events.ts";
import type { Run, State } from "../../agent/log/state.ts";
import { displayWidth } from "../../base/display-width.ts";
import { clip, oneLine, showInvisible } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { formatSpend } from "../../ledger/spend.ts";
import type { StreamEvent } from "../direct/event-stream.ts";
import { codeLine, MarkdownPrinter } from "./markdown-printer.ts";
import { harmless, type Style, withStyle } from "./text.ts";

const WIDEST = 110;
export const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const SPIN_MS = 100;
const LINE_UP = "\x1b[1A";
const ERASE_LINE = "\r\x1b[2K";

const OUTCOMES: Record<Outcome, [mark: string, style: Style, note: string]> = {
  ok: ["✓", "green", ""],
  failed: ["✗", "red", "failed"],
  denied: ["⊘", "yellow", "denied"],
  stopped: ["⊘", "yellow", "stopped"],
  expired: ["⊘", "yellow", "expired"],
  undelivered: ["⊘", "yellow", "not run"],
  unknown: ["⚠", "red", "outcome unknown"],
};

export function describeCall({ tool, args, member }: { tool: string; args: unknown; member?: string }): string {
  const values = typeof args === "object" && args ? Object.values(args) : [];
  const subject = values.find((value) => typeof value === "string" && value.trim()) ?? "";
  return showInvisible(`${member ? `${member}: ` : ""}${oneLine(tool, 64)} ${oneLine(subject, 70)}`.trim());
}

/** A finished call in one styled line. */
export function outcomeLine(call: Omit<Extract<StreamEvent, { type: "tool.finished" }>, "type" | "call">): string {
  const [mark, style, note] = OUTCOMES[call.outcome];
  const why = ["failed", "denied"].includes(call.outcome) ? harmless(oneLine(call.output, 120)) : "";
  const remark = call.outcome === "denied" ? why : [note, why].filter(Boolean).join(": ");
  return `${withStyle(mark, style)} ${describeCall(call)}${withStyle(remark && ` · ${remark}`, "dim")}`;
}

/** A question has its card, and a list of things to do its own lines. */
export const isShownOtherwise = (tool: string, outcome: Outcome): boolean =>
  outcome === "ok" && ["ask_user", "todo"].includes(tool);

/** The plain lines that close a run, each with its style. */
export function endingLines({ end, model, spend, workedMs }: Run): [text: string, style: Style][] {
  const footer = [model?.id, formatDuration(workedMs), spend.calls && formatSpend(spend)].filter(Boolean).join(" · ");
  const lines: [string, Style][] = [];
  if (end?.reason === "failed") lines.push([`Failed. ${end.detail ?? ""}`, "red"]);
  else if (end?.detail) lines.push([end.detail, "yellow"]);
  return [...lines, [footer, "dim"]];
}

function clipToWidth(text: string, columns: number): string {
  let length = columns;
  while (length > 1 && displayWidth(clip(text, length)) > columns) length--;
  return clip(text, length);
}

/** A step's cost rises with every model call, which is no reason to print the step again. */
const withoutCost = (line: string) => line.replace(/ · \$[\d.,]+$/, "");

/** The chat's output. It only ever appends, apart from the status at the bottom. */
export class TerminalScreen {
  /** How many newlines the output ends with. */
  #ends = 2;
  /** How many lines of status are on the screen. */
  #statusLines = 0;
  #printer: MarkdownPrinter | undefined;
  #inToolLines = false;
  #progress = new Set<string>();

  get #width(): number {
    return process.stdout.isTTY ? Math.min(process.stdout.columns || 80, WIDEST) - 1 : Number.POSITIVE_INFINITY;
  }

  /** A line of plain text. */
  line(text: string, ...styles: Style[]): void {
    this.#endMarkdown();
    this.#write(`${withStyle(harmless(text), ...styles)}\n`);
  }

  markdown(text: string): void {
    this.gap();
    this.#stream(text.trim());
    this.#endMarkdown();
  }

  code(text: string, language: string): void {
    for (const line of showInvisible(text).replace(/\n$/, "").split("\n")) this.#write(codeLine(line, language));
  }

  /** Leaves one empty line. */
  gap(): void {
    this.#endMarkdown();
    this.#inToolLines = false;
    this.#write("\n".repeat(Math.max(0, 2 - this.#ends)));
  }

  /** Call it after a prompt, which writes its line without this class. */
  prompted(): void {
    this.#ends = 1;
  }

  /** Shows `status` whenever no line is half written, until the function that it returns is called. */
  spin(status: () => string[]): () => void {
    if (!process.stdout.isTTY) return () => {};
    let tick = 0;
    const timer = setInterval(() => {
      if (!this.#ends) return;
      // A line that wrapped could not be erased.
      const lines = status().map((line) => clipToWidth(harmless(oneLine(line, 200)), this.#width - 3));
      const shown = `${SPINNER[tick++ % SPINNER.length]} ${lines.join("\r\n  ")}`;
      process.stdout.write(`${this.#eraser() || ERASE_LINE}${withStyle(shown, "dim")}`);
      this.#statusLines = lines.length;
    }, SPIN_MS);
    return () => {
      clearInterval(timer);
      this.#write("");
    };
  }

  show(event: StreamEvent, state: State): void {
    if (event.type === "text.delta") {
      if (!this.#printer) this.gap();
      this.#stream(this.#printer ? event.text : event.text.trimStart());
    } else if (event.type === "text.finished") {
      this.#endMarkdown();
    } else if (event.type === "text.discarded") {
      this.line("(That attempt broke off, and does not count.)", "dim");
    } else if (event.type === "tool.finished") {
      this.#toolLine(event);
    } else if (event.type === "progress") {
      const lines = event.text.split("\n").map((line) => line.trim());
      const added = lines.filter((line) => !this.#progress.has(withoutCost(line)));
      if (added.length) this.markdown(added.join("\n"));
      this.#progress = new Set(lines.map(withoutCost));
    } else if (event.type === "notice") {
      this.markdown(event.text);
    } else if (event.type === "file") {
      this.line(`File in the workspace: ${event.path}`, "cyan");
    } else if (event.type === "run.ended") {
      const run = state.runs.findLast(({ id }) => id === event.run);
      if (run) this.#ending(run, event.answer);
    }
  }

  #toolLine(call: Extract<StreamEvent, { type: "tool.finished" }>): void {
    if (isShownOtherwise(call.tool, call.outcome)) return;
    if (!this.#inToolLines) this.gap();
    this.#inToolLines = true;
    this.#write(`${outcomeLine(call)}\n`);
  }

  #ending(run: Run, answer: string): void {
    if (run.job.type === "runbook" && run.end?.reason === "completed") this.markdown(answer);
    this.gap();
    for (const [text, style] of endingLines(run)) this.line(text, style);
    this.#progress.clear();
  }

  #stream(markdown: string): void {
    this.#printer ??= new MarkdownPrinter((text) => this.#write(text), this.#width);
    this.#printer.push(markdown);
  }

  #endMarkdown(): void {
    this.#printer?.end();
    this.#printer = undefined;
  }

  #eraser(): string {
    return Array(this.#statusLines).fill(ERASE_LINE).join(LINE_UP);
  }

  #write(text: string): void {
    process.stdout.write(this.#eraser() + text);
    this.#statusLines = 0;
    let ends = 0;
    while (text[text.length - 1 - ends] === "\n") ends++;
    this.#ends = ends === text.length ? this.#ends + ends : ends;
  }
}
