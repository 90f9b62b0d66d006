import { answerOfRun } from "../../agent/log/answer.ts";
import type { Ending, Outcome } from "../../agent/log/events.ts";
import { type Call, memberOf, ROOT, type Run, type State } from "../../agent/log/state.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { toDollars } from "../../base/money.ts";
import { checklistOf } from "../../channels/outbound/views/checklist.ts";
import { TODO_MARKS } from "../../channels/outbound/views/reply.ts";
import { type DraftPiece, extendDraft } from "../../sessions/draft.ts";

interface ToolUse {
  call: string;
  tool: string;
  args: unknown;
  member?: string;
}

export interface Summary {
  run: string;
  reason: Ending;
  detail?: string;
  answer: string;
  model?: string;
  tokens: number;
  /** Null if any call was unpriced. */
  usd: number | null;
  estimated: boolean;
  simulated: boolean;
  ms: number;
}

/** `chat --json` prints these as they are, so a change here is a change of its format. */
export type StreamEvent =
  | { type: "run.started"; run: string }
  | { type: "text.delta" | "text.finished" | "progress" | "notice"; text: string }
  | { type: "text.discarded" }
  | ({ type: "tool.started" } & ToolUse)
  | ({ type: "tool.finished"; outcome: Outcome; output: string } & ToolUse)
  | { type: "file"; path: string }
  | ({ type: "run.ended" } & Summary);

export function summaryOf(run: Run): Summary {
  const { id, end, spend, workedMs } = run;
  return {
    run: id,
    reason: end?.reason ?? "stopped",
    detail: end?.detail,
    answer: answerOfRun(run),
    model: run.model?.id,
    tokens: spend.tokens,
    usd: spend.unpriced ? null : toDollars(spend.cost),
    estimated: spend.estimated,
    simulated: spend.simulated,
    ms: workedMs,
  };
}

export function progressOf(run: Run): string {
  const todos = run.todos.map(({ text, status }) => `${TODO_MARKS[status]} ${escapeMarkdown(text)}`);
  return [...(run.job.type === "runbook" ? checklistOf(run, run.job).slice(0, 1) : []), ...todos].join("\n");
}

/** How much of one run has been emitted. */
class RunCursor {
  started = false;
  items = 0;
  progress = "";
  readonly open = new Map<Call, "waiting" | "started">();
  draft = { call: "", text: "" };
}

/** Turns a session's state into a list of events that only grows, for readers that cannot edit what they have shown. */
export class EventStream {
  #posts: number;
  readonly #runs = new Map<Run, RunCursor>();

  /** Unless `fromStart`, it leaves out what was posted so far, but for the runs that have not ended. */
  constructor(
    private readonly state: State,
    private readonly emit: (event: StreamEvent) => void,
    fromStart: boolean,
  ) {
    this.#posts = fromStart ? 0 : state.posts.length;
    for (const run of fromStart ? [] : [state.active ?? [], state.queue].flat()) this.#runs.set(run, new RunCursor());
  }

  catchUp(): void {
    const posts = this.state.posts.slice(this.#posts);
    this.#posts += posts.length;
    for (const post of posts) {
      if (post.type === "reply" && post.previous === undefined) this.#runs.set(post.run, new RunCursor());
      if (post.type === "notice") this.emit({ type: "notice", text: post.text });
      if (post.type === "file") this.emit({ type: "file", path: post.file.path });
    }
    for (const [run, cursor] of this.#runs) this.#follow(run, cursor);
  }

  /** A piece that comes late or out of order is dropped. The log has the whole text when the model's turn ends. */
  draft(piece: DraftPiece): void {
    this.catchUp();
    const { active } = this.state;
    const cursor = active?.frames.get(ROOT)?.pending?.call === piece.call ? this.#runs.get(active) : undefined;
    const draft = cursor && extendDraft(cursor.draft, piece);
    if (!draft) return;
    cursor.draft = draft;
    this.emit({ type: "text.delta", text: piece.text });
  }

  #follow(run: Run, cursor: RunCursor): void {
    if (run.joinedTo) this.#runs.delete(run);
    if (run.startedAt === undefined && !run.end) return;
    if (!cursor.started) this.emit({ type: "run.started", run: run.id });
    cursor.started = true;
    for (const call of cursor.open.keys()) this.#followCall(call, cursor);
    for (const item of run.timeline.slice(cursor.items)) {
      if (typeof item === "string") this.#finishText(item, cursor);
      else this.#followCall(item, cursor);
    }
    cursor.items = run.timeline.length;
    if (cursor.draft.call !== run.frames.get(ROOT)?.pending?.call || run.end) this.#discard(cursor);

    const progress = progressOf(run);
    if (progress && progress !== cursor.progress) this.emit({ type: "progress", text: progress });
    cursor.progress = progress;
    if (!run.end) return;
    this.#runs.delete(run);
    this.emit({ type: "run.ended", ...summaryOf(run) });
  }

  #finishText(text: string, cursor: RunCursor): void {
    if (!text.startsWith(cursor.draft.text)) this.#discard(cursor);
    const rest = text.slice(cursor.draft.text.length);
    if (rest) this.emit({ type: "text.delta", text: rest });
    this.emit({ type: "text.finished", text });
    cursor.draft = { call: "", text: "" };
  }

  #discard(cursor: RunCursor): void {
    if (cursor.draft.text.trim()) this.emit({ type: "text.discarded" });
    cursor.draft = { call: "", text: "" };
  }

  #followCall(call: Call, { open }: RunCursor): void {
    const use = { call: call.id, tool: call.name, args: call.args, member: memberOf(call) };
    const started = call.startedAt !== undefined;
    if (started && open.get(call) !== "started") this.emit({ type: "tool.started", ...use });
    open.set(call, started ? "started" : "waiting");
    if (!call.result) return;
    open.delete(call);
    this.emit({ type: "tool.finished", ...use, outcome: call.result.outcome, output: call.result.output });
  }
}
