import { messageOf } from "../../../base/errors.ts";
import { clip, plural } from "../../../base/text.ts";
import { fileCaution } from "../../../workspace/cautions.ts";
import { searchText } from "../../../workspace/local/search.ts";
import { type Hit, type Query, SearchFailed, type Workspace } from "../../../workspace/workspace.ts";
import type { ToolContext } from "../tool.ts";
import { Cursors } from "./cursors.ts";
import { headAtWord, NotText, readText } from "./text.ts";

export const SEARCH_MS = 60_000;
const MOST_LINES = 200;
const LINE_CHARS = 400;
const NOTICE_CHARS = 1000;
const MOST_NAMED = 5;

/** Why a file was left out, in words that follow "Skipped 2 files that". */
const REASONS = {
  secret: "may hold secrets",
  binary: "cannot be read as text",
  unreadable: "cannot be opened",
  late: "the time ran out for",
};

/** The files of a folder that a search reads, and those that it leaves out because they need approval. */
export async function searchableFiles(
  workspace: Workspace,
  folder: string,
  glob: string | undefined,
  signal: AbortSignal,
) {
  const files = { open: [] as string[], secret: [] as string[] };
  for (const file of await workspace.list(folder, glob, signal)) {
    files[(await fileCaution(workspace, file)) ? "secret" : "open"].push(file);
  }
  return files;
}

/** One call of grep. It keeps the lines that fit, and counts every match. */
export class Search {
  readonly #lines: string[] = [];
  /** The hits whose lines are yet to be read. */
  readonly #pending: Hit[] = [];
  readonly #notes: string[] = [];
  /** The files whose encoding was guessed, each with the guess. */
  readonly #guessed: string[] = [];
  readonly #skipped = new Map<keyof typeof REASONS, string[]>();
  /** Documents are slow to read, and many of them must not cost the matches already found. */
  readonly #decodesUntil = Date.now() + SEARCH_MS / 2;
  #matches = 0;
  #shown = 0;
  #charsLeft: number;
  readonly #noticeChars: number;
  readonly #lineChars: number;

  constructor(
    private readonly query: Query,
    private readonly context: Pick<ToolContext, "workspace" | "redactor" | "signal" | "outputChars">,
  ) {
    this.#noticeChars = Math.min(NOTICE_CHARS, Math.floor(context.outputChars / 4));
    this.#lineChars = Math.min(LINE_CHARS, Math.floor(context.outputChars / 3));
    this.#charsLeft = context.outputChars - this.#noticeChars;
  }

  /** Searches a file of any format, through the same decoder as read_file. */
  async #decoded(path: string): Promise<void> {
    const { workspace, signal } = this.context;
    const text = readText(workspace, path, signal, (encoding) => this.#guessed.push(`${path} (${encoding})`));
    try {
      for await (const hits of searchText(this.query, path, text, signal)) {
        for (const hit of hits) this.#add(hit);
      }
    } catch (error) {
      if (signal.aborted || error instanceof SearchFailed) throw error;
      if (error instanceof NotText) this.#skip(path, "binary");
      else this.#notes.push(`${path} was skipped or not fully searched. ${messageOf(error)}`);
    }
    await this.#showPending();
  }

  async folder(folder: string, glob: string | undefined): Promise<void> {
    const { workspace, signal } = this.context;
    const { open, secret } = await searchableFiles(workspace, folder, glob, signal);
    if (secret.length) this.#skipped.set("secret", secret);
    await this.files(open);
  }

  async files(paths: string[]): Promise<void> {
    const { workspace, signal } = this.context;
    for await (const results of workspace.search(this.query, paths, signal)) {
      for (const result of results) {
        if ("line" in result) this.#add(result);
        else if (result.skipped !== "encoded") this.#skip(result.path, result.skipped);
        else if (Date.now() > this.#decodesUntil) this.#skip(result.path, "late");
        else await this.#decoded(result.path);
      }
    }
    await this.#showPending();
  }

  #skip(file: string, reason: keyof typeof REASONS): void {
    const files = this.#skipped.get(reason) ?? [];
    this.#skipped.set(reason, files);
    files.push(file);
  }

  #add(hit: Hit): void {
    if (hit.column) this.#matches++;
    if (this.#lines.length + this.#pending.length < MOST_LINES) this.#pending.push(hit);
  }

  /** Reads the lines from their files, because only the text around a line tells whether it is part of a secret. */
  async #showPending(): Promise<void> {
    const hits = this.#pending.splice(0);
    for (const path of new Set(hits.map((hit) => hit.path))) {
      if (this.#charsLeft < 0) return;
      // The search has already reported a fault in the file.
      const cursors = await Cursors.of(await this.context.workspace.resolve(path), this.context, { endsAtFault: true });
      try {
        for (const hit of hits) if (hit.path === path && this.#charsLeft >= 0) await this.#show(hit, cursors);
      } finally {
        await cursors.close();
      }
    }
  }

  async #show({ path, line, column }: Hit, cursors: Cursors): Promise<void> {
    const cursor = await cursors.at(line);
    const [text = ""] = (await cursor.peek(this.#lineChars + 1)).split("\n");
    const start = headAtWord(text, this.#lineChars);
    const where = start === text ? "" : `…${column ? ` (match near column ${column})` : ""}`;
    const mark = column ? ":" : "-";
    const shown = `${path}${mark}${line}${mark}${cursor.redacted(start.length)}${where}`;
    this.#charsLeft -= shown.length + 1;
    if (this.#charsLeft < 0) return;
    this.#lines.push(shown);
    if (column) this.#shown++;
  }

  report(): string {
    const cut =
      this.#shown < this.#matches ? [`Showing ${this.#shown} of ${plural(this.#matches, "matching line")}.`] : [];
    const named = (files: string[]) => files.slice(0, MOST_NAMED).join(", ") + (files.length > MOST_NAMED ? ", …" : "");
    const skipped = [...this.#skipped].map(
      ([reason, files]) => `Skipped ${plural(files.length, "file")} that ${REASONS[reason]}: ${named(files)}.`,
    );
    const guessed = this.#guessed.length ? [`Not UTF-8, so the encoding is a guess: ${named(this.#guessed)}.`] : [];
    const notes = clip([...cut, ...skipped, ...guessed, ...this.#notes].join(" "), this.#noticeChars - 20);
    return [...(this.#matches ? this.#lines : ["No matches."]), ...(notes ? [`[${notes}]`] : [])].join("\n");
  }
}
