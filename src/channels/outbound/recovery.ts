import type { Logger } from "pino";
import { isOpen } from "../../agent/log/state.ts";
import { Wakeup } from "../../base/async.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { oneLine } from "../../base/text.ts";
import type { Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import { type Limits, PlatformError } from "../adapter.ts";
import { isRetryable } from "../retry.ts";
import { hasChannel } from "./channel-fallback.ts";
import { isAnswer, isOptional, type ScreenOp } from "./diff.ts";
import { type Layout, layoutFor } from "./layout.ts";
import type { MessageWriter } from "./message-writer.ts";
import type { Pacer } from "./pacer.ts";
import { isCardInThread, isCopy, postOfKey } from "./screen.ts";
import type { ScreenRecord } from "./screen-record.ts";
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
const HOW_TO_GO_ON =
  "To stop me, react 🛑 to your request. A new mention starts a new conversation; on Discord, use Reply on my message to go on with this one.";

export interface RecoveryDeps {
  session: Session;
  record: ScreenRecord;
  writer: MessageWriter;
  pacer: Pacer;
  limits: Limits;
  inbox: Pick<Inbox, "notify" | "undelivered">;
  log: Logger;
}

/** Decides what to do about a failed call. Unless something here changes the screen record, the call is made again. */
export class Recovery {
  /** The posts whose text kept failing although a probe got through. */
  readonly #probed = new Set<number>();

  constructor(private readonly deps: RecoveryDeps) {}

  /** True if the next call for this message need not wait, and starts a new count of failures. */
  async recover({ key, operation, wanted }: ScreenOp, error: PlatformError, failures: number): Promise<boolean> {
    if (operation === "edit") return this.#editFailed(wanted, error, failures);
    if (operation === "post" || operation === "upload") return this.#postFailed(wanted, error, failures);
    if (isRetryable(error)) return false;
    if (operation === "remove") this.deps.record.removed(key);
    else this.deps.record.amend(key, { postingAt: undefined });
    return false;
  }

  async #editFailed(wanted: WantedMessage, error: PlatformError, failures: number): Promise<boolean> {
    const { record } = this.deps;
    if (error.threadless && !isCopy(wanted.key)) await this.useChannel(error);
    else if (error.kind === "refused" && this.#withholdDraft(wanted)) return true;
    const lasting = !isRetryable(error);
    const hopeless = error.kind === "passing" && failures >= EDITS_BEFORE_REPOSTING && isAnswer(wanted);
    // A move to the channel may have done this already.
    if ((lasting || hopeless) && record.postedAs(wanted.key).id) record.repost(wanted.key, error.kind !== "gone");
    return lasting;
  }

  async #postFailed(wanted: WantedMessage, error: PlatformError, failures: number): Promise<boolean> {
    const { key, post, part, content, card } = wanted;
    // Only after a passing error may the post have landed all the same.
    if (error.kind !== "passing") this.deps.record.amend(key, { postingAt: undefined });
    if (error.threadless && !isCopy(key) && (await this.useChannel(error))) return true;
    if (isCopy(key) || wanted.kind === "notification") {
      if (!isRetryable(error) || failures >= POSTS_BEFORE_UNDELIVERED) await this.#doWithout(wanted, error);
      return false;
    }
    if (!isRetryable(error)) return this.#undeliverable(wanted, error, true);
    if (!("view" in content) || isOpen(card)) {
      return failures >= POSTS_BEFORE_UNDELIVERED && this.#undeliverable(wanted, error, part === "file");
    }
    // A closing line that is already bare says nothing that could be blocked, so it waits the fault out.
    const isBare = part === "end" && this.#layoutOf(wanted).refusedLines;
    if (error.kind !== "passing" || isOptional(wanted) || isBare) return false;
    if (this.#probed.has(post)) return failures >= POSTS_AFTER_PROBE && this.#undeliverable(wanted, error, true);
    return failures >= POSTS_BEFORE_PROBE && this.#probe(post);
  }

  /** Gives up a notification, or a card's copy. The thread is told, and a card still works there. */
  async #doWithout({ key, post, kind, closed, content }: WantedMessage, { message }: PlatformError): Promise<void> {
    const { session, record, inbox, log } = this.deps;
    const { channel } = record.targetOf("post", key);
    const what = kind === "notification" ? "a notification" : "a card's copy";
    log.error({ to: channel, problem: message }, `${what} could not be delivered`);
    const recipients = record.screen.recipients?.[post];
    if (!closed && recipients?.copy) {
      const copy = { ...recipients.copy, problem: oneLine(message, LONGEST_PROBLEM) };
      record.setRecipients(post, { ...recipients, copy });
      return;
    }
    if ("view" in content && content.view.notify?.length) {
      await inbox.notify(session, `unsent:${key}`, `⚠ A notification could not be sent. ${escapeMarkdown(message)}`);
    }
    record.amend(key, { abandoned: true });
  }

  /** Moves the run to the channel, and says why. False if it is there already, or may not go there. */
  async useChannel({ message }: PlatformError): Promise<boolean> {
    const { session, record, inbox, log } = this.deps;
    const { header, place, state } = session;
    if (header.private || !hasChannel(place) || record.usesChannel) return false;
    log.warn({ problem: message }, "a thread cannot be used, so its channel is");
    const why = `⚠ I cannot use a thread for this, so I answer in the channel. ${escapeMarkdown(message)}\n\n${HOW_TO_GO_ON}`;
    if (!state.runs.at(-1)?.deleted) await inbox.notify(session, "no-thread", why);
    record.update({ channelForRuns: state.runs.length });
    // Nobody can click a card in a thread that is locked or gone, so the open ones move too.
    for (const [key, { id, inChannel }] of Object.entries(record.screen.marks)) {
      const post = state.posts[postOfKey(key)];
      const isOpenCard = post?.type === "card" && isOpen(post.card) && isCardInThread(key);
      if (id !== undefined && !inChannel && isOpenCard) record.repost(key, true);
    }
    return true;
  }

  /**
   * Posts a harmless line, to tell a text that the platform fails on from an outage, which must only be waited out.
   * No view wants that line, so it is removed as any surplus message is, also after a crash.
   */
  async #probe(post: number): Promise<boolean> {
    const { record, writer, pacer } = this.deps;
    const key = `${post}.probe`;
    if (record.postedAs(key).postingAt !== undefined) return false;
    const wanted = { key, post, page: 0, content: { view: PROBE }, kind: "final", postFrom: 0, closed: true } as const;
    const op = { key, wanted, operation: "post", rank: "final" } as const;
    const request = { ...op, target: record.targetOf("post", key), since: Date.now() };
    const slot = await pacer.acquire([request], new Wakeup(), PROBE_WAIT_MS);
    if (!slot) return false;
    try {
      await writer.write(op, slot).finally(slot.giveBack);
    } catch (error) {
      if (error instanceof PlatformError) return false;
      throw error;
    }
    this.#probed.add(post);
    return true;
  }

  /** A draft whose text was refused shows only its footer from then on. */
  #withholdDraft(wanted: WantedMessage): boolean {
    if (!isOptional(wanted) || wanted.part !== "page") return false;
    this.deps.record.layOut(wanted, { ...this.#layoutOf(wanted), refusedFrom: wanted.page });
    return true;
  }

  /** The message cannot be sent as it is. Lays its post out in a simpler way, or else gives the message up. */
  async #undeliverable(wanted: WantedMessage, error: PlatformError, mayStepDown: boolean): Promise<boolean> {
    const { session, record, inbox, log } = this.deps;
    const { card, closed, content, key, run } = wanted;
    const { message } = error;
    if (isOptional(wanted)) {
      if (this.#withholdDraft(wanted)) return true;
      record.amend(key, { generation: record.postedAs(key).generation + 1 });
      return false;
    }
    const layout = mayStepDown ? this.#stepDown(wanted) : undefined;
    const outcome = layout ? "could not be delivered as it was" : "could not be delivered";
    log[layout ? "warn" : "error"]({ run: run?.id, problem: message }, `a message ${outcome}`);
    if (layout) {
      record.layOut(wanted, { ...layout, problem: oneLine(message, LONGEST_PROBLEM) });
      return true;
    }
    if ("file" in content) {
      await inbox.notify(session, `unsent:${key}`, `⚠ A file could not be sent. ${escapeMarkdown(message)}`);
    }
    if (card && !closed) {
      await inbox.undelivered(session, card.id, message);
    } else {
      // A draft that stayed would say "Working…" for good.
      if (!card) record.discard(key);
      record.amend(key, { abandoned: true });
    }
    return false;
  }

  /** The next way to show a post: smaller pages, then a file, then one line. A card cannot do without its text. */
  #stepDown(wanted: WantedMessage): Layout | undefined {
    const { card, closed, content, page, part } = wanted;
    const layout = this.#layoutOf(wanted);
    if (part === undefined || (card && (closed || part !== "page"))) return undefined;
    if (part === "file") return { ...layout, unattached: true };
    if (part === "end") {
      const refusedLines = (layout.refusedLines ?? 0) + 1;
      return refusedLines > 1 && closed ? undefined : { ...layout, refusedLines };
    }
    const { text = "", code } = "view" in content ? content.view : {};
    const size = this.deps.limits.measure(text);
    const earlier = layout.sizes.filter(({ from }) => from <= page);
    // A page can measure more than it was meant to, so it is the smaller of the two that is halved.
    const half = Math.ceil(Math.min(size, earlier.at(-1)?.text ?? size) / 2);
    if (half > SHORT / 2 && !code) return { ...layout, sizes: [...earlier, { from: page, text: half }] };
    if (card && !earlier.length && size + (code?.text.length ?? 0) <= SHORT) return undefined;
    return { ...layout, refusedFrom: page };
  }

  #layoutOf({ post, version = "" }: WantedMessage): Layout {
    return layoutFor(this.deps.record.screen.layouts?.[post], version);
  }
}
