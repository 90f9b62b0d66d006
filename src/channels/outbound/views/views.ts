import type { Post, ReplyPost, Run, State } from "../../../agent/log/state.ts";
import { digest } from "../../../base/ids.ts";
import type { Drafts } from "../../../sessions/draft.ts";
import type { Limits } from "../../adapter.ts";
import { type Layout, layoutFor } from "../layout.ts";
import { closeFences } from "../markdown/blocks.ts";
import { Paginator } from "../markdown/paginate.ts";
import { isFinished, type Screen } from "../screen.ts";
import { cardMessages, copyMessages } from "./card-messages.ts";
import { cardNotifications, endNotification, notification } from "./notifications.ts";
import { earlierReplyOf, isLive, type Reply, replyOf } from "./reply.ts";
import { backlogOf, earlierPartMessages, type PagedReply, replyMessages } from "./reply-messages.ts";
import { isPassedOver, partOf, type ReplyPart } from "./reply-part.ts";
import { MOST_PAGES, restFile, restLine } from "./rest.ts";
import { NEVER, type Unplaced, type WantedMessage } from "./wanted-message.ts";

/** Turns one session's state into its wanted messages. Its only memory is a cache of finished pages. */
export class Views {
  readonly #paginators = new WeakMap<Post, { shape: string; paginator: Paginator }>();

  /** `notified` is the platform whose people can be notified, if any can. */
  constructor(
    private readonly limits: Limits,
    private readonly notified?: string,
  ) {}

  /** Splits long replies in slices. Without it, `of` would do that in one go and block the event loop. */
  async prepare(state: State, drafts: Drafts | undefined, screen: Screen): Promise<void> {
    for (const [index, post] of unfinished(state, screen)) {
      if (post.type !== "reply") continue;
      const { markdown } = textOf(state, post, drafts, screen);
      await this.#paginatorOf(post, layoutOf(post, index, screen)).prepare(markdown);
    }
  }

  /** The wanted messages of the posts that are not finished on this screen. */
  of(state: State, drafts: Drafts | undefined, screen: Screen): WantedMessage[] {
    return unfinished(state, screen).flatMap(([index, post]) => {
      const { version } = layoutOf(post, index, screen);
      return this.#messagesOf(state, post, index, drafts, screen).flatMap((pages) =>
        pages.map(({ name, ...message }, page) => ({
          ...message,
          key: `${index}.${name ?? page}`,
          post: index,
          page,
          version,
        })),
      );
    });
  }

  /** Whether the run's reply has pages that are still to come, and that a stop would leave out. */
  hasBacklog(state: State, run: Run, screen: Screen): boolean {
    return unfinished(state, screen).some(
      ([index, post]) =>
        post.type === "reply" &&
        post.run === run &&
        !post.finished &&
        backlogOf(this.#reply(state, post, index, undefined, screen)) > 0,
    );
  }

  /** In groups, within each of which the pages are counted. */
  #messagesOf(state: State, post: Post, index: number, drafts: Drafts | undefined, screen: Screen): Unplaced[][] {
    const layout = layoutOf(post, index, screen);
    switch (post.type) {
      case "reply": {
        const reply = this.#reply(state, post, index, drafts, screen);
        const messages = post.finished ? earlierPartMessages(reply) : replyMessages(state, reply);
        return [
          messages.map((message) => ({ ...message, standsFor: reply.standsFor })),
          post.finished ? [] : endNotification(post.run, this.notified),
        ];
      }
      case "card": {
        const { card } = post;
        const { limits } = this;
        const recipients = screen.recipients?.[index];
        const split = (text: string) => this.#paginatorOf(post, layout).split(text, false);
        const { before, after, withCopy } = cardNotifications(card, index, screen);
        const inThread = cardMessages(state, { card, limits, layout, split }, recipients);
        return [before, inThread, after, copyMessages(state, card, limits, recipients), withCopy];
      }
      case "notice":
        return [this.#notice(post, layout)];
      case "notification":
        return [[{ ...notification("0", post.notify, closeFences(post.text)), run: post.run }]];
      case "file":
        return [[{ content: { file: post.file }, kind: "final", postFrom: 0, closed: true }]];
    }
  }

  #reply(
    state: State,
    post: ReplyPost,
    index: number,
    drafts: Drafts | undefined,
    screen: Screen,
  ): PagedReply & ReplyPart {
    const { run } = post;
    const reply = textOf(state, post, drafts, screen);
    const layout = layoutOf(post, index, screen);
    const split = this.#paginatorOf(post, layout).split(reply.markdown, !post.finished && isLive(state, run));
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

  #paginatorOf(post: Post, { sizes, refusedFrom = MOST_PAGES }: Layout): Paginator {
    const shape = JSON.stringify([sizes, refusedFrom]);
    const known = this.#paginators.get(post);
    if (known?.shape === shape) return known.paginator;
    const paginator = new Paginator(this.limits, refusedFrom, sizes);
    this.#paginators.set(post, { shape, paginator });
    return paginator;
  }
}

const unfinished = ({ posts }: State, screen: Screen): [index: number, post: Post][] =>
  posts
    .slice(screen.from)
    .map((post, offset): [number, Post] => [screen.from + offset, post])
    .filter(([index]) => !isFinished(screen, index))
    .filter(([index, post]) => !(post.type === "reply" && isPassedOver(post, index, screen)));

function textOf(state: State, post: ReplyPost, drafts: Drafts | undefined, screen: Screen): Reply & ReplyPart {
  const { run, finished } = post;
  const part = partOf(state, post, screen);
  return {
    ...part,
    ...(finished ? earlierReplyOf(run, part) : replyOf(state, run, drafts?.get(run.id), part)),
  };
}

function layoutOf(post: Post, index: number, { layouts }: Screen): Layout {
  let version = "";
  if (post.type === "reply" && !post.finished && !post.run.end && !post.run.joinedTo) version = "draft";
  if (post.type === "notice" && post.topic !== undefined) version = digest(post.text);
  return layoutFor(layouts?.[index], version);
}
