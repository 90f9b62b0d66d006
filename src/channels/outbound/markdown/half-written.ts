import { scan } from "./blocks.ts";

/** A last line that may yet become a fence, or the unfinished cell of a table's row. */
const UNSTABLE_END = /\n(?!$)[ \t>]{0,43}(?:`{0,40}|~{1,40})$|(?<=\|)[^|\n]*$(?<=\n\|.*)/;

/** Leaves out an ending that more text could make shorter, since it would flicker and could move a page break. */
export function withoutUnstableEnd(markdown: string): string {
  const half = UNSTABLE_END.exec(markdown.slice(-1000))?.[0] ?? "";
  return markdown.slice(0, markdown.length - half.length);
}

/** Finishes the code span, emphasis or link that a page breaks off in. */
export function closeMarkup(page: string): string {
  if (scan(page).at(-1)?.end === page.length) return page;
  const start = page.lastIndexOf("\n") + 1;
  return page.slice(0, start) + closeLine(page.slice(start));
}

/** Underscores are left alone: `_id` and `__init__` are far more common here than emphasis written with them. */
function closeLine(line: string): string {
  const open: string[] = [];
  const closed = (text: string) => (open.length === 0 ? text : text.trimEnd() + open.reverse().join(""));
  let label: number | undefined;
  const tokens = /\\.|`+|\*+|~+|\[|\]\(?/g;
  for (let match = tokens.exec(line); match; match = tokens.exec(line)) {
    const [token] = match;
    const before = line[match.index - 1] ?? " ";
    const after = line[tokens.lastIndex];
    if (token[0] === "`") {
      if (token.length > 2) return line;
      const end = line.indexOf(token, tokens.lastIndex);
      if (after === undefined) return closed(line.slice(0, match.index));
      if (end < 0) return closed(line.replace(/`$/, "") + token);
      tokens.lastIndex = end + token.length;
    } else if (token === "[") {
      label = /\w/.test(before) ? undefined : match.index;
    } else if (token[0] === "]") {
      if (token === "](" && label !== undefined) {
        const end = line.indexOf(")", tokens.lastIndex);
        // Half an address would lead somewhere else, so only the label shows.
        if (end < 0) return closed(line.slice(0, label) + line.slice(label + 1, match.index));
        tokens.lastIndex = end + 1;
      }
      label = undefined;
    } else if (/^(?:\*{1,3}|~~?)$/.test(token)) {
      const marks = token[0] === "*" ? [...token] : [token];
      if (/\S/.test(before) && open.at(-1)?.[0] === token[0] && !(/[("']/.test(before) && /\w/.test(after ?? ""))) {
        if (token === "~" && after === undefined) return closed(line.slice(0, -1));
        for (const mark of marks) if (open.at(-1) === mark) open.pop();
      } else if (token !== "~" && /[\s("'[*~]/.test(before)) {
        if (after === undefined && (token !== "*" || open.length > 0)) return closed(line.slice(0, match.index));
        // One star opens only before a letter, and none before a path, which leaves globs and sums alone.
        if ((token === "*" ? /\p{L}/u : /[^\s/.]/).test(after ?? " ")) open.push(...marks);
      }
    }
  }
  return closed(line);
}
