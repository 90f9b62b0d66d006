import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isInside } from "../../../base/paths.ts";
import { fileCaution } from "../../../workspace/cautions.ts";
import type { Disk, DiskEntry, Located } from "../../../workspace/disk.ts";
import type { Workspace } from "../../../workspace/workspace.ts";
import type { Act } from "../effect.ts";
import type { Argument, PathAccess } from "./options.ts";
import type { Word } from "./words.ts";

const MOST_ENTRIES = 50_000;
const MOST_PATHS = 3000;
const IGNORE_FILE_BYTES = 100_000;
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore", ".git/info/exclude"];

/** Ends a proof that a command only reads. */
export class Unproven extends Error {}

function targetOf(located: Located | undefined): string {
  if (!located?.target) throw new Unproven();
  return located.target;
}

/** What one step was seen to touch, whether or not its proof held. */
interface Seen extends Pick<Act, "preset" | "objection" | "aliases"> {
  /** The workspace files whose content it may show. */
  files: string[];
  caution?: string;
  /** The proof rests on a file not being there. */
  needsAbsence?: boolean;
}

/** Tests names against a pattern whose only wildcard is `*`. The model writes these, so the time must be linear. */
function nameTest(pattern: string): (name: string) => boolean {
  const [start = "", ...middle] = pattern.split(/\*+/);
  const end = middle.pop();
  return (name) => {
    if (end === undefined) return name === start;
    let at = start.length;
    for (const piece of middle) {
      const found = name.indexOf(piece, at);
      if (found < 0) return false;
      at = found + piece.length;
    }
    return name.startsWith(start) && name.endsWith(end) && at + end.length <= name.length;
  };
}

/** Yields to the event loop now and then during a long loop. */
export async function* paced<T>(items: T[]): AsyncIterable<T> {
  for (const [index, item] of items.entries()) {
    if (index % 200 === 199) await new Promise(setImmediate);
    yield item;
  }
}

/** `folder` and every folder above it. */
export function upFrom(folder: string): string[] {
  const folders = [folder];
  for (const each of folders) if (dirname(each) !== each) folders.push(dirname(each));
  return folders;
}

/** Follows one command's paths on the disk where it would run, with a bound on the work. */
export class PathTracer {
  #entries = MOST_ENTRIES;
  #paths = MOST_PATHS;
  #hidden: Promise<Located[]> | undefined;
  seen: Seen = { files: [] };
  readonly root: string;

  constructor(
    readonly workspace: Workspace,
    readonly disk: Disk,
  ) {
    this.root = disk.root;
  }

  /** Where each path leads from `folder`. Undefined for one that is not surely within the tools' reach. */
  async resolveAll(folder: string, paths: string[]): Promise<(Located | undefined)[]> {
    const from = resolve(this.root, folder);
    const asked = paths.map((path) => {
      const written = resolve(from, path);
      const stays = isInside(written, this.root) || isInside(written, this.workspace.root);
      if (!stays || --this.#paths < 0 || path.includes("\ufffd")) return undefined;
      return isAbsolute(path) ? path : `${from}/${path}`;
    });
    const located = await this.disk.locate(asked.filter((path) => path !== undefined));
    return asked.map((path) => {
      const found = path === undefined ? undefined : located.shift();
      return this.isReachable(found) && !found?.unstable ? found : undefined;
    });
  }

  isReachable({ target }: Located = {}): boolean {
    return target !== undefined && isInside(target, this.root) && !this.disk.isHidden(target);
  }

  /** Where `path` leads from `folder`. Throws unless that is in the workspace. */
  async resolve(folder: string, path: string): Promise<string> {
    return targetOf((await this.resolveAll(folder, [path]))[0]);
  }

  /** What the program gets for `word`. For a glob that is a superset: all that it might match, or else itself. */
  async expand(folder: string, { value, kind }: Word): Promise<Argument[]> {
    if (kind === "fixed") return [{ value }];
    if (kind !== "glob" || value.length > 500) throw new Unproven();
    let found = [""];
    for (const [at, segment] of value.split("/").entries()) {
      const parents = found.map((parent) => (at === 0 ? "" : `${parent}/`));
      const widened = segment.replace(/\[.*\]|[*?\\]+/gs, "*");
      const matches = nameTest(widened);
      // Before bash 5.2, .* also matches the parent folder.
      if (/^\.\*/.test(widened) && matches("..")) throw new Unproven();
      found = widened.includes("*") ? [] : parents.map((parent) => parent + segment);
      if (!widened.includes("*")) continue;
      const folders = await this.resolveAll(
        folder,
        parents.map((parent) => parent || "."),
      );
      for await (const [index, entries] of this.#list(folders.map(targetOf))) {
        for await (const { name } of paced(entries)) {
          if ((segment.startsWith(".") || !name.startsWith(".")) && matches(name)) found.push(parents[index] + name);
        }
      }
    }
    if (found.length === 0) return [{ value }];
    // Such a file would be read as an option.
    if (found.length > MOST_PATHS || found.some((path) => /^[-+@(!]/.test(path))) throw new Unproven();
    if (/[?[\\]/.test(value) || found.length > 1) found.push(value);
    return found.map((path) => ({ value: path, globbed: true }));
  }

  /**
   * Notes what the accesses show, and throws if any may lie outside the workspace. It goes on after a failure, so that
   * one bad path cannot hide a later one from the rules.
   */
  async check(folder: string, all: PathAccess[]): Promise<void> {
    const accesses = all.filter(({ path }) => path !== "/dev/null");
    const located = await this.resolveAll(
      folder,
      accesses.map(({ path }) => path),
    );
    let failures = 0;
    for await (const [index, access] of paced([...accesses.entries()])) {
      await this.#note(folder, access, located[index]).catch(() => failures++);
    }
    if (failures > 0) throw new Unproven();
  }

  /** Notes that a file's content may be shown. A caution does not end the proof: a deny rule may be about a later file. */
  async show(absolute: string): Promise<void> {
    const path = isInside(absolute, this.root)
      ? absolute.slice(this.root.length + 1)
      : relative(this.workspace.root, absolute);
    this.seen.files.push(path || ".");
    this.seen.caution ??= this.disk.isHidden(absolute)
      ? `${path} belongs to the bot itself.`
      : await fileCaution(this.workspace, path);
  }

  /** Where the bot's own files are. */
  hidden(): Promise<Located[]> {
    this.#hidden ??= this.disk.locate(this.disk.hidden);
    return this.#hidden;
  }

  async #note(folder: string, access: PathAccess, located: Located | undefined): Promise<void> {
    const [{ path, shows }, absolute] = [access, targetOf(located)];
    for (const { target = "", targetKind } of shows === "names" ? await this.hidden() : []) {
      if (targetKind === "folder" && isInside(target, absolute)) await this.show(target);
    }
    if (shows === "name" || shows === "names") return;
    for (const file of new Set([resolve(this.root, folder, path), absolute])) await this.show(file);
    if (shows === "contents" && located?.targetKind === "folder") await this.#walk(absolute, access);
  }

  /** Each folder's index and entries. Throws at the first folder that cannot be listed in full. */
  async *#list(folders: string[]): AsyncIterable<[number, DiskEntry[]]> {
    let left = this.#entries;
    const listings = await this.disk.entries(folders, left);
    for (const entries of listings) this.#entries -= entries?.length ?? 0;
    for (const [index, entries] of listings.entries()) {
      left -= entries?.length ?? 0;
      // A name that is not UTF-8 cannot be followed from here.
      if (!entries || left < 0 || entries.some(({ name }) => name.includes("\ufffd"))) throw new Unproven();
      yield [index, entries];
    }
  }

  /** Whether an ignore file in one of `folders` may bring back dotfiles, which ripgrep would otherwise skip. */
  async #unignores(folders: string[]): Promise<boolean> {
    const paths = folders.flatMap((folder) => IGNORE_FILES.map((name) => join(folder, name)));
    const files = await this.disk.locate(paths, IGNORE_FILE_BYTES);
    return files.some(({ targetKind, text }) => targetKind && (text?.includes("!") ?? true));
  }

  async #walk(top: string, { followsLinks, skipsDotfiles, onlyFiles, exceptFolders = [] }: PathAccess): Promise<void> {
    const [only, except] = [onlyFiles?.map(nameTest), exceptFolders.map(nameTest)];
    /** Every folder found so far, and whether dotfiles are skipped in it. Each round lists all the new ones. */
    const folders = new Map([[top, skipsDotfiles && !(await this.#unignores(upFrom(top).slice(1)))]]);
    for (let listed = 0; listed < folders.size; ) {
      const round = [...folders.keys()].slice(listed);
      listed = folders.size;
      for await (const [index, entries] of this.#list(round)) {
        const folder = round[index] ?? "";
        const hasIgnoreFile = entries.some(({ name }) => /^\.(git|.*ignore)$/.test(name));
        const skips = folders.get(folder) && !(hasIgnoreFile && (await this.#unignores([folder])));
        for await (const { name, kind } of paced(entries)) {
          const path = `${folder}/${name}`;
          if (skips && name.startsWith(".")) continue;
          if (kind === "folder") {
            if (!except.some((matches) => matches(name))) folders.set(path, skips);
          } else if (kind !== "link") {
            if (!only || only.some((matches) => matches(name))) await this.show(path);
          } else if (followsLinks) {
            const target = await this.resolve(".", path);
            await this.show(target);
            folders.set(target, false);
          }
        }
      }
    }
  }
}
