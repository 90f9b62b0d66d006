import { dirname, extname, join, parse, posix, relative, sep } from "node:path";
import { codeOf } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { head, oneLine } from "../base/text.ts";
import { megabytes } from "../base/units.ts";
import { readCaution, SECRETS_FOLDER } from "./cautions.ts";
import { type Disk, isValidPath, type Worktree } from "./disk.ts";
import { IGNORE_FILE } from "./files.ts";
import type { Content, PathInfo, Query, RunOptions, SavedFile, SaveOptions, Workspace } from "./workspace.ts";

const MOST_FILES = 50_000;
const SKIPPED_FOLDERS = [".git", "node_modules"];
const SAVED_IGNORE_FILE = /^(attachments|tool-output)\/[0-9a-f]+\/(\.secrets\/)?\.gitignore$/;

export interface WorkspaceOptions {
  /** Absolute paths that are out of reach even inside the root. */
  hidden: string[];
  unpackedBytes: number;
  savedBytes?: number;
  /** Makes a thread's own folder. It is called before every use, and must be cheap after the first. */
  prepare?(): Promise<Worktree | undefined>;
}

/** Where a path leads. All paths here are absolute and without links. */
export interface Followed {
  root: string;
  absolute: string;
  isHidden(absolute: string): boolean;
}

export interface NewFile {
  write(bytes: Uint8Array): Promise<void>;
  close(): Promise<void>;
}

/** A name that needs no quoting and cannot pass for a flag, a dotfile or a path. */
function safeName(name: string): string {
  const plain = (name.split(/[\\/]/).at(-1) ?? "")
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_")
    .replace(/^[.-]+|\.+$/g, "");
  const extension = head(extname(plain), 12);
  return (head(plain.slice(0, plain.length - extname(plain).length), 64) || "file") + extension;
}

/**
 * Every rule on which paths a tool may reach, for any machine. A subclass supplies only the plain operations on its
 * disk, which are given absolute paths that have been checked.
 */
export abstract class ConfinedWorkspace implements Workspace {
  readonly limits: Workspace["limits"];
  readonly place?: string;
  readonly isolated: boolean;
  readonly #prepare: WorkspaceOptions["prepare"];

  constructor(
    readonly root: string,
    { unpackedBytes, savedBytes = Number.POSITIVE_INFINITY, prepare }: WorkspaceOptions,
  ) {
    this.limits = { unpackedBytes, savedBytes };
    this.isolated = Boolean(prepare);
    this.#prepare = prepare;
  }

  abstract identity(): Promise<string>;
  abstract search(query: Query, files: string[], signal: AbortSignal): ReturnType<Workspace["search"]>;
  abstract run(command: string, options: RunOptions): ReturnType<Workspace["run"]>;
  abstract disk(): Promise<Disk>;

  /** Makes the root if it is missing, and follows `path` from there. */
  protected abstract follow(path: string): Promise<Followed>;
  protected abstract stat(absolute: string): Promise<Omit<PathInfo, "path">>;
  /** `name` stands for the file in errors. */
  protected abstract chunks(absolute: string, name: string, from: number, signal?: AbortSignal): AsyncIterable<Buffer>;
  protected abstract countLines(
    absolute: string,
    from: number,
    most: number,
    signal: AbortSignal,
  ): ReturnType<Workspace["skipLines"]>;
  protected abstract replace(absolute: string, bytes: Uint8Array): Promise<void>;
  /** Makes the file with its folders. Undefined if the name is taken, even by a link. */
  protected abstract create(absolute: string): Promise<NewFile | undefined>;
  protected abstract delete(absolute: string): Promise<void>;
  /** Every regular file at or below a path, with absolute paths. */
  protected abstract walk(absolute: string): Promise<SavedFile[]>;
  /** The regular files below a folder that match a glob in git's ignore syntax, with paths from that folder. */
  protected abstract find(
    absolute: string,
    glob: string | undefined,
    skippedFolders: string[],
    signal: AbortSignal,
  ): AsyncIterable<string[]>;

  async resolve(asked: string): Promise<PathInfo> {
    const { absolute, path } = await this.confine(asked);
    return { path, ...(await this.stat(absolute)) };
  }

  async *read(path: string, signal?: AbortSignal, from = 0) {
    yield* this.chunks((await this.confine(path)).absolute, path, from, signal);
  }

  async skipLines(path: string, from: number, most: number, signal: AbortSignal) {
    return this.countLines((await this.confine(path)).absolute, from, most, signal);
  }

  async write(path: string, bytes: Uint8Array) {
    await this.replace((await this.#withoutLinks(path)).absolute, bytes).catch((error) => {
      throw codeOf(error) ? new Error(`${path} was not written (${codeOf(error)}).`, { cause: error }) : error;
    });
  }

  async save(folder: string, name: string, content: Content, { mediaType, maxBytes }: SaveOptions) {
    // The safe name may no longer look secret, so the folder has to.
    const isSecret = readCaution(name.replaceAll("\\", "/")) && !readCaution(folder);
    const { absolute, path } = await this.#withoutLinks(isSecret ? `${folder}/${SECRETS_FOLDER}` : folder);
    const ignoreFile = await this.create(join(absolute, IGNORE_FILE.name));
    await ignoreFile?.write(IGNORE_FILE.content).finally(() => ignoreFile.close());
    const { file, unique } = await this.#createUnique(absolute, safeName(name));
    let bytes = 0;
    try {
      for await (const chunk of content instanceof Uint8Array ? [content] : content) {
        bytes += chunk.length;
        if (bytes > maxBytes) throw new Error(`${oneLine(name, 100)} is over the limit of ${megabytes(maxBytes)}.`);
        await file.write(chunk);
      }
      await file.close();
    } catch (error) {
      await file.close().catch(() => {});
      await this.delete(join(absolute, unique));
      throw error;
    }
    return { path: `${path}/${unique}`, name: unique, mediaType, bytes };
  }

  async remove(paths: string | string[]) {
    for (const path of [paths].flat()) {
      const { base } = parse(path);
      if (["", ".", ".."].includes(base)) throw new Error(`"${path}" is not a folder inside the workspace.`);
      const { absolute, isHidden } = await this.#withoutLinks(dirname(path));
      if (!isHidden(join(absolute, base))) await this.delete(join(absolute, base));
    }
  }

  async listSaved(folder: string) {
    const { root, absolute } = await this.#withoutLinks(folder);
    return (await this.walk(absolute))
      .map((file) => ({ ...file, path: relative(root, file.path).replaceAll(sep, "/") }))
      .filter(({ path }) => posix.basename(path) !== IGNORE_FILE.name)
      .sort((one, other) => one.modifiedAt - other.modifiedAt);
  }

  async list(folder: string, glob: string | undefined, signal: AbortSignal) {
    const { absolute, path, isHidden } = await this.confine(folder);
    const skipped = SKIPPED_FOLDERS.filter((name) => !glob?.split("/").includes(name));
    const files: string[] = [];
    for await (const names of this.find(absolute, glob?.replace(/^\.\//, "/").replace(/\/$/, "/**"), skipped, signal)) {
      for (const name of names) if (!isHidden(join(absolute, name))) files.push(posix.join(path, name));
      if (files.length > MOST_FILES) throw new Error(`That covers more than ${MOST_FILES} files. Narrow it down.`);
    }
    return files.filter((file) => !SAVED_IGNORE_FILE.test(file)).sort();
  }

  protected async confine(path: string): Promise<Followed & { path: string; worktree?: Worktree }> {
    if (!isValidPath(path)) throw new Error("That is not a valid path.");
    const worktree = await this.#prepare?.();
    const { root, absolute, isHidden } = await this.follow(path);
    if (!isInside(absolute, root)) throw new Error(`${path} is outside the workspace.`);
    if (isHidden(absolute)) throw new Error(`${path} belongs to the bot itself and is out of reach.`);
    return { root, absolute, isHidden, worktree, path: relative(root, absolute).replaceAll(sep, "/") || "." };
  }

  /** A thread's folder may lie inside a repository that is not its own, and git must not find that one. */
  protected withGitCeiling(root: string, options: RunOptions): RunOptions {
    return this.isolated ? { ...options, env: { ...options.env, GIT_CEILING_DIRECTORIES: dirname(root) } } : options;
  }

  /** A link could steer a write to a file that nobody approved, even within the workspace. */
  async #withoutLinks(path: string) {
    const place = await this.confine(path);
    if (relative(join(place.root, path), place.absolute) === "") return place;
    throw new Error(`${path} in the workspace is behind a symbolic link. Remove the link.`);
  }

  async #createUnique(folder: string, name: string): Promise<{ file: NewFile; unique: string }> {
    for (let copy = 1; ; copy++) {
      // The number goes before the first dot, so that app.log.gz keeps both its endings.
      const unique = copy === 1 ? name : name.replace(/^[^.]*/, `$&-${copy}`);
      const file = await this.create(join(folder, unique));
      if (file) return { file, unique };
    }
  }
}
