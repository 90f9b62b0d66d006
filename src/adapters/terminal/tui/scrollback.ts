import type { Component, TuiMouseEvent } from "@earendil-works/pi-tui";
import { type Card, type Post, ROOT, type Run, type State } from "../../../agent/log/state.ts";
import { inlineCode } from "../../../base/markdown.ts";
import type { Limits } from "../../../channels/adapter.ts";
import type { StreamEvent } from "../../direct/event-stream.ts";
import {
  answerBlock,
  type Block,
  callBlock,
  endingBlock,
  noticeBlock,
  openCardBlock,
  progressBlock,
  requestBlock,
  settledCardBlock,
} from "./blocks.ts";
import { answerRenderer } from "./lines.ts";

interface Placed {
  block: Block;
  /** Set by a click, in place of what holds for all. */
  unfolded?: boolean;
  /** Its first row, when it was last shown. */
  row: number;
  made?: { key: unknown[]; lines: readonly string[] };
}

const placed = (block: Block): Placed => ({ block, row: 0 });

/** All that one thread has shown, from its first message on. Blocks are only added, and each reads the state as it is now. */
export class Scrollback implements Component {
  readonly #blocks: Placed[] = [];
  /** The runs whose end is not shown yet, with how much of each one's timeline is. */
  readonly #runs = new Map<Run, { items: number; progress: Placed }>();
  #posts = 0;
  #unfolded = false;
  #asked: Placed | undefined;
  #draft = "";
  readonly #draftBlock: Placed;

  constructor(
    private readonly thread: { state: State },
    private readonly limits: Limits,
  ) {
    const render = answerRenderer();
    // The log may have the whole answer a moment before the event says so.
    const text = () => (thread.state.active?.frames.get(ROOT)?.pending ? this.#draft : "");
    this.#draftBlock = placed({ version: text, lines: (width) => render(text(), width) });
  }

  get unfolded(): boolean {
    return this.#unfolded;
  }

  /** How many rows the card that is being asked took when it was last shown. */
  get cardRows(): number {
    return this.#asked?.made?.lines.length ?? 0;
  }

  toggleFolding(): void {
    this.#unfolded = !this.#unfolded;
    for (const each of this.#blocks) each.unfolded = undefined;
  }

  /** Adds what is not in the log, such as a command's answer. */
  add(block: Block): void {
    this.#catchUp();
    this.#blocks.push(placed(block));
  }

  /** Only one card is shown whole, so that there is no doubt which one an answer is for. */
  ask(card: Card | undefined): void {
    this.#asked = undefined;
    if (!card) return;
    this.#catchUp();
    const own: Placed = placed(openCardBlock(card, this.thread.state, this.limits, () => this.#asked === own));
    this.#asked = own;
    this.#blocks.push(own);
  }

  hear(event: StreamEvent): void {
    if (event.type === "text.delta") this.#draft += event.text;
    else if (event.type === "text.finished" || event.type === "text.discarded") this.#draft = "";
  }

  render(width: number): string[] {
    this.#catchUp();
    const rows: string[] = [];
    let above: Block | undefined;
    for (const each of [...this.#blocks, this.#draftBlock, ...[...this.#runs.values()].map((run) => run.progress)]) {
      const lines = this.#linesOf(each, width);
      if (!lines.length) continue;
      if (above && !(above.folds && each.block.folds)) rows.push("");
      above = each.block;
      each.row = rows.length;
      for (const line of lines) rows.push(line);
    }
    return [...rows, ""];
  }

  handleMouse({ type, button, y }: TuiMouseEvent) {
    const hit = this.#blocks.find(({ block, row, made }) => block.folds && row === y && made?.lines.length);
    if (type !== "click" || button !== "left" || !hit) return undefined;
    hit.unfolded = !(hit.unfolded ?? this.#unfolded);
    return { handled: true };
  }

  invalidate(): void {}

  #linesOf(each: Placed, width: number): readonly string[] {
    const unfolded = each.unfolded ?? this.#unfolded;
    const key = [width, unfolded, each.block.version?.()];
    if (!each.made?.key.every((part, index) => part === key[index])) {
      each.made = { key, lines: each.block.lines(width, unfolded) };
    }
    return each.made.lines;
  }

  #catchUp(): void {
    const posts = this.thread.state.posts.slice(this.#posts);
    this.#posts += posts.length;
    for (const run of this.#runs.keys()) this.#addTimeline(run);
    for (const post of posts) this.#addPost(post);
    this.#addEndings();
  }

  #addPost(post: Post): void {
    const { state } = this.thread;
    const add = (block: Block) => this.#blocks.push(placed(block));
    switch (post.type) {
      case "reply":
        if (post.previous === undefined) {
          this.#addEndings();
          add(requestBlock(post.run, state));
          this.#runs.set(post.run, { items: 0, progress: placed(progressBlock(post.run)) });
        }
        this.#addTimeline(post.run, post.finished && Math.max(-1, ...post.finished) + 1);
        break;
      case "card":
        add(settledCardBlock(post.card, state, this.limits));
        break;
      case "notice":
      case "notification":
        add({ version: () => post.text, lines: (width) => noticeBlock(post.text).lines(width, false) });
        break;
      case "file":
        add(noticeBlock(`File in the workspace: ${inlineCode(post.file.path)}`));
        break;
      default:
        post satisfies never;
    }
  }

  #addTimeline(run: Run, end = run.timeline.length): void {
    const shown = this.#runs.get(run);
    if (!shown) return;
    for (const item of run.timeline.slice(shown.items, end)) {
      this.#blocks.push(placed(typeof item === "string" ? answerBlock(item) : callBlock(item)));
      shown.items++;
    }
  }

  #addEndings(): void {
    for (const [run, { progress }] of this.#runs) {
      if (!run.end && !run.joinedTo) continue;
      this.#addTimeline(run);
      this.#runs.delete(run);
      if (!run.joinedTo) this.#blocks.push(progress, placed(endingBlock(run)));
    }
  }
}
