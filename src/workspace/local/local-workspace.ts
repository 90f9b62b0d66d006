import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { dirname, join, parse, relative, sep } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { megabytes } from "../../base/units.ts";
import { readCaution, SECRETS_FOLDER } from "../cautions.ts";
import type { Content, PathInfo, Query, RunOptions, SaveOptions, Workspace } from "../workspace.ts";
import { localDisk } from "./disk.ts";
import { createUnique, readChunks, replaceFile } from "./files.ts";
import { follow, hiddenTest, isValidPath } from "./paths.ts";
import { proxyEnvironment } from "./process/environment.ts";
import { bashArgv, runProcess } from "./process/run.ts";
import { bubblewrap } from "./process/sandbox.ts";
import { listFiles, searchFiles } from "./search.ts";

interface Options {
  /** Absolute paths that are out of reach even inside the root. */
  hidden: string[];
  unpackedBytes: number;
  savedBytes?: number;
  /** Runs commands in bubblewrap. Without it they run as the bot does, and always have a network. */
  sandbox?: { network: boolean };
}

/** A workspace on the bot's own machine. */
export class LocalWorkspace implements Workspace {
  readonly limits: Workspace["limits"];

  constructor(
    readonly root: string,
    private readonly options: Options,
  ) {
    this.limits = { unpackedBytes: options.unpackedBytes, savedBytes: options.savedBytes ?? Number.POSITIVE_INFINITY };
  }

  async identity() {
    return this.#realRoot();
  }

  async resolve(asked: string): Promise<PathInfo> {
    const { absolute, path } = this.#confine(asked);
    try {
      const stats = await lstat(absolute);
      const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
      const stamp = `${stats.size}-${stats.mtimeMs}-${stats.ctimeMs}`;
      return { path, kind, bytes: stats.size, readOnly: !(stats.mode & 0o222), stamp };
    } catch (error) {
      return { path, kind: codeOf(error) === "ENOENT" ? "missing" : "blocked", bytes: 0, readOnly: false, stamp: "" };
    }
  }

  async *read(path: string, signal?: AbortSignal) {
    yield* readChunks(this.#confine(path).absolute, path, signal);
  }

  async write(path: string, bytes: Uint8Array) {
    await replaceFile(this.#withoutLinks(path).absolute, bytes).catch((error) => {
      throw new Error(`${path} was not written (${codeOf(error)}).`, { cause: error });
    });
  }

  async save(folder: string, name: string, content: Content, { mediaType, maxBytes }: SaveOptions) {
    // The safe name may no longer look secret, so the folder has to.
    const isSecret = readCaution(name.replaceAll("\\", "/")) && !readCaution(folder);
    const { absolute, path } = this.#withoutLinks(isSecret ? `${folder}/${SECRETS_FOLDER}` : folder);
    const { file, unique } = await createUnique(absolute, name);
    let bytes = 0;
    try {
      for await (const chunk of content instanceof Uint8Array ? [content] : content) {
        bytes += chunk.length;
        if (bytes > maxBytes) throw new Error(`${oneLine(name, 100)} is over the limit of ${megabytes(maxBytes)}.`);
        await file.writeFile(chunk);
      }
    } catch (error) {
      await rm(join(absolute, unique), { force: true });
      throw error;
    } finally {
      await file.close();
    }
    return { path: `${path}/${unique}`, name: unique, mediaType, bytes };
  }

  async remove(paths: string | string[]) {
    const isHidden = hiddenTest(this.#realRoot(), this.options.hidden);
    for (const path of [paths].flat()) {
      const { base } = parse(path);
      if (["", ".", ".."].includes(base)) throw new Error(`"${path}" is not a folder inside the workspace.`);
      const absolute = join(this.#withoutLinks(dirname(path)).absolute, base);
      if (!isHidden(absolute)) await rm(absolute, { recursive: true, force: true });
    }
  }

  async listSaved(folder: string) {
    const [root, paths] = [this.#realRoot(), [this.#withoutLinks(folder).path]];
    const files = [];
    for (const path of paths) {
      const stats = await lstat(join(root, path)).catch(() => undefined);
      if (stats?.isFile()) files.push({ path, bytes: stats.size, modifiedAt: stats.mtimeMs });
      const names = stats?.isDirectory() ? await readdir(join(root, path)).catch(() => []) : [];
      for (const name of names) paths.push(`${path}/${name}`);
    }
    return files.sort((one, other) => one.modifiedAt - other.modifiedAt);
  }

  async list(folder: string, glob: string | undefined, signal: AbortSignal) {
    return listFiles(this.#confine(folder), glob, hiddenTest(this.#realRoot(), this.options.hidden), signal);
  }

  search(query: Query, files: string[], signal: AbortSignal) {
    return searchFiles(this.#realRoot(), query, files, signal);
  }

  async run(command: string, options: RunOptions) {
    const { hidden, sandbox } = this.options;
    const cwd = this.#confine(".").absolute;
    const argv = sandbox ? await bubblewrap(bashArgv(command), cwd, sandbox.network, hidden) : bashArgv(command);
    const env = { ...((sandbox?.network ?? true) && proxyEnvironment()), ...options.env };
    return runProcess(argv, cwd, { ...options, env });
  }

  async disk() {
    return localDisk(this.#confine(".").absolute, this.options.hidden);
  }

  #confine(path: string): { absolute: string; path: string } {
    if (!isValidPath(path)) throw new Error("That is not a valid path.");
    const root = this.#realRoot();
    const absolute = follow(root, path);
    if (!isInside(absolute, root)) throw new Error(`${path} is outside the workspace.`);
    const isHidden = hiddenTest(root, this.options.hidden);
    if (isHidden(absolute)) throw new Error(`${path} belongs to the bot itself and is out of reach.`);
    return { absolute, path: relative(root, absolute).replaceAll(sep, "/") || "." };
  }

  /** A link could steer a write to a file that nobody approved, even within the workspace. */
  #withoutLinks(path: string) {
    const place = this.#confine(path);
    if (relative(join(this.#realRoot(), path), place.absolute) === "") return place;
    throw new Error(`${path} in the workspace is behind a symbolic link. Remove the link.`);
  }

  #realRoot(): string {
    if (!existsSync(this.root)) mkdirSync(this.root, { recursive: true });
    return realpathSync.native(this.root);
  }
}
