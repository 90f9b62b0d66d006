import { type Card, isOpen, type Post, type Run, type State } from "../../../agent/log/state.ts";
import type { FileRef } from "../../../agent/messages.ts";
import type { Limits, View } from "../../adapter.ts";
import { Paginator, paginate } from "../markdown/paginate.ts";
import { cardView } from "./card.ts";
import { type Draft, replyOf } from "./reply.ts";

/** A run that shows nothing for this long gets a message that says it is working. */
const SILENCE_MS = 2000;

/** One message that belongs on the screen. */
export interface Item {
  /** `post.page`: the index of its post in the session, and its place within that post. */
  key: string;
  post: number;
  content: { view: View } | { file: FileRef } | { attachment: { name: string; text: string } };
  /**
   * "draft" will change by itself, and its frames may be dropped. "resting" changes only when a person acts, or when a
   * later page does. "card" and "final" must arrive, and so must the last text of a "notice".
   */
  kind: "draft" | "resting" | "card" | "final" | "notice";
  /** If it is not on the screen yet, it is worth posting only from this time on. */
  postFrom: number;
  /** It will never change again. */
  closed: boolean;
  run?: Run;
  card?: Card;
}

const NEVER = Number.POSITIVE_INFINITY;

/** Turns one session's state into what should be on the screen. It keeps only the finished pages of replies. */
export class Views {
  readonly #paginators = new WeakMap<Run, Paginator>();

  constructor(private readonly limits: Limits) {}

  /** Call it before `of`, which would otherwise split a long reply in one go. */
  async prepare(state: State, draft: Draft | undefined, from: number, done: readonly number[]): Promise<void> {
    for (const [offset, post] of state.posts.slice(from).entries()) {
      if (post.type !== "reply" || done.includes(from + offset)) continue;
      await this.#paginatorOf(post.run).prepare(replyOf(state, post.run, draft).markdown);
    }
  }

  /** The items of the posts from index `from` on, less those that `done` names. */
  of(state: State, draft: Draft | undefined, from: number, done: readonly number[]): Item[] {
    return state.posts.slice(from).flatMap((post, offset) => {
      const index = from + offset;
      if (done.includes(index)) return [];
      return this.#itemsOf(state, post, draft).map((item, page) => ({ ...item, key: `${index}.${page}`, post: index }));
    });
  }

  #itemsOf(state: State, post: Post, draft: Draft | undefined): Omit<Item, "key" | "post">[] {
    switch (post.type) {
      case "reply":
        return this.#reply(state, post.run, draft);
      case "card":
        return this.#card(state, post.card);
      case "notice":
        return paginate(post.text.trim() || "…", this.limits).map((text) => ({
          content: { view: { text } },
          kind: "notice",
          postFrom: 0,
          closed: post.topic === undefined,
        }));
      case "file":
        return [{ content: { file: post.file }, kind: "final", postFrom: 0, closed: true }];
    }
  }

  #reply(state: State, run: Run, draft: Draft | undefined): Omit<Item, "key" | "post">[] {
    const { markdown, footer, substantial } = replyOf(state, run, draft);
    const closed = Boolean(run.end || run.joinedTo);
    const live = run === state.active && !run.parked;
    const pages = this.#paginatorOf(run).pages(markdown, live);

    const postFrom = postTimeOf(state, run, substantial);
    return (pages.length ? pages : [""]).map((text, index, all) => {
      const last = index === all.length - 1;
      const view: View = last ? { text, footer, live } : { text };
      return { content: { view }, kind: closed ? "final" : live && last ? "draft" : "resting", postFrom, closed, run };
    });
  }

  #paginatorOf(run: Run): Paginator {
    const paginator = this.#paginators.get(run) ?? new Paginator(this.limits);
    this.#paginators.set(run, paginator);
    return paginator;
  }

  #card(state: State, card: Card): Omit<Item, "key" | "post">[] {
    const { text, code, footer, controls, attachment } = cardView(state, card, this.limits);
    const pages = code ? [text] : paginate(text, this.limits);
    const face: View = { text: pages.pop() ?? "", code, footer, card: { request: card.id, controls } };
    // The face comes last, so that nobody can click before all of it is there to read.
    const contents: Item["content"][] = [
      ...(attachment ? [{ attachment }] : []),
      ...pages.map((page) => ({ view: { text: page } })),
      { view: face },
    ];
    const open = isOpen(card);
    return contents.map((content) => ({
      content,
      kind: "card",
      postFrom: open ? 0 : NEVER,
      closed: !open,
      run: card.run,
      card,
    }));
  }
}

function postTimeOf({ active, queue }: State, run: Run, substantial: boolean): number {
  if (run.joinedTo) return NEVER;
  if (substantial || run.waiting) return 0;
  if (run === active) return run.cards.some(isOpen) ? NEVER : (run.startedAt ?? 0) + SILENCE_MS;
  // The first in line of an idle thread is about to start.
  return active || queue[0] !== run ? 0 : NEVER;
}
