import { z } from "zod";
import { plural } from "../../../base/text.ts";
import { optional } from "../optional.ts";
import { defineTool } from "../tool.ts";
import { Path, readEffect, readFingerprint, versionOf } from "./access.ts";
import { countLineFeeds, headAtWord, NotText, readText } from "./text.ts";

/** Kept free on every page for the notice at its end. */
const NOTICE_CHARS = 160;
const DEFAULT_LINES = 2000;

type Text = () => AsyncIterable<string>;

/** The index just past the `count`th line feed, or -1 if there are fewer. */
function pastLines(text: string, count: number): number {
  let at = 0;
  for (let seen = 0; seen < count; seen++) {
    at = text.indexOf("\n", at) + 1;
    if (at === 0) return -1;
  }
  return at;
}

/** A little more than `room` characters from a line and column on, holding no more than that in memory. */
async function excerpt(text: Text, line: number, column: number, room: number) {
  let [passed, columns, taken, unfinished] = [0, column - 1, "", false];
  for await (let piece of text()) {
    if (piece) unfinished = !piece.endsWith("\n");
    if (passed < line - 1) {
      const start = pastLines(piece, line - 1 - passed);
      passed = start < 0 ? passed + countLineFeeds(piece) : line - 1;
      piece = start < 0 ? "" : piece.slice(start);
    }
    if (columns > 0) {
      const end = piece.indexOf("\n");
      const skipped = Math.min(columns, end < 0 ? piece.length : end);
      columns = end < 0 ? columns - skipped : 0;
      piece = piece.slice(skipped);
    }
    taken += piece;
    if (taken.length > room) break;
  }
  return { taken, linesBefore: passed + Number(unfinished) };
}

async function page(text: Text, line: number, column: number, limit: number, room: number): Promise<string> {
  const { taken, linesBefore } = await excerpt(text, line, column, room);
  const whole = line === 1 && column === 1;
  if (!taken) return whole ? "[The file is empty.]" : `[Nothing there: the file has ${plural(linesBefore, "line")}.]`;
  const fits = headAtWord(taken, room);
  let end = pastLines(fits, limit);
  if (end < 0) end = fits === taken ? fits.length : fits.lastIndexOf("\n") + 1;
  if (end === 0)
    return `${fits}\n[Line ${line} goes on. Continue with offset ${line}, column ${column + fits.length}.]`;
  if (whole && end === taken.length) return taken;
  const shown = fits.slice(0, end).replace(/\n$/, "");
  const last = line + countLineFeeds(shown);
  const next = end === taken.length ? "End of file." : `Continue with offset ${last + 1}.`;
  return `${shown}\n[Lines ${line}-${last}. ${next}]`;
}

/** The number of lines, and how many of the last ones fit on a page. */
async function measure(text: Text, room: number): Promise<{ lines: number; fitting: number }> {
  let [feeds, ending] = [0, ""];
  for await (const piece of text()) {
    feeds += countLineFeeds(piece);
    ending = (ending + piece).slice(-room - 1);
  }
  const unfinished = Number(ending !== "" && !ending.endsWith("\n"));
  const cut = Number(ending.length > room);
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
  async run({ path, offset = 1, limit, column = 1 }, { workspace, signal, outputChars }) {
    // Taken first: a change during the read must count as unseen.
    const file = await workspace.open(path);
    const version = await versionOf(file).finally(() => file.close());
    const read = { path: (await workspace.resolve(path)).relative, version };
    const text = () => readText(workspace, path, signal);
    const room = Math.max(2, outputChars - NOTICE_CHARS);
    const whole = (value: number) => Math.max(1, Math.floor(value));
    try {
      if (offset >= 0) {
        return { output: await page(text, whole(offset), whole(column), whole(limit ?? DEFAULT_LINES), room), read };
      }
      const { lines, fitting } = await measure(text, room);
      const wanted = whole(-offset);
      const back = limit !== undefined && limit < wanted ? wanted : Math.min(wanted, fitting);
      return { output: await page(text, whole(lines - back + 1), whole(column), whole(limit ?? back), room), read };
    } catch (error) {
      if (error instanceof NotText) return { output: `${path} ${error.message}`, failed: true, read };
      throw error;
    }
  },
});
