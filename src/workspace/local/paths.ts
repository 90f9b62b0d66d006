import { type Dirent, lstatSync, readlinkSync, type Stats } from "node:fs";
import { isAbsolute, join, parse, sep } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { FileKind } from "../disk.ts";

const MOST_LINKS = 40;

export const isMissing = (error: unknown): boolean => codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";

export function kindOf(entry: Stats | Dirent): FileKind {
  if (entry.isSymbolicLink()) return "link";
  return entry.isFile() ? "file" : entry.isDirectory() ? "folder" : "other";
}

function targetOf(link: string, asked: string): string | undefined {
  try {
    return lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(link) : undefined;
  } catch (error) {
    if (isMissing(error) || codeOf(error) === "EINVAL") return undefined;
    throw new Error(`${oneLine(asked, 200)} cannot be reached (${codeOf(error)}).`);
  }
}

/**
 * Where `path` leads through all links. Unlike `realpath`, it follows dangling links and accepts a path not yet made.
 * It is synchronous because a tool call takes some hundred such steps, and a trip to the thread pool costs more than one.
 */
export function follow(from: string, path: string, onStep?: (path: string) => void): string {
  const parts = (text: string) => text.slice(parse(text).root.length).split(sep === "/" ? "/" : /[\\/]/);
  const ahead = parts(path);
  let here = isAbsolute(path) ? parse(path).root : from;
  for (let links = 0, part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    const next = join(here, part);
    onStep?.(next);
    const target = targetOf(next, path);
    if (target === undefined) {
      here = next;
      continue;
    }
    if (++links > MOST_LINKS) throw new Error(`${path} is a loop of symbolic links.`);
    if (isAbsolute(target)) here = parse(target).root;
    ahead.unshift(...parts(target));
  }
  return here;
}

/** Where the bot's own files really are. */
export const followHidden = (root: string, hidden: string[]): string[] =>
  hidden.map((path) => {
    try {
      return follow(root, path);
    } catch {
      return path;
    }
  });
