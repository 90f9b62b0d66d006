import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { oneLine } from "../../base/text.ts";
import { ConfinedWorkspace, type NewFile, type WorkspaceOptions } from "../confined-workspace.ts";
import { type Disk, hiddenTest } from "../disk.ts";
import { ConnectionLost, OutcomeUnknown, type PathInfo, type Query, type RunOptions } from "../workspace.ts";
import { isExactPath, remoteDisk } from "./disk.ts";
import { globToPattern } from "./glob.ts";
import { joined } from "./helper.ts";
import type { RemoteMachine } from "./machine.ts";
import { runRemotely } from "./run.ts";
import { searchRemotely } from "./search.ts";

/** Most readers want only a file's start, so a read begins small and grows. */
const READ_BYTES = { first: 64 * 1024, most: 4 * 2 ** 20 };
const WRITE_BYTES = 2 ** 20;
const MODE = { type: 0o170000, file: 0o100000, folder: 0o040000, writable: 0o222 };

/** A workspace on another machine, where helper.sh does the plain operations. */
export class RemoteWorkspace extends ConfinedWorkspace {
  override readonly place: string;

  constructor(
    private readonly machine: RemoteMachine,
    root: string,
    private readonly options: WorkspaceOptions & { identity: string },
  ) {
    super(root, options);
    this.place = machine.backend.place;
  }

  /** It comes from the settings, since every call asks for it, also one that needs no workspace. */
  async identity() {
    return `${this.options.identity} ${this.root}`;
  }

  async *search(query: Query, files: string[], signal: AbortSignal) {
    const { root } = await this.confine(".");
    const read = (path: string) => this.chunks(posix.join(root, path), path, 0, signal);
    yield* searchRemotely({ machine: this.machine, root, read }, query, files, signal);
  }

  async run(command: string, options: RunOptions) {
    const { root } = await this.confine(".");
    return runRemotely(this.machine, command, root, this.withGitCeiling(root, options));
  }

  async disk(): Promise<Disk> {
    const { root, isHidden, worktree } = await this.confine(".");
    const [home = "/"] = await this.machine.call(["home"]);
    return { root, home, hidden: this.options.hidden, isHidden, worktree, ...remoteDisk(this.machine) };
  }

  protected async follow(path: string) {
    const [root = "", absolute = "", ...hidden] = await this.machine.call([
      "follow",
      this.root,
      path,
      ...this.options.hidden,
    ]);
    if (absolute === "ELOOP") throw new Error(`${path} is a loop of symbolic links.`);
    if (!isExactPath(root) || !isExactPath(absolute))
      throw new Error(`${oneLine(path, 200)} cannot be reached (${absolute.startsWith("/") ? "EILSEQ" : absolute}).`);
    return { root: posix.normalize(root), absolute: posix.normalize(absolute), isHidden: hiddenTest(root, hidden) };
  }

  protected async stat(absolute: string): Promise<Omit<PathInfo, "path">> {
    const [first = "", bytes, stamp = ""] = await this.machine.call(["stat", absolute]);
    if (first === "missing" || first === "blocked") return { kind: first, bytes: 0, readOnly: false, stamp };
    const mode = Number.parseInt(first, 16);
    const type = mode & MODE.type;
    const kind = type === MODE.file ? "file" : type === MODE.folder ? "folder" : "other";
    return { kind, bytes: Number(bytes), readOnly: !(mode & MODE.writable), stamp };
  }

  protected async *chunks(absolute: string, name: string, from: number, signal?: AbortSignal) {
    for (let [at, size] = [from, READ_BYTES.first]; ; size = Math.min(size * 2, READ_BYTES.most)) {
      const [kind, problem, encoded = ""] = await this.machine.call(["read", absolute, at, size], { signal });
      if (!kind) throw new Error(`${name} does not exist.`);
      if (kind === "folder") throw new Error(`${name} is a folder. List it with glob.`);
      if (kind !== "file") throw new Error(`${name} is not a regular file.`);
      if (problem) throw new Error(`${name} cannot be opened (${problem}).`);
      const bytes = Buffer.from(encoded, "base64");
      if (bytes.length) yield bytes;
      if (bytes.length < size) return;
      at += size;
    }
  }

  protected async countLines(absolute: string, from: number, most: number, signal: AbortSignal) {
    const words = ["lines", absolute, from, Math.min(most, Number.MAX_SAFE_INTEGER)];
    const [lines = 0, bytes = 0] = (await joined(this.machine.stream(words, { signal })))
      .trim()
      .split(/\s+/)
      .map(Number);
    return { lines, byte: from + bytes };
  }

  protected async replace(absolute: string, input: Uint8Array) {
    const temporary = posix.join(posix.dirname(absolute), `.threadhand-${randomUUID()}.tmp`);
    await this.machine.call(["replace", absolute, temporary, input.length], { input }).catch((error) => {
      throw error instanceof ConnectionLost ? new OutcomeUnknown(error.message) : error;
    });
  }

  protected async create(absolute: string): Promise<NewFile | undefined> {
    if ((await this.machine.call(["create", absolute])).includes("taken")) return undefined;
    const held: Uint8Array[] = [];
    let heldBytes = 0;
    const flush = async () => {
      const input = Buffer.concat(held.splice(0));
      heldBytes = 0;
      if (input.length) await this.machine.call(["append", absolute, input.length], { input });
    };
    const write = async (bytes: Uint8Array) => {
      held.push(bytes);
      heldBytes += bytes.length;
      if (heldBytes >= WRITE_BYTES) await flush();
    };
    return { write, close: flush };
  }

  protected async delete(absolute: string) {
    await this.machine.call(["delete", absolute]);
  }

  protected async walk(absolute: string) {
    const fields = await this.machine.call(["walk", absolute]);
    return Array.from({ length: Math.floor(fields.length / 3) }, (_, index) => {
      const [path = "", bytes, seconds] = fields.slice(index * 3, index * 3 + 3);
      return { path, bytes: Number(bytes), modifiedAt: Number(seconds) * 1000 };
    });
  }

  protected find(absolute: string, glob: string | undefined, skippedFolders: string[], signal: AbortSignal) {
    return this.machine.fieldsOf(["find", absolute, globToPattern(glob), ...skippedFolders], { signal });
  }
}
