import type { TUI } from "@earendil-works/pi-tui";
import { cardView } from "../../../channels/outbound/views/card.ts";
import { CardPrompt } from "./card-prompt.ts";
import type { OpenThread } from "./open-thread.ts";
import type { TextBox } from "./text-box.ts";

/** Longer than it takes to notice that the screen has changed. */
const QUIET_MS = 600;

/**
 * Says whether keys go to the card or to the message. A card takes them by itself only while no message is begun, and
 * after a moment without a key. So what was typed for a message, or for the card before, never reaches it.
 */
export class CardFocus {
  prompt: CardPrompt | undefined;
  /** "left": the person went to the message, so the card waits until they come back. "sent": its answer is on the way. */
  phase: "waiting" | "asking" | "left" | "sent" = "waiting";
  #quiet: NodeJS.Timeout | undefined;

  constructor(
    private readonly display: TUI,
    private readonly message: TextBox,
    /** Called once the card takes the keys. */
    private readonly onAsk: () => void,
  ) {}

  /** The prompt, if it has the keys. */
  get asking(): CardPrompt | undefined {
    return this.phase === "asking" ? this.prompt : undefined;
  }

  /** Follows the thread to its next card. */
  update({ card, held, scrollback }: OpenThread): void {
    if (card === this.prompt?.card) return;
    // A half-written answer is not lost with its card.
    if (this.asking && this.message.isEmpty) this.message.setText(this.asking.step.box.getExpandedText());
    const controls = card ? cardView(held.directThread.state, card, held.adapter.limits).controls : [];
    this.prompt = card && new CardPrompt(this.display, card, controls);
    this.phase = "waiting";
    scrollback.ask(card);
    this.awaitQuiet();
  }

  /** Call it after each key that the card did not get. */
  awaitQuiet(): void {
    clearTimeout(this.#quiet);
    // After a stall, timers run before the keys that were pressed during it are read.
    const quiet = setTimeout(() => setImmediate(ask), QUIET_MS).unref();
    const ask = () => {
      if (this.#quiet === quiet && this.phase === "waiting" && this.message.isEmpty) this.toggle();
    };
    this.#quiet = quiet;
  }

  toggle(): void {
    if (!this.prompt || this.phase === "sent") return;
    this.phase = this.asking ? "left" : "asking";
    if (this.asking) this.onAsk();
  }
}
