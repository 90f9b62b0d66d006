import { readFile, stat } from "node:fs/promises";
import { decodeText } from "../../base/decode.ts";
import { codeOf } from "../../base/errors.ts";
import { megabytes } from "../../base/units.ts";

const MOST_BYTES = 2 ** 20;
const FRONT_MATTER = /^\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;

/** A Markdown file that the team wrote. */
export interface Document {
  frontMatter?: string;
  body: string;
}

const cache = new Map<string, { stamp: string; document: Document }>();

export function undefinedIfMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
  return undefined;
}

/** Undefined if there is no such file. An unchanged file costs one `stat`, and gives the same object. */
export async function readDocument(path: string): Promise<Document | undefined> {
  const stats = await stat(path).catch(undefinedIfMissing);
  if (!stats?.isFile()) {
    cache.delete(path);
    return undefined;
  }
  const stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  const cached = cache.get(path);
  if (cached?.stamp === stamp) return cached.document;
  if (stats.size > MOST_BYTES) throw new Error(`It is over the limit of ${megabytes(MOST_BYTES)}.`);
  const text = decodeText(await readFile(path));
  const match = FRONT_MATTER.exec(text);
  const document = { frontMatter: match?.[1], body: text.slice(match?.[0].length).trim() };
  cache.set(path, { stamp, document });
  return document;
}
