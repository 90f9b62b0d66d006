import { SEPARATOR } from "../../../base/markdown.ts";
import { type Block, lineEnd } from "./blocks.ts";
import { bestBreak, blockAt } from "./breaks.ts";
import { Excerpt, type PageLimits } from "./excerpt.ts";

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
  const excerpt = new Excerpt(text, limits);
  const from = carry.length;
  const pageOf = (end: number, page: string) => (text.slice(from, end).trim() === "" ? "" : page);

  if (offset + reach(limits) > markdown.length) {
    const page = excerpt.render(text.length);
    if (fits(page, limits)) return { page: pageOf(text.length, page), next: { offset: markdown.length, carry: "" } };
  }

  const { blocks } = excerpt;
  for (let most = mostThatFits(excerpt, from, limits); ; ) {
    const cut = bestBreak(text, blocks, from, most);
    const block = blockAt(blocks, cut);
    const page = excerpt.render(block?.kind === "fence" ? cut : text.slice(0, cut).trimEnd().length);
    if (fits(page, limits) || most <= from + 1) {
      const next = resume(text, cut, block, limits);
      return { page: pageOf(cut, page), next: { offset: offset + next.offset - from, carry: next.carry } };
    }
    // Less text can measure more, as when a cut leaves a line that reads as a fence.
    most = Math.max(from + 1, Math.min(cut - 1, from + Math.floor((most - from) * 0.9)));
  }
}

/** Bisects to within a sixteenth. The probes do not depend on the length of the text, so more text moves no cut. */
function mostThatFits(excerpt: Excerpt, from: number, limits: PageLimits): number {
  let low = from + 1;
  let high = limits.text + 1;
  // Most text measures about its length, and is settled by the first probe.
  let probe = Math.max(low, high - Math.ceil((high - low) / 18));
  while (high - low > Math.max(1, (low - from) / 16)) {
    if (probe < excerpt.text.length && fits(excerpt.render(probe), limits)) low = probe;
    else high = probe;
    probe = (low + high) >> 1;
  }
  return low;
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
