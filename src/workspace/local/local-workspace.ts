import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { lstat, rm } from "node:fs/promises";
import { codeOf } from "../../base/errors.ts";
import { ConfinedWorkspace, type WorkspaceOptions } from "../confined-workspace.ts";
import { hiddenTest } from "../disk.ts";
import type { PathInfo, PresetAccess, Query, RunOptions } from "../workspace.ts";
import { localDisk } from "./disk.ts";
import { countLines, createFile, readChunks, replaceFile, walkFiles } from "./files.ts";
import { follow, followHidden } from "./paths.ts";
import { proxyEnvironment } from "./process/environment.ts";
import { bashArgv, runProcess } from "./process/run.ts";
import { bubblewrap } from "./process/sandbox.ts";
import { findFiles, searchFiles } from "./search.ts";

interface Options extends WorkspaceOptions {
  /** Runs commands in bubblewrap. Without it they run as the bot does, and always have a network. */
  sandbox?: { network: boolean };
  presetAccess?: Record<string, PresetAccess>;
}

/** A workspace on the bot's own machine. */
export class LocalWorkspace extends ConfinedWorkspace {
  constructor(
    root: string,
    private readonly options: Options,
  ) {
    super(root, options);
  }

  async identity() {
    return this.isolated ? this.root : this.#realRoot();
  }

  search(query: Query, files: string[], signal: AbortSignal) {
    return searchFiles(this.#realRoot(), query, files, signal);
  }

  async run(command: string, given: RunOptions) {
    const { hidden, sandbox } = this.options;
    const { absolute: cwd, worktree } = await this.confine(".");
    const options = this.withGitCeiling(cwd, given);
    if (options.presets?.length) {
      const { runWithPresets } = await import("./process/preset-run.ts");
      return runWithPresets(bashArgv(command), { ...this.options, cwd, worktree }, options);
    }
    if (sandbox && options.dialog) {
      const { runDialogInSandbox } = await import("./process/dialog-run.ts");
      return runDialogInSandbox(bashArgv(command), { cwd, worktree, hidden, ...sandbox }, options.dialog, options);
    }
    const argv = sandbox
      ? await bubblewrap(bashArgv(command), cwd, sandbox.network, hidden, { worktree })
      : bashArgv(command);
    const env = { ...((sandbox?.network ?? true) && proxyEnvironment()), ...options.env };
    return runProcess(argv, cwd, { ...options, env });
  }

  async disk() {
    const { absolute, worktree } = await this.confine(".");
    return { ...localDisk(absolute, this.options.hidden), worktree };
  }

  protected async follow(path: string) {
    const root = this.#realRoot();
    return { root, absolute: follow(root, path), isHidden: hiddenTest(root, followHidden(root, this.options.hidden)) };
  }

  protected async stat(absolute: string): Promise<Omit<PathInfo, "path">> {
    try {
      const stats = await lstat(absolute);
      const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
      const stamp = `${stats.size}-${stats.mtimeMs}-${stats.ctimeMs}`;
      return { kind, bytes: stats.size, readOnly: !(stats.mode & 0o222), stamp };
    } catch (error) {
      return { kind: codeOf(error) === "ENOENT" ? "missing" : "blocked", bytes: 0, readOnly: false, stamp: "" };
    }
  }

  protected chunks = readChunks;
  protected replace = replaceFile;
  protected create = createFile;
  protected walk = walkFiles;
  protected find = findFiles;

  protected countLines(absolute: string, from: number, most: number, signal: AbortSignal) {
    return countLines(readChunks(absolute, "The file", from, signal), from, most);
  }

  protected delete(absolute: string) {
    return rm(absolute, { recursive: true, force: true });
  }

  #realRoot(): string {
    if (!existsSync(this.root)) mkdirSync(this.root, { recursive: true });
    return realpathSync.native(this.root);
  }
}
