import { type AutocompleteProvider, CURSOR_MARKER, Editor, matchesKey, type TUI } from "@earendil-works/pi-tui";
import { withStyle } from "../text.ts";
import { clipped, dim, styled } from "./lines.ts";

const MENU = {
  selectedPrefix: styled("cyan"),
  selectedText: styled("cyan"),
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};
const MARGIN = 2;
const ESCAPE = "\x1b";

/** The library's editor, with a prompt and a text that stands in it while it is empty. */
export class TextBox extends Editor {
  override focused = true;
  /** The text for which completions were last looked up. */
  #offeredFor = "";

  constructor(display: TUI, border = dim) {
    super(display, { borderColor: border, selectList: MENU }, { paddingX: MARGIN });
  }

  get isEmpty(): boolean {
    return this.getText() === "";
  }

  /** After a backslash, Enter begins a new line. */
  get continuesLine(): boolean {
    const { line, col } = this.getCursor();
    return this.getLines()[line]?.[col - 1] === "\\";
  }

  completeWith(provider: AutocompleteProvider): void {
    this.setAutocompleteProvider({
      applyCompletion: (...args) => provider.applyCompletion(...args),
      getSuggestions: async (lines, ...rest) => {
        const text = lines.join("\n");
        const { items = [], prefix = "" } = (await provider.getSuggestions(lines, ...rest)) ?? {};
        this.#offeredFor = text;
        // A file's name may hold an escape code.
        const safe = items.filter(({ value, label, description = "" }) => !/\p{Cc}/u.test(value + label + description));
        // Enter sends the command that the menu marks, so a mere likeness is not enough.
        const fitting = /^\/\w*$/.test(text) ? safe.filter(({ value }) => `/${value}`.startsWith(text)) : safe;
        return fitting.length ? { items: fitting, prefix } : null;
      },
    });
  }

  override handleInput(data: string): void {
    // The menu lags behind fast typing, and Enter must not pick what it offered for an earlier text.
    if (matchesKey(data, "enter") && this.isShowingAutocomplete() && this.#offeredFor !== this.getText()) {
      super.handleInput(ESCAPE);
    }
    // The library drops only the controls below a space from a paste.
    super.handleInput(data.replace(/[\x80-\x9f]/g, ""));
  }

  /** The top border, the text, the bottom border and any menu. */
  lines(width: number, placeholder: string): string[] {
    const [top = "", first = "", ...rest] = this.render(width);
    const text = this.isEmpty ? CURSOR_MARKER + clipped(dim(placeholder), width - MARGIN) : first.slice(MARGIN);
    return [top, width > 2 * MARGIN ? `${withStyle("›", "cyan", "bold")} ${text}` : first, ...rest];
  }
}
