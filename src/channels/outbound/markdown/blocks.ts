/** Offsets into the scanned text. `body` is where the lines after the opening fence, or the table's header, begin. */
interface Span {
  start: number;
  body: number;
  /** The end of the last line, before its line break. */
  end: number;
}

interface Fence extends Span {
  kind: "fence";
  /** The indentation and quote marks that put a line inside the block. */
  margin: string;
  marker: string;
  language: string;
  /** Where the closing line begins, if there is one. */
  closer?: number;
  /** The text ended inside the block. */
  open: boolean;
}

interface Table extends Span {
  kind: "table";
}

export type Block = Fence | Table;

// Every repeat is bounded or cannot backtrack, so that a scan takes linear time whatever the text.
const OPENER = /^([ \t>]{0,40}(?:(?:[-*+]|\d{1,9}[.)]) {1,4})?)(`{3,40}(?=[^`]*$)|~{3,40}(?!~))[ \t]*(\S*)/;
const CLOSER = /^([ \t>]{0,43})(`{3,}|~{3,})\s*$/;
const LONGEST_LANGUAGE = 32;

export function lineEnd(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/** The fenced code blocks and tables of `text`, in order. Everything between them is prose. */
export function scan(text: string): Block[] {
  const blocks: Block[] = [];
  for (let start = 0; start < text.length; ) {
    const end = lineEnd(text, start);
    const line = text.slice(start, end);
    const block = line.length < 2 ? undefined : (fenceAt(text, start, line) ?? tableAt(text, start, line));
    if (block) blocks.push(block);
    start = (block?.end ?? end) + 1;
  }
  return blocks;
}

const quoteDepth = (margin: string): number => (margin.includes(">") ? margin.split(">").length - 1 : 0);

function fenceAt(text: string, start: number, opener: string): Fence | undefined {
  const match = OPENER.exec(opener);
  if (!match) return undefined;
  const [, lead = "", marker = "", word = ""] = match;
  const margin = lead.replace(/[^\t>]/g, " ");
  const depth = quoteDepth(margin);
  const language = word.length > LONGEST_LANGUAGE ? "" : word;
  const body = start + opener.length + 1;
  // Every redraw scans each fence many times, and a literal is many times quicker than a spread.
  const fence = (end: number, closer?: number, open = false): Fence => ({
    kind: "fence",
    start,
    body,
    end,
    margin,
    marker,
    language,
    closer,
    open,
  });
  for (let at = body; at < text.length; ) {
    const end = lineEnd(text, at);
    const line = text.slice(at, end);
    if (depth > 0 && !line.trimStart().startsWith(">")) return fence(at - 1);
    const closer = CLOSER.exec(line);
    if (closer?.[2]?.startsWith(marker)) {
      const indent = closer[1] ?? "";
      if (indent.length <= margin.length + 3 && quoteDepth(indent) === depth) return fence(end, at);
    }
    at = end + 1;
  }
  return fence(text.length, undefined, true);
}

function tableAt(text: string, start: number, header: string): Table | undefined {
  if (!header.includes("|")) return undefined;
  const ruleStart = start + header.length + 1;
  let end = lineEnd(text, ruleStart);
  const rule = text.slice(ruleStart, end);
  if (!rule.includes("-") || !rule.includes("|") || /[^-|:\s]/.test(rule)) return undefined;
  const columns = cellsOf(rule);
  if (!columns.every((cell) => /^:?-+:?$/.test(cell)) || columns.length !== cellsOf(header).length) return undefined;
  const body = end + 1;
  while (end < text.length) {
    const row = text.slice(end + 1, lineEnd(text, end + 1));
    if (!row.includes("|") || OPENER.test(row)) break;
    end += row.length + 1;
  }
  return { kind: "table", start, body, end };
}

export function cellsOf(row: string): string[] {
  const cells: string[] = [];
  let start = 0;
  for (let pipe = row.indexOf("|"); pipe >= 0; pipe = row.indexOf("|", pipe + 1)) {
    if (row[pipe - 1] === "\\") continue;
    const cell = row.slice(start, pipe).trim();
    if (cell || start > 0) cells.push(cell);
    start = pipe + 1;
  }
  const last = row.slice(start).trim();
  if (last) cells.push(last);
  return cells;
}

/** What must follow `text` to close the block that it ends in. */
export function closingOf(text: string, last: Block | undefined): string {
  if (last?.kind !== "fence" || !last.open) return "";
  return `${text.endsWith("\n") ? "" : "\n"}${last.margin}${last.marker}`;
}

/** Closes a code block that was left open, so that it cannot swallow what is put after it. */
export const closeFences = (markdown: string): string => markdown + closingOf(markdown, scan(markdown).at(-1));
