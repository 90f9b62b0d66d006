import type { HostPattern } from "../base/hosts.ts";
import type { Disk } from "./disk.ts";
import type { FileRef } from "./files.ts";

/**
 * The one folder that a thread's tools work in, and the place where its commands run. It may be on another machine.
 * Paths start at its root and use forward slashes. Every method that takes a path confines it as `resolve` does.
 * Errors are written for the model. test/workspace/contract.ts checks an implementation against these comments.
 */
export interface Workspace {
  /** The folder's absolute path as configured. It is for showing, and for reading paths that the model spells in full. */
  readonly root: string;
  /** Set if it is on another machine, in words such as "the host build-1". */
  readonly place?: string;
  /** It belongs to one thread alone. */
  readonly isolated: boolean;
  /** The most that one `.gz`, Word or Excel file is unpacked to, and the most that all saved tool output may take. */
  readonly limits: { unpackedBytes: number; savedBytes: number };

  /** Names where it really is. Every call asks, so this starts no container and makes no worktree. */
  identity(): Promise<string>;
  /** Follows every symbolic link. Rejects if the path ends outside the root, or at one of the bot's own files. */
  resolve(path: string): Promise<PathInfo>;
  /** A regular file's bytes. Anything else is refused, since a pipe could block for ever. Ending early closes it. */
  read(path: string, signal?: AbortSignal, fromByte?: number): AsyncGenerator<Buffer>;
  /** Passes at most `most` line feeds where the file lies. Gives how many, and the byte after the last, or the file's end. */
  skipLines(
    path: string,
    fromByte: number,
    most: number,
    signal: AbortSignal,
  ): Promise<{ lines: number; byte: number }>;
  /** Replaces a file in one step and keeps its mode, or makes it with its folders. Refuses a path with a link in it. */
  write(path: string, bytes: Uint8Array): Promise<void>;
  /** Saves a new file under a safe name that is not yet taken, never through a link, and hides the folder from git. A failure leaves no file. */
  save(folder: string, name: string, content: Content, options: SaveOptions): Promise<FileRef>;
  /** Removes what `save` made: files or whole folders. If a link has taken the place of one, only the link goes. */
  remove(paths: string | string[]): Promise<void>;
  /** Every file below a folder that `save` made, oldest first. Links are not followed. */
  listSaved(folder: string): Promise<SavedFile[]>;
  /** The regular files below a folder, sorted. It skips links, and .git and node_modules unless `glob` names them. */
  list(folder: string, glob: string | undefined, signal: AbortSignal): Promise<string[]>;
  /** Searches files that `list` gave, where they lie. It reads only plain UTF-8, and reports the others as skipped. */
  search(query: Query, files: string[], signal: AbortSignal): AsyncIterable<(Hit | Skipped)[]>;
  /**
   * Runs a bash command at the root, in the channel's sandbox and with none of the bot's secrets. A stop or a limit ends
   * its whole process tree. Rejects only if it cannot be started.
   */
  run(command: string, options: RunOptions): Promise<RunResult>;
  /** A read-only view of the disk that `run` uses, for judging a command before it runs. */
  disk(): Promise<Disk>;
}

export interface PathInfo {
  /** Without links; "." for the root itself. */
  path: string;
  /** "blocked" is a missing path that cannot be made, because one of its folders is a file. */
  kind: "file" | "folder" | "other" | "missing" | "blocked";
  bytes: number;
  readOnly: boolean;
  /** Changes whenever the file does. */
  stamp: string;
}

export interface SavedFile {
  path: string;
  bytes: number;
  modifiedAt: number;
}

export type Content = AsyncIterable<Uint8Array> | Uint8Array;

export interface SaveOptions {
  mediaType: string;
  maxBytes: number;
}

export interface Query {
  /** In ripgrep's syntax. */
  pattern: string;
  /** Lines around each match. */
  context?: number;
}

/** A matching line or, without `column`, a line of context. It carries no text: that is redacted as it is read. */
export interface Hit {
  path: string;
  line: number;
  column?: number;
}

export interface Skipped {
  path: string;
  /** "encoded" is text in another encoding, a `.gz` or a document. */
  skipped: "encoded" | "binary" | "unreadable";
}

/** The connection to another machine broke during a request. */
export class ConnectionLost extends Error {}

/** A change may or may not have been made, so it must not simply be tried again. */
export class OutcomeUnknown extends Error {}

/** The search itself failed, as with a bad pattern, so other files would fail too. */
export class SearchFailed extends Error {}

/** Takes standard output and standard error as they come, and gives what is kept of them. */
export type Capture = (pieces: AsyncIterable<string>) => Promise<string>;

export interface RunOptions {
  /** The id of the call or run that it is for, by which it is found if it outlives the bot. */
  owner?: string;
  env?: Record<string, string>;
  /** The `inspect` presets that proved the whole command read-only. On the bot's machine it gets their credentials. */
  presets?: string[];
  timeoutMs: number;
  /** More output than this ends the command. */
  maxBytes: number;
  signal: AbortSignal;
  capture: Capture;
  dialog?: Dialog;
}

/** For a program that is talked to, such as a coding agent. `capture` then gets its standard output alone. */
export interface Dialog {
  /** Whole lines for its standard input, none of them empty. Their end need not reach the program. */
  input: AsyncIterable<string>;
  /** Takes its standard error. From another machine only the last lines come, once it has ended. */
  onError(text: string): void;
  /** In bubblewrap: absolute paths to show read-only, the hosts that it reaches without a network, and its writable HOME. */
  files: string[];
  hosts: HostPattern[];
  home: string;
}

/** What the commands of one `inspect` preset get, and no other command. */
export interface PresetAccess {
  env: Record<string, string>;
  /** Absolute paths to show in the sandbox, read-only. */
  files: string[];
  hosts: HostPattern[];
}

export interface RunResult {
  exitCode: number | null;
  /** What `capture` kept. */
  output: string;
  /** "lost": the connection broke, so nobody knows how far it got. */
  ended: "exit" | "timeout" | "stopped" | "overflow" | "lost";
}

export async function readBytes(workspace: Workspace, path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of workspace.read(path)) chunks.push(chunk);
  return Buffer.concat(chunks);
}
