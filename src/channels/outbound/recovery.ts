import type { Logger } from "pino";
import { isOpen } from "../../agent/log/state.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { oneLine } from "../../base/text.ts";
import type { Session } from "../../sessions/session.ts";
import type { Limits, PlatformError } from "../adapter.ts";
import { isRetryable } from "../retry.ts";
import { isAnswer, isOptional, type ScreenOp } from "./diff.ts";
import { type Layout, layoutFor } from "./layout.ts";
import type { ScreenRecord } from "./screen-record.ts";
import { hasChannel, isThreadless } from "./threads.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

const EDITS_BEFORE_REPOSTING = 5;
const POSTS_BEFORE_UNDELIVERED = 8;
/** A message that measures no more than this was not refused for its length. */
const SHORT = 800;
const LONGEST_PROBLEM = 300;

export interface RecoveryParts {
  /** Tells the run that nobody could be shown its card. */
  undelivered(session: Session, request: string, reason: string): Promise<void>;
  /** Says something in the thread, once for each id. */
  notify(session: Session, id: string, text: string): Promise<void>;
}

/** Decides what a failed call means. Unless something here changes the screen record, the call is made again. */
export class Recovery {
  constructor(
    private readonly session: Session,
    private readonly record: ScreenRecord,
    private readonly limits: Limits,
    private readonly parts: RecoveryParts,
    private readonly log: Logger,
  ) {}

  /** True if the next call for this item is a different one, which need not wait. */
  async recover({ key, operation, item }: ScreenOp, error: PlatformError, failures: number): Promise<boolean> {
    const { record } = this;
    const lasting = !isRetryable(error);
    if (operation === "edit") {
      if (error.kind === "refused" && this.#withholdDraft(item)) return true;
      const hopeless = error.kind === "passing" && failures >= EDITS_BEFORE_REPOSTING && isAnswer(item);
      if (lasting || hopeless) record.renew(key, error.kind !== "gone");
      return lasting;
    }
    if (operation === "post" || operation === "upload") {
      if (error.kind !== "passing") record.notLanded(key);
      if (isThreadless(error) && (await this.useChannel(error))) return true;
      const dispensable = operation === "upload" || isOpen(item.card);
      if (lasting || (dispensable && failures >= POSTS_BEFORE_UNDELIVERED)) return this.#undeliverable(item, error);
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
    const why = `⚠ I cannot use a thread for this, so I answer in the channel. ${escapeMarkdown(message)}`;
    if (!state.runs.at(-1)?.deleted) await parts.notify(session, "no-thread", why);
    record.update({ channelForRuns: state.runs.length });
    return true;
  }

  /** A draft whose text was refused shows only its footer from then on. */
  #withholdDraft(item: WantedMessage): boolean {
    if (!isOptional(item) || item.part !== "page") return false;
    this.record.layOut(item, { ...this.#layoutOf(item), refusedFrom: item.page });
    return true;
  }

  async #undeliverable(item: WantedMessage, error: PlatformError): Promise<boolean> {
    const { session, record, parts } = this;
    const { card, closed, content, key, run } = item;
    const { message } = error;
    if (isOptional(item)) {
      if (this.#withholdDraft(item)) return true;
      record.mark(key, { ...record.markOf(key), generation: record.markOf(key).generation + 1 });
      return false;
    }
    const layout = !isRetryable(error) || item.part === "file" ? this.#stepDown(item) : undefined;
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
