import { foldPath, isInside } from "../base/paths.ts";

/**
 * The disk of the machine where a workspace's commands run, as a command would see it. A command can name any path, so
 * these are absolute on that machine and are not confined. What they give is for judging, never for showing.
 */
export interface Disk {
  /** The workspace's root, without links. */
  readonly root: string;
  readonly home: string;
  /** Set if the root is a git worktree that the bot made. */
  readonly worktree?: Worktree;
  /** The bot's own files and folders, which no tool may reach. */
  readonly hidden: string[];
  /** Whether a path without links is, or is inside, one of `hidden`. */
  isHidden(path: string): boolean;
  /** What is at each path, if anything. A link at its end is not followed. */
  kinds(paths: string[]): Promise<(FileKind | undefined)[]>;
  /** Where each path leads. With `textBytes`, it also reads the regular files that are no larger. */
  locate(paths: string[], textBytes?: number): Promise<Located[]>;
  /** Each folder's entries, or none if it is no folder. Undefined if it is unreadable, or follows `most` entries. */
  entries(folders: string[], most: number): Promise<(DiskEntry[] | undefined)[]>;
  /** Runs git for a few seconds at most, and gives its standard output. Rejects if git fails. */
  git(folder: string, args: string[], env: Record<string, string>, input: string): Promise<string>;
}

/** Where git keeps a worktree's data. Both folders lie outside the workspace. */
export interface Worktree {
  /** The repository's .git folder. */
  common: string;
  /** The folder in it that holds this worktree's HEAD and index. */
  own: string;
}

export type FileKind = "file" | "folder" | "link" | "other";

export interface DiskEntry {
  name: string;
  kind: FileKind;
}

export interface Located {
  /** Where it leads through all links, even if nothing is there. Absent if it cannot be followed. */
  target?: string;
  targetKind?: FileKind;
  /** The way there may lead another process elsewhere, as one through /proc/self does. */
  unstable?: boolean;
  text?: string;
}

export const isValidPath = (path: string): boolean => !path.includes("\0") && path.length <= 4096;

/** Tests paths without links, in every spelling that a file system may accept. A folder around `root` hides nothing. */
export function hiddenTest(root: string, realHidden: string[]): (absolute: string) => boolean {
  const folders = realHidden.filter((path) => path === root || !isInside(root, path)).map(foldPath);
  return (absolute) => {
    const folded = foldPath(absolute);
    return folders.some((folder) => isInside(folded, folder));
  };
}
