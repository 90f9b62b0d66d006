import type { Logger } from "pino";
import { isOpen } from "../../agent/log/state.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { oneLine } from "../../base/text.ts";
import type { Session } from "../../sessions/session.ts";
import { type Limits, PlatformError } from "../adapter.ts";
import { isRetryable } from "../retry.ts";
import { isAnswer, isOptional, type ScreenOp } from "./diff.ts";
import { type Layout, layoutFor } from "./layout.ts";
import type { MessageWriter } from "./message-writer.ts";
import type { Pacer } from "./pacer.ts";
import { postOfKey } from "./screen.ts";
import type { ScreenRecord } from "./screen-record.ts";
import { hasChannel, isThreadless } from "./threads.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

const EDITS_BEFORE_REPOSTING = 5;
const POSTS_BEFORE_UNDELIVERED = 8;
/** A text that has failed this often may be failing for what it says, as behind a firewall that answers with a 500. */
const POSTS_BEFORE_PROBE = 8;
const POSTS_AFTER_PROBE = 3;
const PROBE_WAIT_MS = 5000;
const PROBE = { text: "⚠ A message did not get through. Trying again…" };
/** A message that measures no more than this was not refused for its length. */
const SHORT = 800;
const LONGEST_PROBLEM = 300;
const HOW_TO_GO_ON = "To go on, use Reply on one of my messages. To stop me, react 🛑 to your request.";

export interface RecoveryParts {
  /** Tells the run that nobody could be shown its card. */
  undelivered(session: Session, request: string, reason: string): Promise<void>;
  /** Says something in the thread, once for each id. */
  notify(session: Session, id: string, text: string): Promise<void>;
}

/** Decides what a failed call means. Unless something here changes the screen record, the call is made again. */
export class Recovery {
  /** The posts whose text kept failing although a probe got through. */
  readonly #probed = new Set<number>();

  constructor(
    private readonly session: Session,
    private readonly record: ScreenRecord,
    private readonly limits: Limits,
    private readonly parts: RecoveryParts,
    private readonly log: Logger,
    private readonly writer: MessageWriter,
    private readonly pacer: Pacer,
  ) {}

  /** True if the next call for this item is a different one, which need not wait. */
  async recover({ key, operation, item }: ScreenOp, error: PlatformError, failures: number): Promise<boolean> {
    const { record } = this;
    const lasting = !isRetryable(error);
    if (operation === "edit") {
      if (error.threadless) await this.useChannel(error);
      else if (error.kind === "refused" && this.#withholdDraft(item)) return true;
      const hopeless = error.kind === "passing" && failures >= EDITS_BEFORE_REPOSTING && isAnswer(item);
      // A move to the channel may have renewed the message already.
      if ((lasting || hopeless) && record.markOf(key).id !== undefined) record.renew(key, error.kind !== "gone");
      return lasting;
    }
    if (operation === "post" || operation === "upload") {
      if (error.kind !== "passing") record.notLanded(key);
      if (isThreadless(error) && (await this.useChannel(error))) return true;
      const dispensable = operation === "upload" || isOpen(item.card);
      if (lasting) return this.#undeliverable(item, error, true);
      if (dispensable)
        return failures >= POSTS_BEFORE_UNDELIVERED && this.#undeliverable(item, error, item.part === "file");
      // An end line that is already bare says nothing that could be blocked, so it waits the fault out.
      const isBare = item.part === "end" && this.#layoutOf(item).refusedLines;
      if (error.kind !== "passing" || isOptional(item) || isBare) return false;
      if (this.#probed.has(item.post)) return failures >= POSTS_AFTER_PROBE && this.#undeliverable(item, error, true);
      return failures >= POSTS_BEFORE_PROBE && this.#probe(item);
    } else if (lasting) {
      if (operation === "remove") record.removed(key);
      else record.notLanded(key);
    }
    return false;
  }

  /** Shows what is still to come in the channel, and says why. False where nothing of the thread may go there. */
  async useChannel({ message }: PlatformError): Promise<boolean> {
    const { session, record, parts, log } = this;
    const { header, place, state } = session;
    if (header.private || !hasChannel(place) || record.usesChannel) return false;
    log.warn({ problem: message }, "a thread cannot be used, so its channel is");
    const why = `⚠ I cannot use a thread for this, so I answer in the channel. ${escapeMarkdown(message)}\n\n${HOW_TO_GO_ON}`;
    if (!state.runs.at(-1)?.deleted) await parts.notify(session, "no-thread", why);
    record.update({ channelForRuns: state.runs.length });
    // Nobody can click a card in a thread that is locked or gone, so the open ones move too.
    for (const [key, { id, inChannel }] of Object.entries(record.screen.marks)) {
      const post = state.posts[postOfKey(key)];
      if (id !== undefined && !inChannel && post?.type === "card" && isOpen(post.card)) record.renew(key, true);
    }
    return true;
  }

  /**
   * Posts a harmless line, to tell a text that the platform fails on from an outage, which must only be waited out.
   * No view wants that line, so it is removed as any surplus message is, also after a crash.
   */
  async #probe({ post }: WantedMessage): Promise<boolean> {
    const { record, writer, pacer } = this;
    const key = `${post}.probe`;
    if (record.markOf(key).postingAt !== undefined) return false;
    const item = { key, post, page: 0, content: { view: PROBE }, kind: "final", postFrom: 0, closed: true } as const;
    const op = { key, item, operation: "post", rank: "final" } as const;
    try {
      await pacer.call({ operation: "post", rank: "final", target: record.targetOf("post", key) }, PROBE_WAIT_MS, () =>
        writer.paint(op, (call) => call()),
      );
    } catch (error) {
      if (error instanceof PlatformError) return false;
      throw error;
    }
    this.#probed.add(post);
    return true;
  }

  /** A draft whose text was refused shows only its footer from then on. */
  #withholdDraft(item: WantedMessage): boolean {
    if (!isOptional(item) || item.part !== "page") return false;
    this.record.layOut(item, { ...this.#layoutOf(item), refusedFrom: item.page });
    return true;
  }

  async #undeliverable(item: WantedMessage, error: PlatformError, mayStepDown: boolean): Promise<boolean> {
    const { session, record, parts } = this;
    const { card, closed, content, key, run } = item;
    const { message } = error;
    if (isOptional(item)) {
      if (this.#withholdDraft(item)) return true;
      record.mark(key, { ...record.markOf(key), generation: record.markOf(key).generation + 1 });
      return false;
    }
    const layout = mayStepDown ? this.#stepDown(item) : undefined;
    const outcome = layout ? "could not be delivered as it was" : "could not be delivered";
    this.log[layout ? "warn" : "error"]({ run: run?.id, problem: message }, `a message ${outcome}`);
    if (layout) {
      record.layOut(item, { ...layout, problem: oneLine(message, LONGEST_PROBLEM) });
      return true;
    }
    if ("file" in content) {
      await parts.notify(session, `unsent:${key}`, `⚠ A file could not be sent. ${escapeMarkdown(message)}`);
    }
    if (card && !closed) {
      await parts.undelivered(session, card.id, message);
    } else {
      // A draft that stayed would say "Working…" for good.
      if (!card) record.discard(key);
      record.mark(key, { ...record.markOf(key), abandoned: true });
    }
    return false;
  }

  /** The next way to show a post: smaller pages, then a file, then one line. A card cannot do without its text. */
  #stepDown(item: WantedMessage): Layout | undefined {
    const { card, closed, content, page, part } = item;
    const layout = this.#layoutOf(item);
    if (part === undefined || (card && (closed || part !== "page"))) return undefined;
    if (part === "file") return { ...layout, unattached: true };
    if (part === "end") {
      const refusedLines = (layout.refusedLines ?? 0) + 1;
      return refusedLines > 1 && closed ? undefined : { ...layout, refusedLines };
    }
    const { text = "", code } = "view" in content ? content.view : {};
    const size = this.limits.measure(text);
    const earlier = layout.sizes.filter(({ from }) => from <= page);
    // A page can measure more than it was meant to, so it is the smaller of the two that is halved.
    const half = Math.ceil(Math.min(size, earlier.at(-1)?.text ?? size) / 2);
    if (half > SHORT / 2 && !code) return { ...layout, sizes: [...earlier, { from: page, text: half }] };
    if (card && !earlier.length && size + (code?.text.length ?? 0) <= SHORT) return undefined;
    return { ...layout, refusedFrom: page };
  }

  #layoutOf({ post, version = "" }: WantedMessage): Layout {
    return layoutFor(this.record.screen.layouts?.[post], version);
  }
}
