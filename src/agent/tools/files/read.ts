import { z } from "zod";
import { plural } from "../../../base/text.ts";
import { optional } from "../optional.ts";
import { defineTool } from "../tool.ts";
import { Path, readEffect, readFingerprint, versionOf } from "./access.ts";
import { Cursors } from "./cursors.ts";
import { countLineFeeds, headAtWord, NotText } from "./text.ts";

/** Kept free on every page for the notices at its end. */
const NOTICE_CHARS = 160;
const DEFAULT_LINES = 2000;

/** The index just past the `count`th line feed, or -1 if there are fewer. */
function pastLines(text: string, count: number): number {
  let at = 0;
  for (let seen = 0; seen < count; seen++) {
    at = text.indexOf("\n", at) + 1;
    if (at === 0) return -1;
  }
  return at;
}

async function page(cursors: Cursors, line: number, column: number, limit: number, maxChars: number): Promise<string> {
  const cursor = await cursors.at(line, column);
  const taken = await cursor.peek(maxChars + 1);
  const whole = line === 1 && column === 1;
  const lines = cursor.line - Number(cursor.startsLine);
  if (!taken) return whole ? "[The file is empty.]" : `[Nothing there: the file has ${plural(lines, "line")}.]`;
  const fits = headAtWord(taken, maxChars);
  let end = pastLines(fits, limit);
  if (end < 0) end = fits === taken ? fits.length : fits.lastIndexOf("\n") + 1;
  if (end === 0)
    return `${cursor.redacted(fits.length)}\n[Line ${line} goes on. Continue with offset ${line}, column ${column + fits.length}.]`;
  if (whole && end === taken.length) return cursor.redacted(end);
  const shown = fits.slice(0, end).replace(/\n$/, "");
  const last = line + countLineFeeds(shown);
  const next = end === taken.length ? "End of file." : `Continue with offset ${last + 1}.`;
  return `${cursor.redacted(shown.length)}\n[Lines ${line}-${last}. ${next}]`;
}

/** The number of lines, and how many of the last ones fit on a page. */
async function measure(cursors: Cursors, maxChars: number): Promise<{ lines: number; fitting: number }> {
  const { feeds, ending } = await cursors.ending(maxChars + 1);
  const unfinished = Number(ending !== "" && !ending.endsWith("\n"));
  const cut = Number(ending.length > maxChars);
  return { lines: feeds + unfinished, fitting: Math.max(1, countLineFeeds(ending) + unfinished - cut) };
}

export const readFileTool = defineTool({
  name: "read_file",
  description: "Read a workspace file, a page at a time. Also reads .gz, PDF, docx, xlsx.",
  input: z.object({
    path: Path,
    offset: optional(z.number()).describe("First line, from 1; -50 reads the last 50"),
    limit: optional(z.number().min(1)).describe("Lines"),
    column: optional(z.number()).describe("Start within a long line"),
  }),
  effect: readEffect,
  fingerprint: readFingerprint,
  async run({ path, offset = 1, limit, column = 1 }, { workspace, redactor, signal, outputChars }) {
    // The version is taken first, so that a change during the read counts as unseen.
    const info = await workspace.resolve(path);
    const read = { path: info.path, version: await versionOf(workspace, info) };
    let note = "";
    const cursors = await Cursors.of(
      info,
      { workspace, redactor, signal },
      {
        onGuess(encoding) {
          note = `\n[Not UTF-8. Read as ${encoding}; this encoding is a guess.]`;
        },
      },
    );
    const maxChars = Math.max(2, outputChars - NOTICE_CHARS);
    const whole = (value: number) => Math.max(1, Math.floor(value));
    try {
      let [first, count] = [offset, DEFAULT_LINES];
      if (offset < 0) {
        const { lines, fitting } = await measure(cursors, maxChars);
        const wanted = whole(-offset);
        count = limit !== undefined && limit < wanted ? wanted : Math.min(wanted, fitting);
        first = lines - count + 1;
      }
      const shown = await page(cursors, whole(first), whole(column), whole(limit ?? count), maxChars);
      return { output: shown + note, read };
    } catch (error) {
      if (error instanceof NotText) return { output: `${path} ${error.message}`, failed: true, read };
      throw error;
    } finally {
      await cursors.close();
    }
  },
});
