import { matchesKey, type TUI, visibleWidth } from "@earendil-works/pi-tui";
import { oneLine, showInvisible } from "../../../base/text.ts";
import type { Choice } from "../../../channels/adapter.ts";
import { buttonIn, LETTERS, type offerOf, optionsIn } from "../cards.ts";
import { withStyle } from "../text.ts";
import { clipped, dim, type Hint, styled } from "./lines.ts";
import { TextBox } from "./text-box.ts";

const yellow = styled("yellow");

interface Asked extends Partial<ReturnType<typeof offerOf>> {
  title: string;
  notes?: string[];
  mayBeEmpty?: boolean;
  problemWith?(choice: Choice): string | undefined;
}

/**
 * Asks for one button, some options or a text. It has a text of its own and no default, so only a key that is pressed here,
 * and then Enter, decides anything.
 */
export class ChoicePrompt {
  readonly box: TextBox;
  readonly #rows: { key: string; label: string }[];
  readonly #ticked = new Set<number>();
  #cursor: number | undefined;
  /** Where an option is itself a number, numbering the rows would give "2" two meanings. */
  readonly #isNumbered: boolean;
  /** Why the last Enter did nothing. */
  #refusal: string | undefined;

  constructor(
    private readonly display: TUI,
    private readonly asked: Asked,
  ) {
    this.box = new TextBox(display, yellow);
    const { buttons = [], options } = this.asked;
    this.#isNumbered = !options?.labels.some((label) => /^\d+$/.test(label));
    this.#rows = buttons.length
      ? buttons.map(({ action, label }) => ({ key: LETTERS[action] ?? "", label }))
      : (options?.labels ?? []).map((label, index) => ({ key: this.#isNumbered ? String(index + 1) : "·", label }));
  }

  get hints(): Hint[] {
    const { buttons = [], options } = this.asked;
    const picking: Hint[] = this.#rows.length ? [["↑↓", "pick"]] : [];
    if (options?.multiple) picking.push(["Space", "tick"]);
    return [["Enter", buttons.length ? "confirm" : "answer"], ...picking];
  }

  /** Gives the choice, if this key makes one. */
  press(data: string): Choice | undefined {
    const { box } = this;
    this.#refusal = undefined;
    if (matchesKey(data, "enter") && !box.continuesLine) {
      const choice = this.#choice();
      this.#refusal = choice ? this.asked.problemWith?.(choice) : `That decides nothing. ${this.#instruction()}`;
      return this.#refusal ? undefined : choice;
    }
    const cursor = box.isEmpty ? this.#cursor : undefined;
    if (box.isEmpty && this.#rows.length && matchesKey(data, "down")) {
      this.#cursor = Math.min((cursor ?? -1) + 1, this.#rows.length - 1);
    } else if (box.isEmpty && matchesKey(data, "up")) {
      // ↑ and Enter is the habit for sending a message again, so ↑ never enters the list.
      this.#cursor = cursor ? cursor - 1 : undefined;
    } else if (cursor !== undefined && this.asked.options?.multiple && matchesKey(data, "space")) {
      if (!this.#ticked.delete(cursor)) this.#ticked.add(cursor);
    } else {
      this.#cursor = undefined;
      box.handleInput(data);
    }
    return undefined;
  }

  render(width: number): string[] {
    const { buttons = [], options } = this.asked;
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
    const title = clipped(`─ ${showInvisible(oneLine(this.asked.title, 200))} `, width);
    return [
      yellow(title) + yellow("─".repeat(Math.max(0, width - visibleWidth(title)))),
      ...(this.asked.notes ?? []).map((note) => clipped(dim(`  ${showInvisible(oneLine(note, 200))}`), width)),
      ...rows.slice(from, from + most),
      ...more,
      ...(this.#refusal ? [clipped(yellow(showInvisible(this.#refusal)), width)] : []),
      ...this.box.lines(width, this.#instruction()).slice(1),
    ];
  }

  #instruction(): string {
    const { buttons = [], options, open } = this.asked;
    if (buttons.length) return `Type a letter, then Enter.${open ? " After n you may add a reason." : ""}`;
    if (!options) return "Type your answer, then Enter.";
    const key = this.#isNumbered ? "a number" : "an option";
    return `Type ${key}${options.multiple ? " or several" : ""}${open ? " or your own answer" : ""}, then Enter.`;
  }

  /** What Enter would send. */
  #choice(): Choice | undefined {
    const { buttons = [], options, open } = this.asked;
    const text = this.box.getExpandedText().trim();
    if (buttons.length) return buttonIn(text || (this.#rows[this.#cursor ?? -1]?.key ?? ""), buttons);
    const ticked = [...this.#ticked].sort((a, b) => a - b);
    if (!text) {
      const choices = ticked.length || this.#cursor === undefined ? ticked : [this.#cursor];
      return choices.length || this.asked.mayBeEmpty ? { action: "answer", choices } : undefined;
    }
    const named = options && optionsIn(text, options, this.#isNumbered);
    if (named) return { action: "answer", choices: [...new Set([...ticked, ...named])] };
    return open ? { action: "answer", choices: ticked, text } : undefined;
  }
}
