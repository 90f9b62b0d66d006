import { displayWidth } from "../../base/display-width.ts";
import { SEPARATOR } from "../../base/markdown.ts";
import { tableAsCode } from "../../channels/outbound/markdown/table.ts";
import { harmless, type Style, withStyle } from "./text.ts";

// Scripts that use no spaces must stream too.
const NEXT_WORD = /^([^\S\n]*)(\n|\S+(?=\s)|\S{40}(?=\S)[\udc00-\udfff]?)/;
const FENCE = /^\s*(`{3,}|~{3,})([^`]*)$/;
const MARKS = /(\\[\\`*~|[\]_]|`+|\*\*)/;
const TABLE_RULE = /^[\s|:]*-[\s|:-]*$/;

// Whether a mark will be closed is not known yet, so `_id` and `*.log` must not look like openings.
const ITALIC = /^(?:_(?=\p{Lu}\p{Ll})|\*(?=\p{L}))/u;

const newLine = () => ({ begun: false, column: 0, indent: 0, heading: false, bold: false, italic: "", code: "" });

const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };

export const stylesOfCode = (line: string, language: string): Style[] =>
  [(language === "diff" && DIFF_STYLES[line.charAt(0)]) || []].flat();

/** `line` must hold no control characters. */
export const codeLine = (line: string, language: string): string =>
  `${withStyle("│", "dim")} ${withStyle(line, ...stylesOfCode(line, language))}\n`;

/** Shows markdown as it arrives, a word at a time, wrapped and lightly styled. */
export class MarkdownPrinter {
  #rest = "";
  #table: string[] = [];
  #fence: { marks: string; language: string } | undefined;
  #line = newLine();

  constructor(
    private readonly write: (text: string) => void,
    private readonly width: number,
  ) {}

  push(markdown: string): void {
    this.#rest += harmless(markdown);
    while (this.#takeLine() ?? this.#takeWord());
  }

  end(): void {
    if (this.#rest || this.#line.begun) this.push("\n");
    this.#endTable();
  }

  /** Prints a whole line of code or of a table. Returns undefined for prose, and false if the line is incomplete. */
  #takeLine(): boolean | undefined {
    if (this.#line.begun || !(this.#fence || /^[^\S\n]*(```|~~~|\||$)/.test(this.#rest))) return undefined;
    const end = this.#rest.indexOf("\n");
    if (end < 0) return false;
    const line = this.#rest.slice(0, end);
    const [, marks, label = ""] = FENCE.exec(line) ?? [];
    if (this.#fence) {
      if (marks?.startsWith(this.#fence.marks) && !label.trim()) this.#fence = undefined;
      else this.write(codeLine(line.replaceAll(SEPARATOR, ""), this.#fence.language));
    } else if (marks) {
      this.#endTable();
      this.#fence = { marks, language: label.trim() };
    } else if (line.trimStart().startsWith("|")) {
      this.#table.push(line.trim());
    } else {
      return undefined;
    }
    this.#rest = this.#rest.slice(end + 1);
    return true;
  }

  #endTable(): void {
    const rows = this.#table.splice(0);
    const lines = TABLE_RULE.test(rows[1] ?? "") ? tableAsCode(rows.join("\n")).split("\n").slice(1, -1) : rows;
    for (const line of lines) this.write(`${line}\n`);
  }

  #takeWord(): boolean {
    const [taken, space = "", word = ""] = NEXT_WORD.exec(this.#rest) ?? [];
    if (!taken) return false;
    this.#rest = this.#rest.slice(taken.length);
    this.#endTable();
    const line = this.#line;
    if (word === "\n") {
      this.#line = newLine();
      this.write("\n");
    } else if (!line.begun && /^#{1,6}$/.test(word)) {
      line.heading = true;
    } else if (!line.begun && /^([-*+]|\d{1,3}[.)])$/.test(word)) {
      this.#place(space, word.length > 1 ? word : "•");
      line.indent = line.column + 1;
    } else {
      this.#place(line.heading && !line.column ? "" : space, word);
    }
    line.begun = true;
    return true;
  }

  #place(space: string, word: string): void {
    const line = this.#line;
    const { styled, length } = this.#italicize(word);
    const wraps = space && line.column > line.indent && line.column + space.length + length > this.width;
    line.column = (wraps ? line.indent : line.column + space.length) + length;
    this.write(`${wraps ? `\n${" ".repeat(line.indent)}` : space}${styled}`);
  }

  #italicize(word: string): { styled: string; length: number } {
    const line = this.#line;
    const opening = line.italic || line.code ? "" : (ITALIC.exec(word)?.[0] ?? "");
    line.italic ||= opening;
    if (!line.italic) return this.#style(word);
    const inner = word.slice(opening.length);
    const closed = inner.replace(new RegExp(`(?<![\\\\*])[${line.italic}](?=[.,;:!?)]*$)`), "");
    if (closed !== inner) line.italic = "";
    const { styled, length } = this.#style(closed);
    return { styled: withStyle(styled, "italic"), length };
  }

  #style(word: string): { styled: string; length: number } {
    const line = this.#line;
    const shown = { styled: "", length: 0 };
    for (const [index, piece] of word.split(MARKS).entries()) {
      const mark = index % 2 === 1;
      if (mark && piece.startsWith("`") && (!line.code || line.code === piece)) {
        line.code = line.code ? "" : piece;
      } else if (piece === "**" && !line.code && (line.bold || /^[("“]?\*\*[^\s*/]/.test(word))) {
        line.bold = !line.bold;
      } else if (line.code === "`" && piece === "\\`") {
        line.code = "";
        shown.styled += withStyle("\\", "cyan");
        shown.length++;
      } else {
        const text = (mark && !line.code ? piece.replace(/^\\/, "") : piece).replaceAll(SEPARATOR, "");
        shown.styled += line.code
          ? withStyle(text, "cyan")
          : line.bold || line.heading
            ? withStyle(text, "bold")
            : text;
        shown.length += displayWidth(text);
      }
    }
    return shown;
  }
}
