import type { Ending, Outcome } from "../../agent/log/events.ts";
import { type Call, ROOT, type Run, type State } from "../../agent/log/state.ts";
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
  const { id, end, job, spend, workedMs } = run;
  const results = [...run.frames.values()].filter(({ role, caller }) => !role.reviewer && !caller);
  const answer = job.type === "runbook" ? results.at(-1)?.end?.text : run.frames.get(ROOT)?.answer;
  return {
    run: id,
    reason: end?.reason ?? "stopped",
    detail: end?.detail,
    answer: answer?.trim() ?? "",
    model: run.model?.id,
    tokens: spend.tokens,
    usd: spend.unpriced ? null : toDollars(spend.cost),
    estimated: spend.estimated,
    simulated: spend.simulated,
    ms: workedMs,
  };
}

function progressOf(run: Run): string {
  const todos = run.todos.map(({ text, status }) => `${TODO_MARKS[status]} ${escapeMarkdown(text)}`);
  return [...(run.job.type === "runbook" ? checklistOf(run, run.job).slice(0, 1) : []), ...todos].join("\n");
}

/** How much of one run has been told. */
class RunCursor {
  started = false;
  items = 0;
  progress = "";
  readonly open = new Map<Call, "waiting" | "started">();
  draft = { call: "", text: "" };
}

/** Tells a session as a list that only grows, for readers who cannot edit what they have shown. */
export class EventStream {
  #posts: number;
  readonly #runs = new Map<Run, RunCursor>();

  /** It begins with the runs that have not ended. */
  constructor(
    private readonly state: State,
    private readonly tell: (happening: StreamEvent) => void,
    fromStart: boolean,
  ) {
    this.#posts = fromStart ? 0 : state.posts.length;
    for (const run of fromStart ? [] : [state.active ?? [], state.queue].flat()) this.#runs.set(run, new RunCursor());
  }

  catchUp(): void {
    const posts = this.state.posts.slice(this.#posts);
    this.#posts += posts.length;
    for (const post of posts) {
      if (post.type === "reply") this.#runs.set(post.run, new RunCursor());
      if (post.type === "notice") this.tell({ type: "notice", text: post.text });
      if (post.type === "file") this.tell({ type: "file", path: post.file.path });
    }
    for (const [run, told] of this.#runs) this.#follow(run, told);
  }

  /** A piece that comes late or out of turn is dropped; the log makes up for it when the turn ends. */
  draft(piece: DraftPiece): void {
    this.catchUp();
    const { active } = this.state;
    const told = active?.frames.get(ROOT)?.pending?.call === piece.call ? this.#runs.get(active) : undefined;
    const draft = told && extendDraft(told.draft, piece);
    if (!draft) return;
    told.draft = draft;
    this.tell({ type: "text.delta", text: piece.text });
  }

  #follow(run: Run, told: RunCursor): void {
    if (run.joinedTo) this.#runs.delete(run);
    if (run.startedAt === undefined && !run.end) return;
    if (!told.started) this.tell({ type: "run.started", run: run.id });
    told.started = true;
    for (const call of told.open.keys()) this.#followCall(call, told);
    for (const item of run.timeline.slice(told.items)) {
      if (typeof item === "string") this.#finishText(item, told);
      else this.#followCall(item, told);
    }
    told.items = run.timeline.length;
    if (told.draft.call !== run.frames.get(ROOT)?.pending?.call || run.end) this.#discard(told);

    const progress = progressOf(run);
    if (progress && progress !== told.progress) this.tell({ type: "progress", text: progress });
    told.progress = progress;
    if (!run.end) return;
    this.#runs.delete(run);
    this.tell({ type: "run.ended", ...summaryOf(run) });
  }

  #finishText(text: string, told: RunCursor): void {
    if (!text.startsWith(told.draft.text)) this.#discard(told);
    const rest = text.slice(told.draft.text.length);
    if (rest) this.tell({ type: "text.delta", text: rest });
    this.tell({ type: "text.finished", text });
    told.draft = { call: "", text: "" };
  }

  #discard(told: RunCursor): void {
    if (told.draft.text.trim()) this.tell({ type: "text.discarded" });
    told.draft = { call: "", text: "" };
  }

  #followCall(call: Call, { open }: RunCursor): void {
    const use = { call: call.id, tool: call.name, args: call.args, member: call.frame.role.member };
    const started = call.startedAt !== undefined;
    if (started && open.get(call) !== "started") this.tell({ type: "tool.started", ...use });
    open.set(call, started ? "started" : "waiting");
    if (!call.result) return;
    open.delete(call);
    this.tell({ type: "tool.finished", ...use, outcome: call.result.outcome, output: call.result.output });
  }
}
