import type { Limits } from "../../adapter.ts";
import { type Block, closingOf, lineEnd, scan } from "./blocks.ts";
import { bestBreak, blockAt } from "./breaks.ts";
import { SEPARATOR } from "./literal.ts";
import { tableAsCode } from "./table.ts";

export type PageLimits = Pick<Limits, "text" | "measure" | "tables">;

/** Where a page begins in the markdown, and the opening fence or table header that it repeats first. */
export interface Cursor {
  offset: number;
  carry: string;
}

/** A page depends on no more of the markdown than this, so it is final once the markdown reaches that far. */
export const reach = (limits: PageLimits): number => Math.ceil(limits.text * 1.5) + 8;

export const fits = (page: string, limits: PageLimits): boolean => limits.measure(page) <= limits.text;

/** The page at `cursor`, which is empty if there is only white space, and where the next one begins. */
export function cutPage(markdown: string, cursor: Cursor, limits: PageLimits): { page: string; next: Cursor } {
  const { offset, carry } = cursor;
  const text = carry + markdown.slice(offset, offset + reach(limits));
  const from = carry.length;
  const pageOf = (end: number, page: string) => (text.slice(from, end).trim() === "" ? "" : page);

  if (offset + reach(limits) > markdown.length) {
    const page = render(text, limits);
    if (fits(page, limits)) return { page: pageOf(text.length, page), next: { offset: markdown.length, carry: "" } };
  }

  const blocks = blocksOf(text, limits);
  for (let most = mostThatFits(text, from, limits); ; ) {
    const cut = bestBreak(text, blocks, from, most);
    const block = blockAt(blocks, cut);
    const shown = text.slice(0, cut);
    const page = render(block?.kind === "fence" ? shown : shown.trimEnd(), limits);
    if (fits(page, limits) || most <= from + 1) {
      const next = resume(text, cut, block, limits);
      return { page: pageOf(cut, page), next: { offset: offset + next.offset - from, carry: next.carry } };
    }
    // Less text can measure more, as when a cut leaves a line that reads as a fence.
    most = Math.max(from + 1, Math.min(cut - 1, from + Math.floor((most - from) * 0.9)));
  }
}

/** A table whose header would crowd out its rows is split as prose. */
const blocksOf = (text: string, limits: PageLimits): Block[] =>
  scan(text).filter((block) => block.kind === "fence" || block.body - block.start <= limits.text * 0.6);

/** Bisects to within a sixteenth. The probes do not depend on the length of the text, so more text moves no cut. */
function mostThatFits(text: string, from: number, limits: PageLimits): number {
  let low = from + 1;
  let high = limits.text + 1;
  while (high - low > Math.max(1, (low - from) / 16)) {
    const middle = (low + high) >> 1;
    if (middle < text.length && fits(render(text.slice(0, middle), limits), limits)) low = middle;
    else high = middle;
  }
  return low;
}

/** `text` as a message of its own. */
function render(text: string, limits: PageLimits): string {
  const blocks = blocksOf(text, limits);
  const closed = text + closingOf(text, blocks.at(-1));
  let page = "";
  let done = 0;
  for (const block of blocks) {
    if (block.kind === "table" && !limits.tables) {
      page += closed.slice(done, block.start) + tableAsCode(closed.slice(block.start, block.end));
      done = block.end;
    } else if (block.kind === "fence" && block.start === 0 && /^(?: {4}| *\t)[ \t]*[`~]/.test(text)) {
      // Away from its list, a fence that is indented this far would be read as code itself.
      done = block.open ? closed.length : block.end;
      page = closed.slice(0, done).replace(new RegExp(`^[ \\t]{1,${block.margin.length}}`, "gm"), "");
    }
  }
  return page + closed.slice(done);
}

/** Where in `text` the page after a cut begins, and what it needs in front to read as it did before. */
function resume(text: string, cut: number, block: Block | undefined, limits: PageLimits): Cursor {
  const lineStart = text.lastIndexOf("\n", cut - 1) + 1;
  const rest = text.slice(cut, lineEnd(text, cut));
  // The rest of a line may not pass for a fence.
  const guard = lineStart < cut && /^[-*+>\d.)\s]{0,54}(?:```|~~~)/.test(rest) ? SEPARATOR : "";
  const carrying = (carry: string) => ({ offset: cut, carry: limits.measure(carry) <= limits.text * 0.7 ? carry : "" });

  if (block?.kind === "fence") {
    if (block.closer === undefined || text.slice(cut, block.closer).trim() !== "") {
      const opener = `${block.margin}${block.marker}${block.language}\n`;
      return carrying(lineStart < cut ? opener + block.margin + guard : opener);
    }
    return afterBlankLines(text, block.end);
  }
  if (rest.trim() === "") return afterBlankLines(text, cut);
  if (block && cut >= block.body) {
    // The rest of a row stays in its column.
    const row = text.slice(lineStart, cut).trimStart();
    const column = row.replace(/^\|/, "").split(/(?<!\\)\|/).length - 1;
    const lead = lineStart < cut ? `|${" |".repeat(column)}` : "";
    return carrying(text.slice(block.start, block.body) + lead);
  }
  return { offset: cut, carry: guard };
}

function afterBlankLines(text: string, from: number): Cursor {
  const blank = text.slice(from, text.length - text.slice(from).trimStart().length);
  return { offset: from + blank.lastIndexOf("\n") + 1, carry: "" };
}
