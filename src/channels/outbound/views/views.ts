import { type Card, isOpen, type Post, type Run, type State } from "../../../agent/log/state.ts";
import { digest } from "../../../base/ids.ts";
import type { Drafts } from "../../../sessions/draft.ts";
import type { Limits, View } from "../../adapter.ts";
import { type Layout, layoutFor } from "../layout.ts";
import { Paginator, paginate } from "../markdown/paginate.ts";
import type { Screen } from "../screen.ts";
import { cardView } from "./card.ts";
import { isLive, replyOf, stopFieldsOf } from "./reply.ts";
import { backlogOf, type PagedReply, replyMessages } from "./reply-messages.ts";
import { MOST_PAGES, restFile, restLine } from "./rest.ts";
import { NEVER, type Unplaced, type WantedMessage } from "./wanted-message.ts";

/** Turns one session's state into its wanted messages. Its only memory is a cache of finished pages. */
export class Views {
  readonly #paginators = new WeakMap<Post, { shape: string; paginator: Paginator }>();

  constructor(private readonly limits: Limits) {}

  /** Splits long replies in slices. Without it, `of` would do that in one go and block the event loop. */
  async prepare(state: State, drafts: Drafts | undefined, screen: Screen): Promise<void> {
    for (const [index, post] of unfinished(state, screen)) {
      if (post.type !== "reply") continue;
      await this.#paginatorOf(post, layoutOf(post, index, screen)).prepare(
        replyOf(state, post.run, drafts?.get(post.run.id)).markdown,
      );
    }
  }

  /** The wanted messages of the posts that are not finished on this screen. */
  of(state: State, drafts: Drafts | undefined, screen: Screen): WantedMessage[] {
    return unfinished(state, screen).flatMap(([index, post]) => {
      const { version } = layoutOf(post, index, screen);
      return this.#messagesOf(state, post, index, drafts, screen).map(({ name, ...message }, page) => ({
        ...message,
        key: `${index}.${name ?? page}`,
        post: index,
        page,
        version,
      }));
    });
  }

  /** Whether the run's reply has pages that are still to come, and that a stop would leave out. */
  hasBacklog(state: State, run: Run, screen: Screen): boolean {
    return unfinished(state, screen).some(
      ([index, post]) =>
        post.type === "reply" && post.run === run && backlogOf(this.#reply(state, post, index, undefined, screen)) > 0,
    );
  }

  #messagesOf(state: State, post: Post, index: number, drafts: Drafts | undefined, screen: Screen): Unplaced[] {
    switch (post.type) {
      case "reply":
        return replyMessages(state, this.#reply(state, post, index, drafts, screen));
      case "card":
        return this.#card(state, post, layoutOf(post, index, screen));
      case "notice":
        return this.#notice(post, layoutOf(post, index, screen));
      case "file":
        return [{ content: { file: post.file }, kind: "final", postFrom: 0, closed: true }];
    }
  }

  #reply(
    state: State,
    post: Post & { run: Run },
    index: number,
    drafts: Drafts | undefined,
    screen: Screen,
  ): PagedReply {
    const { run } = post;
    const reply = replyOf(state, run, drafts?.get(run.id));
    const layout = layoutOf(post, index, screen);
    const split = this.#paginatorOf(post, layout).split(reply.markdown, isLive(state, run));
    const isPosted = (name: string | number) => {
      const posted = screen.marks[`${index}.${name}`];
      return (posted?.id ?? posted?.postingAt ?? posted?.replaces) !== undefined;
    };
    // A reply that has no text yet is on the screen all the same.
    const posted = (split.pages.length ? split.pages : [""]).findLastIndex((_, page) => isPosted(page)) + 1;
    return { ...reply, ...split, run, layout, posted, attached: isPosted("file") };
  }

  #notice(post: Extract<Post, { type: "notice" }>, layout: Layout): Unplaced[] {
    const { pages, rest } = this.#paginatorOf(post, layout).split(post.text.trim() || "…", false);
    const notice = { kind: "notice", postFrom: 0, closed: post.topic === undefined } as const;
    const messages = pages.map((text): Unplaced => ({ ...notice, part: "page", content: { view: { text } } }));
    if (!rest) return messages;
    // A file cannot be edited, so only a notice's last text is attached. Until then, the line stands in for a page.
    const file = notice.closed && !layout.unattached ? "message.md" : undefined;
    if (file) messages.push({ ...notice, ...restFile(file, rest) });
    const content = { view: { text: restLine("message", file, layout, pages.length) } };
    const postFrom = (layout.refusedLines ?? 0) > 1 ? NEVER : 0;
    return [...messages, { ...notice, name: notice.closed ? "end" : undefined, part: "end", content, postFrom }];
  }

  /** The buttons come after all of the text, so that nobody can click before it is there to read. */
  #card(state: State, post: Post & { card: Card }, layout: Layout): Unplaced[] {
    const { card } = post;
    const isRefused = layout.refusedFrom !== undefined;
    const limits = isRefused ? { ...this.limits, code: 0 } : this.limits;
    const { text, code, footer, controls, attachment, fullStatus = "" } = cardView(state, card, limits);
    const { pages, rest } =
      code || attachment ? { pages: [text], rest: "" } : this.#paginatorOf(post, layout).split(text, false);
    const open = isOpen(card);
    const postFrom = open && !card.run.deleted ? 0 : NEVER;
    const common = { kind: "card", postFrom, closed: !open, run: card.run, card } as const;
    const file = `${card.id}.md`;
    const last = rest ? restLine("card", file, layout, pages.length) : (pages.pop() ?? "");
    const withButtons: View = {
      text: last,
      code,
      footer,
      card: { request: card.id, controls },
      ...(open && stopFieldsOf(card.run)),
    };
    const messages: Unplaced[] = [];
    if (attachment) messages.push({ ...common, content: { attachment } });
    for (const page of pages) messages.push({ ...common, part: "page", content: { view: { text: page } } });
    if (rest) messages.push({ ...common, ...restFile(file, rest) });
    messages.push({
      ...common,
      name: rest ? "end" : undefined,
      part: rest || isRefused ? "end" : "page",
      content: { view: withButtons },
    });
    for (const [index, page] of paginate(fullStatus, this.limits).entries()) {
      const content = { view: { text: page } };
      messages.push({
        ...common,
        kind: "final",
        name: `status${index}`,
        content,
        postFrom: card.run.deleted ? NEVER : 0,
      });
    }
    return messages;
  }

  #paginatorOf(post: Post, { sizes, refusedFrom = MOST_PAGES }: Layout): Paginator {
    const shape = JSON.stringify([sizes, refusedFrom]);
    const known = this.#paginators.get(post);
    if (known?.shape === shape) return known.paginator;
    const paginator = new Paginator(this.limits, refusedFrom, sizes);
    this.#paginators.set(post, { shape, paginator });
    return paginator;
  }
}

const unfinished = ({ posts }: State, { from, done }: Screen): [index: number, post: Post][] =>
  posts
    .slice(from)
    .flatMap((post, offset): [number, Post][] => (done.includes(from + offset) ? [] : [[from + offset, post]]));

function layoutOf(post: Post, index: number, { layouts }: Screen): Layout {
  let version = "";
  if (post.type === "reply" && !post.run.end && !post.run.joinedTo) version = "draft";
  if (post.type === "notice" && post.topic !== undefined) version = digest(post.text);
  return layoutFor(layouts?.[index], version);
}
