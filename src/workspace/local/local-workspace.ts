import { constants, existsSync, lstatSync, mkdirSync, readlinkSync, realpathSync } from "node:fs";
import { type FileHandle, mkdir, open, rm } from "node:fs/promises";
import { dirname, extname, isAbsolute, join, parse, relative, sep } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { head, oneLine } from "../../base/text.ts";
import { megabytes } from "../../base/units.ts";
import { foldPath, readCaution, SECRETS_FOLDER } from "../cautions.ts";
import type { FileRef } from "../files.ts";

const MOST_LINKS = 40;

export interface Resolved {
  absolute: string;
  /** From the root, with forward slashes; "." for the root itself. */
  relative: string;
}

function targetOf(link: string, asked: string): string | undefined {
  try {
    return lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(link) : undefined;
  } catch (error) {
    if (["EINVAL", "ENOENT", "ENOTDIR"].includes(String(codeOf(error)))) return undefined;
    throw new Error(`${oneLine(asked, 200)} cannot be reached (${codeOf(error)}).`);
  }
}

/**
 * Where the system would end up. Unlike `realpath`, it follows dangling links and accepts a path not yet made. It is
 * synchronous because one tool call takes some hundred such steps, and a trip to the thread pool costs more than each.
 */
function follow(from: string, path: string): string {
  const parts = (text: string) => text.slice(parse(text).root.length).split(sep === "/" ? "/" : /[\\/]/);
  const ahead = parts(path);
  let here = isAbsolute(path) ? parse(path).root : from;
  for (let links = 0, part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    const next = join(here, part);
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

/** A name that needs no quoting and cannot pass for a flag, a dotfile or a path. */
function safeName(name: string): string {
  const plain = (name.split(/[\\/]/).at(-1) ?? "")
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_")
    .replace(/^[.-]+|\.+$/g, "");
  const extension = head(extname(plain), 12);
  return (head(plain.slice(0, plain.length - extname(plain).length), 64) || "file") + extension;
}

/** The one folder that a channel's tools can reach. */
export class Workspace {
  /** Absolute paths out of reach even inside the root. One that holds the root, as the data folder may, hides nothing. */
  readonly hidden: string[];
  /** The most that one `.gz`, Word or Excel file is unpacked to. */
  readonly unpackedBytes: number;
  /** The most that all saved tool output may take. */
  readonly savedBytes: number;

  constructor(
    readonly root: string,
    options: { hidden: string[]; unpackedBytes: number; savedBytes?: number },
  ) {
    this.hidden = options.hidden;
    this.unpackedBytes = options.unpackedBytes;
    this.savedBytes = options.savedBytes ?? Number.POSITIVE_INFINITY;
  }

  /** Follows every symbolic link. Throws if the path ends outside the root or at something hidden. */
  async resolve(path: string): Promise<Resolved> {
    if (path.includes("\0") || path.length > 4096) throw new Error("That is not a valid path.");
    const root = this.#realRoot();
    const absolute = follow(root, path);
    if (!isInside(absolute, root)) throw new Error(`${path} is outside the workspace.`);
    if ((await this.hiddenTest())(absolute)) throw new Error(`${path} belongs to the bot itself and is out of reach.`);
    return { absolute, relative: relative(root, absolute).replaceAll(sep, "/") || "." };
  }

  /** Tells whether a path without links is hidden. It takes spellings for the same that some file systems do. */
  async hiddenTest(): Promise<(absolute: string) => boolean> {
    const root = this.#realRoot();
    const real = this.hidden.map((path) => {
      try {
        return follow(root, path);
      } catch {
        return path;
      }
    });
    const hidden = real.filter((path) => path === root || !isInside(root, path)).map(foldPath);
    return (absolute) => {
      const folded = foldPath(absolute);
      return hidden.some((path) => isInside(folded, path));
    };
  }

  /** Opens a regular file for reading. A pipe or a device could block for ever, so it is refused. */
  async open(path: string): Promise<FileHandle> {
    const { absolute } = await this.resolve(path);
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
    const file = await open(absolute, flags).catch((error) => {
      const missing = codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
      throw new Error(missing ? `${path} does not exist.` : `${path} cannot be opened (${codeOf(error)}).`);
    });
    const stats = await file.stat();
    if (stats.isFile()) return file;
    await file.close();
    throw new Error(stats.isDirectory() ? `${path} is a folder. List it with glob.` : `${path} is not a regular file.`);
  }

  async readBytes(path: string): Promise<Buffer> {
    const file = await this.open(path);
    return file.readFile().finally(() => file.close());
  }

  /** Saves under a safe name that is not yet taken. Nothing is left behind if it fails. */
  async save(
    folder: string,
    name: string,
    content: AsyncIterable<Uint8Array> | Uint8Array,
    { mediaType, maxBytes }: { mediaType: string; maxBytes: number },
  ): Promise<FileRef> {
    // The safe name may no longer look secret, so the folder has to.
    const isSecret = readCaution(name.replaceAll("\\", "/")) && !readCaution(folder);
    const place = await this.#ownFolder(isSecret ? `${folder}/${SECRETS_FOLDER}` : folder);
    await mkdir(place.absolute, { recursive: true });
    const { file, unique } = await createUnique(place.absolute, safeName(name));
    let bytes = 0;
    try {
      for await (const chunk of content instanceof Uint8Array ? [content] : content) {
        bytes += chunk.length;
        if (bytes > maxBytes) throw new Error(`${oneLine(name, 100)} is over the limit of ${megabytes(maxBytes)}.`);
        await file.writeFile(chunk);
      }
    } catch (error) {
      await rm(join(place.absolute, unique), { force: true });
      throw error;
    } finally {
      await file.close();
    }
    return { path: `${place.relative}/${unique}`, name: unique, mediaType, bytes };
  }

  /** Removes a folder that `save` made. If a link has taken its place, only the link goes. */
  async remove(folder: string): Promise<void> {
    const { base } = parse(folder);
    if (["", ".", ".."].includes(base)) throw new Error(`"${folder}" is not a folder inside the workspace.`);
    const absolute = join((await this.#ownFolder(dirname(folder))).absolute, base);
    if (!(await this.hiddenTest())(absolute)) await rm(absolute, { recursive: true, force: true });
  }

  /** The bot writes here without asking, so a link must not steer it, even within the workspace. */
  async #ownFolder(folder: string): Promise<Resolved> {
    const place = await this.resolve(folder);
    if (relative(join(this.#realRoot(), folder), place.absolute) === "") return place;
    throw new Error(`${folder} in the workspace is behind a symbolic link. Remove the link.`);
  }

  #realRoot(): string {
    if (!existsSync(this.root)) mkdirSync(this.root, { recursive: true });
    return realpathSync.native(this.root);
  }
}

async function createUnique(folder: string, name: string): Promise<{ file: FileHandle; unique: string }> {
  for (let copy = 1; ; copy++) {
    // The number goes before the first dot, so that app.log.gz keeps both its endings.
    const unique = copy === 1 ? name : name.replace(/^[^.]*/, `$&-${copy}`);
    try {
      return { file: await open(join(folder, unique), "wx"), unique };
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}
