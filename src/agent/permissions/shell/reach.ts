import type { Dirent } from "node:fs";
import { readdir, readFile, readlink, realpath, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isInside } from "../../../base/paths.ts";
import { fileCaution } from "../../../workspace/cautions.ts";
import type { Workspace } from "../../../workspace/local/local-workspace.ts";
import type { Argument, PathAccess } from "./options.ts";
import type { Word } from "./words.ts";

const MOST_ENTRIES = 50_000;
const MOST_PATHS = 3000;
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore", ".git/info/exclude"];

/** Ends a proof that a command only reads. */
export class Unproven extends Error {}

/** What one step was seen to touch, whether or not its proof held. */
interface Seen {
  /** The workspace files whose content it may show. */
  files: string[];
  caution?: string;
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

/** Lets other threads run now and then during a long loop. */
export async function* paced<T>(items: T[]): AsyncIterable<T> {
  for (const [index, item] of items.entries()) {
    if (index % 200 === 199) await new Promise(setImmediate);
    yield item;
  }
}

/** A way through /proc/self leads the shell elsewhere than it leads the bot. */
async function crossesProc(path: string): Promise<boolean> {
  const ahead = path.split("/");
  let here = "/";
  for (let part = ahead.shift(), left = 500; part !== undefined; part = ahead.shift()) {
    const next = join(here, part);
    if (isInside(next, "/proc") || --left < 0) return true;
    const target = await readlink(next).catch(() => undefined);
    here = target === undefined ? next : isAbsolute(target) ? "/" : here;
    ahead.unshift(...(target?.split("/") ?? []));
  }
  return false;
}

/** Follows one command's paths through the workspace, with a bound on the work. */
export class Reach {
  #entries = MOST_ENTRIES;
  #paths = MOST_PATHS;
  seen: Seen = { files: [] };

  private constructor(
    readonly workspace: Workspace,
    /** Without links. */
    readonly root: string,
    readonly isHidden: (absolute: string) => boolean,
  ) {}

  static async of(workspace: Workspace): Promise<Reach> {
    return new Reach(workspace, (await workspace.resolve(".")).absolute, await workspace.hiddenTest());
  }

  /** Where `path` leads from `folder`. Throws unless that is in the workspace. */
  async resolve(folder: string, path: string): Promise<string> {
    const written = resolve(this.root, folder, path);
    const stays = isInside(written, this.root) || isInside(written, this.workspace.root);
    if (!stays || --this.#paths < 0 || path.includes("\ufffd")) throw new Unproven();
    const whole = isAbsolute(path) ? path : `${resolve(this.root, folder)}/${path}`;
    const { absolute } = await this.workspace.resolve(whole);
    if (await crossesProc(whole)) throw new Unproven();
    return absolute;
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
      for (const parent of widened.includes("*") ? parents : []) {
        for await (const { name } of paced(await this.#list(await this.resolve(folder, parent || ".")))) {
          if ((segment.startsWith(".") || !name.startsWith(".")) && matches(name)) found.push(parent + name);
        }
      }
    }
    if (found.length === 0) return [{ value }];
    // Such a file would be read as an option.
    if (found.length > MOST_PATHS || found.some((path) => /^[-+@(!]/.test(path))) throw new Unproven();
    if (/[?[\\]/.test(value) || found.length > 1) found.push(value);
    return found.map((path) => ({ value: path, globbed: true }));
  }

  /** Notes what `access` shows. Throws if that may lie outside the workspace. */
  async check(folder: string, access: PathAccess): Promise<void> {
    const { path, shows } = access;
    if (path === "/dev/null") return;
    const absolute = await this.resolve(folder, path);
    if (shows === "name") return;
    if (shows === "names") return this.#showHiddenFolders(absolute);
    for (const file of new Set([resolve(this.root, folder, path), absolute])) this.show(file);
    if (shows === "contents") await this.#walk(absolute, access);
  }

  /** A caution does not end the search, since a deny rule may be about a later file. */
  show(absolute: string): void {
    const path = isInside(absolute, this.root)
      ? absolute.slice(this.root.length + 1)
      : relative(this.workspace.root, absolute);
    this.seen.files.push(path || ".");
    this.seen.caution ??= this.isHidden(absolute) ? `${path} belongs to the bot itself.` : fileCaution(this.root, path);
  }

  async #list(folder: string): Promise<Dirent[]> {
    const entries = await readdir(folder, { withFileTypes: true }).catch((error) => {
      if (error.code === "ENOENT" || error.code === "ENOTDIR") return [];
      throw error;
    });
    this.#entries -= entries.length;
    // A name that is not UTF-8 cannot be followed from here.
    if (this.#entries < 0 || entries.some(({ name }) => name.includes("\ufffd"))) throw new Unproven();
    return entries;
  }

  async #showHiddenFolders(top: string): Promise<void> {
    for (const path of this.workspace.hidden) {
      const real = await realpath(path).catch(() => "");
      if (isInside(real, top) && (await stat(real)).isDirectory()) this.show(real);
    }
  }

  /** Whether an ignore file in `folder` may bring back dotfiles, which ripgrep would otherwise skip. */
  async #unignores(folder: string): Promise<boolean> {
    for (const file of IGNORE_FILES.map((name) => join(folder, name))) {
      const stats = await stat(file).catch(() => undefined);
      if (stats && (!stats.isFile() || stats.size > 100_000 || (await readFile(file, "utf8")).includes("!")))
        return true;
    }
    return false;
  }

  async #walk(top: string, { followsLinks, skipsDotfiles, onlyFiles, exceptFolders = [] }: PathAccess): Promise<void> {
    const [only, except] = [onlyFiles?.map(nameTest), exceptFolders.map(nameTest)];
    let skipsHere = skipsDotfiles;
    for (let up = top; skipsHere && up !== dirname(up); up = dirname(up))
      skipsHere = !(await this.#unignores(dirname(up)));
    const folders = new Map([[top, skipsHere]]);
    for (const [folder, inherited] of folders) {
      const entries = await this.#list(folder);
      const skips =
        inherited && entries.some(({ name }) => /^\.(git|.*ignore)$/.test(name))
          ? !(await this.#unignores(folder))
          : inherited;
      for await (const entry of paced(entries)) {
        const path = `${folder}/${entry.name}`;
        if (skips && entry.name.startsWith(".")) continue;
        if (entry.isDirectory()) {
          if (!except.some((matches) => matches(entry.name))) folders.set(path, skips);
        } else if (!entry.isSymbolicLink()) {
          if (!only || only.some((matches) => matches(entry.name))) this.show(path);
        } else if (followsLinks) {
          const target = await this.resolve(".", path);
          this.show(target);
          folders.set(target, false);
        }
      }
    }
  }
}
