import {
  type Component,
  Markdown,
  type MarkdownTheme,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import { SEPARATOR } from "../../../base/markdown.ts";
import { showInvisible } from "../../../base/text.ts";
import { MarkdownPrinter, stylesOfCode } from "../markdown-printer.ts";
import { harmless, type Style, withStyle } from "../text.ts";

// The library passes escape codes on, so all text from outside goes through `harmless` or `showInvisible` first.

export const styled =
  (...styles: Style[]) =>
  (text: string) =>
    withStyle(text, ...styles);

export const dim = styled("dim");

const withoutTabs = (text: string) => text.replaceAll("\t", "    ");

const THEME: MarkdownTheme = {
  heading: styled("bold"),
  link: styled("cyan"),
  linkUrl: dim,
  code: styled("cyan"),
  codeBlock: styled(),
  codeBlockBorder: dim,
  quote: styled(),
  quoteBorder: dim,
  hr: dim,
  listBullet: styled("cyan"),
  bold: styled("bold"),
  italic: styled("italic"),
  strikethrough: styled("strikethrough"),
  underline: styled("underline"),
  highlightCode: (code, language = "") =>
    code.split("\n").map((line) => withStyle(line, ...stylesOfCode(line, language))),
};

export const component = (render: Component["render"]): Component => ({ render, invalidate() {} });

/** A styled line, cut to the width. */
export const clipped = (line: string, width: number): string => truncateToWidth(line, Math.max(1, width), "…");

/** Both styled parts at the ends of one line. Where they do not fit, `left` is cut. */
export function spread(left: string, right: string, width: number): string {
  const shown = clipped(left, width - visibleWidth(right) - 1);
  return clipped(
    `${shown}${" ".repeat(Math.max(1, width - visibleWidth(shown) - visibleWidth(right)))}${right}`,
    width,
  );
}

const wrapped = (line: string, width: number): string[] => wrapTextWithAnsi(withoutTabs(line), Math.max(2, width));

export const plainLines = (text: string, width: number, ...styles: Style[]): string[] =>
  wrapped(harmless(text), width).map(styled(...styles));

/** The library's time for a paragraph grows with the square of its marks of emphasis: 8,000 take several seconds. */
const MOST_MARKS = 500;
const isTooMarked = (markdown: string) =>
  markdown.split("\n\n").some((paragraph) => (paragraph.match(/\B[*~]|\b_/g)?.length ?? 0) > MOST_MARKS);

/** Renders a model's markdown. It remembers the last text, so one that grows costs only its end. */
export function answerRenderer(): (markdown: string, width: number) => readonly string[] {
  const renderer = new Markdown("", 0, 0, THEME, undefined, { renderLatex: false });
  return (markdown, width) => {
    if (isTooMarked(markdown)) return noticeLines(markdown, width);
    renderer.setText(harmless(markdown).replaceAll(SEPARATOR, "").trim());
    try {
      return renderer.render(width);
    } catch {
      // The library recurses into quotes and lists, and a model can nest them deeper than the stack.
      return noticeLines(markdown, width);
    }
  };
}

/** For cards and the bot's own words. The library would leave out a comment, and read an escaped `[` as a formula. */
export function noticeLines(markdown: string, width: number): string[] {
  let text = "";
  const printer = new MarkdownPrinter((piece) => {
    text += piece;
  }, width);
  printer.push(markdown.trim());
  printer.end();
  return wrapped(text.trimEnd(), width);
}

const graphemes = new Intl.Segmenter();

/** Unlike wrapping at words, this drops no space, which in a command has a meaning. */
function cutInto(line: string, width: number): string[] {
  if (!/[^ -~]/.test(line)) return line.match(new RegExp(`.{1,${width}}`, "g")) ?? [""];
  const rows = [""];
  let used = 0;
  // Segmenting takes time that grows with the square of a text's length.
  for (const [part] of line.matchAll(/.{1,1000}/gsu)) {
    for (const { segment } of graphemes.segment(part)) {
      const columns = visibleWidth(segment);
      if (used + columns > width) {
        rows.push("");
        used = 0;
      }
      rows[rows.length - 1] += segment;
      used += columns;
    }
  }
  return rows;
}

/** Code or output, with nothing left out. A row that continues a line has a dotted margin. */
export const codeLines = (code: string, language: string, width: number): string[] =>
  withoutTabs(showInvisible(code))
    .replace(/\n$/, "")
    .split("\n")
    .flatMap((line) =>
      cutInto(line, Math.max(2, width - 2)).map(
        (row, index) => `${dim(index ? "┆" : "│")} ${withStyle(row, ...stylesOfCode(line, language))}`,
      ),
    );

export type Hint = [key: string, does: string];

/** As many of the hints as fit on one line. */
export function hintLine(hints: Hint[], width: number): string {
  const all = hints.map(([key, does]) => `${withStyle(key, "cyan")} ${dim(does)}`);
  while (all.length > 1 && visibleWidth(all.join("  ")) > width) all.pop();
  return clipped(all.join("  "), width);
}
