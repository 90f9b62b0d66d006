import { countLineFeeds } from "./text.ts";

const CONTEXT_LINES = 3;
/** Bounds on the search for a short diff. Past them, all the changed lines are shown as removed and added. */
const SEARCH = { chars: 200_000, maxEditLength: 400, timeout: 50 };

const lineCount = (text: string): number => countLineFeeds(text) + Number(text !== "" && !text.endsWith("\n"));

function marked(sign: string, text: string): string {
  if (!text) return "";
  const body = sign + text.replace(/\n$/, "").replaceAll("\n", `\n${sign}`);
  return text.endsWith("\n") ? `${body}\n` : `${body}\n\\ No newline at end of file\n`;
}

const range = (start: number, lines: number): string => `${lines ? start : start - 1},${lines}`;

/** Drops the lines that both texts begin and end with, except for some context. */
function changedStretch(before: string, after: string) {
  const shorter = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shorter && before.charCodeAt(start) === after.charCodeAt(start)) start++;
  while (
    end < shorter - start &&
    before.charCodeAt(before.length - 1 - end) === after.charCodeAt(after.length - 1 - end)
  ) {
    end++;
  }
  let [from, to] = [start + 1, before.length - end];
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    from = from < 2 ? 0 : before.lastIndexOf("\n", from - 2) + 1;
    to = before.indexOf("\n", to) + 1 || before.length;
  }
  return {
    skipped: countLineFeeds(before.slice(0, from)),
    removed: before.slice(from, to),
    added: after.slice(from, to + after.length - before.length),
  };
}

async function hunks(before: string, after: string): Promise<string> {
  if (before === after) return "(no change)\n";
  const { skipped, removed, added } = changedStretch(before, after);
  const header = (oldStart: number, oldLines: number, newStart: number, newLines: number) =>
    `@@ -${range(skipped + oldStart, oldLines)} +${range(skipped + newStart, newLines)} @@\n`;
  if (removed && added && removed.length + added.length <= SEARCH.chars) {
    const { structuredPatch } = await import("diff");
    const { maxEditLength, timeout } = SEARCH;
    const patch = structuredPatch("", "", removed, added, "", "", { context: CONTEXT_LINES, maxEditLength, timeout });
    const shown = patch?.hunks.map(
      (hunk) => `${header(hunk.oldStart, hunk.oldLines, hunk.newStart, hunk.newLines)}${hunk.lines.join("\n")}\n`,
    );
    if (shown) return shown.join("");
  }
  return header(1, lineCount(removed), 1, lineCount(added)) + marked("-", removed) + marked("+", added);
}

/** A unified diff in bounded time. `before` is undefined for a new file. */
export async function unifiedDiff(path: string, before: string | undefined, after: string): Promise<string> {
  const name = /[\p{Cc}"]/u.test(path) ? JSON.stringify(path) : path;
  const body = before === undefined && after === "" ? "(empty file)\n" : await hunks(before ?? "", after);
  return `--- ${before === undefined ? "/dev/null" : name}\n+++ ${name}\n${body.slice(0, -1)}`;
}
