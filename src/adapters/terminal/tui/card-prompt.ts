import { matchesKey, type TUI, visibleWidth } from "@earendil-works/pi-tui";
import type { Card } from "../../../agent/log/state.ts";
import { oneLine, showInvisible } from "../../../base/text.ts";
import type { Choice, Control } from "../../../channels/adapter.ts";
import { summariseCard } from "../../../sessions/index/summary.ts";
import { buttonIn, LETTERS, offerOf, optionsIn } from "../cards.ts";
import { withStyle } from "../text.ts";
import { clipped, dim, type Hint, styled } from "./lines.ts";
import { TextBox } from "./text-box.ts";

const yellow = styled("yellow");

/**
 * Asks for what one card's controls offer. It has a text of its own and no default, so only a key that is pressed here,
 * and then Enter, decides anything.
 */
export class CardPrompt {
  readonly box: TextBox;
  readonly #offer: ReturnType<typeof offerOf>;
  readonly #rows: { key: string; label: string }[];
  readonly #ticked = new Set<number>();
  #cursor: number | undefined;
  #wasRefused = false;

  constructor(
    private readonly display: TUI,
    readonly card: Card,
    controls: Control[],
  ) {
    this.box = new TextBox(display, yellow);
    this.#offer = offerOf(controls);
    const { buttons, options } = this.#offer;
    this.#rows = buttons.length
      ? buttons.map(({ action, label }) => ({ key: LETTERS[action] ?? "", label }))
      : (options?.labels ?? []).map((label, index) => ({ key: String(index + 1), label }));
  }

  get hints(): Hint[] {
    const { buttons, options } = this.#offer;
    const picking: Hint[] = this.#rows.length ? [["↑↓", "pick"]] : [];
    if (options?.multiple) picking.push(["Space", "tick"]);
    return [["Enter", buttons.length ? "confirm" : "answer"], ...picking];
  }

  /** Gives the choice, if this key makes one. */
  press(data: string): Choice | undefined {
    const { box } = this;
    const isEnter = matchesKey(data, "enter") && !box.continuesLine;
    const choice = isEnter ? this.#choice() : undefined;
    this.#wasRefused = isEnter && !choice;
    if (isEnter) return choice;
    const cursor = box.isEmpty ? this.#cursor : undefined;
    if (box.isEmpty && this.#rows.length && matchesKey(data, "down")) {
      this.#cursor = Math.min((cursor ?? -1) + 1, this.#rows.length - 1);
    } else if (box.isEmpty && matchesKey(data, "up")) {
      // ↑ and Enter is the habit for sending a message again, so ↑ never enters the list.
      this.#cursor = cursor ? cursor - 1 : undefined;
    } else if (cursor !== undefined && this.#offer.options?.multiple && matchesKey(data, "space")) {
      if (!this.#ticked.delete(cursor)) this.#ticked.add(cursor);
    } else {
      this.#cursor = undefined;
      box.handleInput(data);
    }
    return undefined;
  }

  render(width: number): string[] {
    const { buttons, options } = this.#offer;
    const choice = this.#choice();
    const picked = choice?.choices ?? [buttons.findIndex(({ action }) => action === choice?.action)];
    const rows = this.#rows.map(({ key, label }, index) => {
      const isMarked = options?.multiple ? index === this.#cursor : picked.includes(index);
      const isTicked = this.box.isEmpty ? this.#ticked.has(index) : picked.includes(index);
      const text = `${options?.multiple ? (isTicked ? "[x] " : "[ ] ") : ""}${showInvisible(oneLine(label, 1000))}`;
      return clipped(
        `${isMarked ? "❯" : " "} ${withStyle(key, "cyan", "bold")}  ${isMarked ? withStyle(text, "inverse") : text}`,
        width,
      );
    });
    const most = Math.max(3, Math.floor(this.display.terminal.rows / 3));
    const from = Math.max(0, Math.min((this.#cursor ?? picked[0] ?? 0) - most + 2, rows.length - most));
    const more = rows.length > most ? [clipped(dim(`  ${from + 1}–${from + most} of ${rows.length}`), width)] : [];
    const title = clipped(`─ ${showInvisible(summariseCard(this.card).title)} `, width);
    return [
      yellow(title) + yellow("─".repeat(Math.max(0, width - visibleWidth(title)))),
      ...rows.slice(from, from + most),
      ...more,
      ...(this.#wasRefused ? [clipped(yellow(`That decides nothing. ${this.#instruction()}`), width)] : []),
      ...this.box.lines(width, this.#instruction()).slice(1),
    ];
  }

  #instruction(): string {
    const { buttons, options, open } = this.#offer;
    if (buttons.length) return `Type a letter, then Enter.${open ? " After n you may add a reason." : ""}`;
    if (!options) return "Type your answer, then Enter.";
    return `Type ${options.multiple ? "numbers" : "a number"}${open ? " or your own answer" : ""}, then Enter.`;
  }

  /** What Enter would send. */
  #choice(): Choice | undefined {
    const { buttons, options, open } = this.#offer;
    const text = this.box.getExpandedText().trim();
    if (buttons.length) return buttonIn(text || (this.#rows[this.#cursor ?? -1]?.key ?? ""), buttons);
    const ticked = [...this.#ticked].sort((a, b) => a - b);
    if (!text) {
      const choices = ticked.length || this.#cursor === undefined ? ticked : [this.#cursor];
      return choices.length ? { action: "answer", choices } : undefined;
    }
    const named = options && optionsIn(text, options);
    if (named) return { action: "answer", choices: [...new Set([...ticked, ...named])] };
    return open ? { action: "answer", choices: ticked, text } : undefined;
  }
}
