import type { Dirent } from "node:fs";
import { readdir, readFile, readlink, realpath, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { Workspace } from "../../tools/workspace.ts";
import { matches, parseGlob } from "../glob.ts";
import { readCaution } from "../paths.ts";
import type { Access, Argument } from "./options.ts";
import type { Word } from "./words.ts";

const MOST_ENTRIES = 50_000;
const MOST_PATHS = 3000;
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore", ".git/info/exclude"];

/** Ends a proof that a command only reads. With a `caution`, no allow rule can make up for it. */
export class Unproven extends Error {
  constructor(readonly caution?: string) {
    super(caution);
  }
}

export const isWithin = (path: string, folder: string): boolean => path === folder || path.startsWith(`${folder}/`);
const anyMatches = (patterns: string[], name: string) => patterns.some((pattern) => matches(parseGlob(pattern), name));

/** A way through /proc/self leads the shell elsewhere than it leads the bot. */
async function crossesProc(path: string): Promise<boolean> {
  const ahead = path.split("/");
  let here = "/";
  for (let part = ahead.shift(), left = 500; part !== undefined; part = ahead.shift()) {
    const next = join(here, part);
    if (isWithin(next, "/proc") || --left < 0) return true;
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
    const stays = isWithin(written, this.root) || isWithin(written, this.workspace.root);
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
      const glob = parseGlob(widened);
      // Before bash 5.2, .* also matches the parent folder.
      if (/^\.\*/.test(widened) && matches(glob, "..")) throw new Unproven();
      found = widened.includes("*") ? [] : parents.map((parent) => parent + segment);
      for (const parent of widened.includes("*") ? parents : []) {
        for (const { name } of await this.#list(await this.resolve(folder, parent || "."))) {
          if ((segment.startsWith(".") || !name.startsWith(".")) && matches(glob, name)) found.push(parent + name);
        }
      }
    }
    if (found.length === 0) return [{ value }];
    // Such a file would be read as an option.
    if (found.length > MOST_PATHS || found.some((path) => /^[-+@(!]/.test(path))) throw new Unproven();
    if (/[?[\\]/.test(value) || found.length > 1) found.push(value);
    return found.map((path) => ({ value: path, globbed: true }));
  }

  /** Returns the files whose content `access` shows. Throws if it could show what it should not. */
  async check(folder: string, access: Access): Promise<string[]> {
    const { path, shows } = access;
    if (path === "/dev/null") return [];
    const absolute = await this.resolve(folder, path);
    if (shows === "name") return [];
    if (shows === "names") {
      await this.#refuseHiddenFolders(absolute);
      return [];
    }
    const named = [...new Set([resolve(this.root, folder, path), absolute])].map((file) => this.vet(file));
    return shows === "content" ? named : [...named, ...(await this.#walk(absolute, access))];
  }

  /** The workspace path of a file whose content may be shown unasked. */
  vet(absolute: string): string {
    const path = isWithin(absolute, this.root)
      ? absolute.slice(this.root.length + 1)
      : relative(this.workspace.root, absolute);
    const caution = this.isHidden(absolute) ? `${path} belongs to the bot itself.` : readCaution(path);
    if (caution) throw new Unproven(caution);
    return path || ".";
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

  async #refuseHiddenFolders(top: string): Promise<void> {
    for (const path of this.workspace.hidden) {
      const real = await realpath(path).catch(() => "");
      if (isWithin(real, top) && (await stat(real)).isDirectory()) this.vet(real);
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

  async #walk(top: string, { followsLinks, skipsDotfiles, onlyFiles, exceptFolders = [] }: Access): Promise<string[]> {
    let skipsHere = skipsDotfiles;
    for (let up = top; skipsHere && up !== dirname(up); up = dirname(up))
      skipsHere = !(await this.#unignores(dirname(up)));
    const files: string[] = [];
    const folders = new Map([[top, skipsHere]]);
    for (const [folder, inherited] of folders) {
      const entries = await this.#list(folder);
      const skips =
        inherited && entries.some(({ name }) => /^\.(git|.*ignore)$/.test(name))
          ? !(await this.#unignores(folder))
          : inherited;
      for (const [index, entry] of entries.entries()) {
        if (index % 1000 === 999) await new Promise(setImmediate);
        const path = `${folder}/${entry.name}`;
        if (skips && entry.name.startsWith(".")) continue;
        if (entry.isDirectory()) {
          if (!anyMatches(exceptFolders, entry.name)) folders.set(path, skips);
        } else if (!entry.isSymbolicLink()) {
          if (!onlyFiles || anyMatches(onlyFiles, entry.name)) files.push(this.vet(path));
        } else if (followsLinks) {
          const target = await this.resolve(".", path);
          files.push(this.vet(target));
          folders.set(target, false);
        }
      }
    }
    return files;
  }
}
