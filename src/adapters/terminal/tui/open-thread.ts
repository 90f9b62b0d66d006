import { acceptsClicks, type Card, expiryOf } from "../../../agent/log/state.ts";
import { messageOf } from "../../../base/errors.ts";
import type { Choice } from "../../../channels/adapter.ts";
import type { Summary } from "../../../sessions/index/summary.ts";
import type { DirectAdapter } from "../../direct/adapter.ts";
import type { DirectThread } from "../../direct/thread.ts";
import { latestOffer, whyNotAlone } from "../chat.ts";
import { noticeBlock } from "./blocks.ts";
import { plainLines } from "./lines.ts";
import { Scrollback } from "./scrollback.ts";

/** A thread that this process has locked, with the bot that runs it. */
export interface HeldThread {
  directThread: DirectThread;
  adapter: DirectAdapter;
  /** The terminal's threads, the latest first. */
  latest(most: number): Promise<Summary[]>;
  close(): Promise<void>;
}

/** A thread that is on the screen, or that works on behind it. */
export class OpenThread {
  readonly id: string;
  readonly scrollback: Scrollback;
  readonly #closing = new AbortController();
  #following: Promise<void> | undefined;

  constructor(
    readonly held: HeldThread,
    private readonly onChange: () => void,
  ) {
    const { directThread, adapter } = held;
    this.id = directThread.place.thread;
    this.scrollback = new Scrollback(directThread, adapter.limits);
    directThread.onEvent = (event) => {
      this.scrollback.hear(event);
      onChange();
    };
    this.follow();
  }

  /** The card to ask now. */
  get card(): Card | undefined {
    const { directThread, adapter } = this.held;
    const card = directThread.card ?? latestOffer(directThread.state);
    const isLive = card && acceptsClicks(card, Date.now()) && Date.now() < expiryOf(card);
    return isLive && !whyNotAlone(card, adapter.operator.id) ? card : undefined;
  }

  get isWorking(): boolean {
    return this.held.directThread.isWorking;
  }

  /** Call it after anything that may have made the thread's session. */
  follow(): void {
    if (!this.held.directThread.exists) return;
    this.#following ??= this.#follow().catch((error) => {
      this.#following = undefined;
      this.report(error);
    });
  }

  /** Whether the choice was taken. */
  async decide(card: Card, choice: Choice): Promise<boolean> {
    const refusal = await this.held.directThread.decide(card, choice);
    if (refusal) this.scrollback.add(noticeBlock(refusal));
    return !refusal;
  }

  report(error: unknown): void {
    this.scrollback.add({ lines: (width) => plainLines(messageOf(error), width, "red") });
    this.onChange();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#following;
    await this.held.close();
  }

  async #follow(): Promise<void> {
    const { directThread, adapter } = this.held;
    for await (const _ of directThread.changes(this.#closing.signal)) {
      const { card } = directThread;
      const reason = card && whyNotAlone(card, adapter.operator.id);
      if (reason) {
        this.scrollback.add({ lines: (width) => plainLines(`${reason} Ask in a shared channel.`, width, "yellow") });
        await directThread.giveUp(card, reason);
      }
      this.onChange();
    }
  }
}
