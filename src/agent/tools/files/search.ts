import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../../base/errors.ts";
import { clip, plural } from "../../../base/text.ts";
import { fileCaution } from "../../../workspace/cautions.ts";
import { formatOf } from "../../../workspace/format.ts";
import type { Resolved } from "../../../workspace/local/local-workspace.ts";
import { listFiles, ripgrep, SEARCH_MS, SearchFailed } from "../../../workspace/local/search.ts";
import type { ToolContext } from "../tool.ts";
import { headAtWord, isPlainUtf8, NotText, readText, sampleOf } from "./text.ts";

const MOST_LINES = 200;
const LINE_CHARS = 400;
const NOTICE_CHARS = 1000;
const BATCH = 128;
const MOST_NAMED = 5;
const RECORD = /^([^\0]*)\0(\d+)(?::(\d+):|-)(.*)$/s;

interface Query {
  pattern: string;
  glob?: string;
  /** Lines around each match. */
  context?: number;
}

type Skip = "may hold secrets" | "cannot be read as text" | "cannot be opened" | "the time ran out for";

/** One search. It keeps the lines that fit, and counts every match. */
export class Search {
  readonly #lines: string[] = [];
  readonly #notes: string[] = [];
  /** The files that were left out, by the reason. */
  readonly #skipped = new Map<Skip, string[]>();
  /** Documents are slow to read, and many of them must not cost the matches already found. */
  readonly #decodesUntil = Date.now() + SEARCH_MS / 2;
  #matches = 0;
  #shown = 0;
  #room: number;
  readonly #noticeChars: number;
  readonly #lineChars: number;

  constructor(
    private readonly input: Query,
    private readonly context: ToolContext,
    private readonly root: string,
  ) {
    this.#noticeChars = Math.min(NOTICE_CHARS, Math.floor(context.outputChars / 4));
    this.#lineChars = Math.min(LINE_CHARS, Math.floor(context.outputChars / 3));
    this.#room = context.outputChars - this.#noticeChars;
  }

  file(path: string): Promise<void> {
    return this.#run(["--", "-"], readText(this.context.workspace, path, this.context.signal), path);
  }

  async folder(folder: Resolved): Promise<void> {
    const listed = await listFiles(this.context.workspace, folder, this.input.glob, this.context.signal);
    for (let at = 0; at < listed.length; at += BATCH) {
      this.context.signal.throwIfAborted();
      await this.#files(listed.slice(at, at + BATCH));
    }
  }

  /** Ripgrep reads plain UTF-8 itself. The others go through the same decoder as read_file. */
  async #files(files: string[]): Promise<void> {
    const kinds = await Promise.all(files.map((file) => kindOf(this.root, file, this.context.signal)));
    const plain = files.filter((_, index) => kinds[index] === "plain");
    if (plain.length) await this.#run(["--", ...plain.map((file) => `./${file}`)]);
    for (const [index, kind] of kinds.entries()) {
      const file = files[index] ?? "";
      if (kind === "plain") continue;
      if (kind !== "encoded") this.#skip(file, kind);
      else if (Date.now() > this.#decodesUntil) this.#skip(file, "the time ran out for");
      else await this.file(file);
    }
  }

  #skip(file: string, reason: Skip): void {
    const files = this.#skipped.get(reason) ?? [];
    this.#skipped.set(reason, files);
    files.push(file);
  }

  async #run(targets: string[], input?: AsyncIterable<string>, path?: string): Promise<void> {
    const { signal } = this.context;
    const args = [
      ...["--engine=auto", "--threads=1", "--text", "--crlf", "--null", "--with-filename", "--no-heading", "--column"],
      ...[`--max-columns=${LINE_CHARS}`, "--max-columns-preview", `--context=${Math.floor(this.input.context ?? 0)}`],
      ...["--regexp", this.input.pattern, ...targets],
    ];
    try {
      for await (const records of ripgrep({ args, cwd: this.root, signal, separator: "\n", input })) {
        for (const record of records) this.#add(record, path);
      }
    } catch (error) {
      if (!path || signal.aborted || error instanceof SearchFailed) throw error;
      if (error instanceof NotText) this.#skip(path, "cannot be read as text");
      else this.#notes.push(`${path} was skipped or not fully searched. ${messageOf(error)}`);
    }
  }

  #add(record: string, label?: string): void {
    const [, file, line, column, text = ""] = RECORD.exec(record) ?? [];
    if (file === undefined) return;
    if (column) this.#matches++;
    if (this.#room < 0 || this.#lines.length >= MOST_LINES) return;
    const body = text.replace(/\0|\r$/g, "");
    const start = headAtWord(body, this.#lineChars);
    const where = start === body ? "" : `…${column ? ` (match near column ${column})` : ""}`;
    const mark = column ? ":" : "-";
    const shown = `${label ?? file.slice(2)}${mark}${line}${mark}${start}${where}`;
    this.#room -= shown.length + 1;
    if (this.#room < 0) return;
    this.#lines.push(shown);
    if (column) this.#shown++;
  }

  report(): string {
    const cut =
      this.#shown < this.#matches ? [`Showing ${this.#shown} of ${plural(this.#matches, "matching line")}.`] : [];
    const skipped = [...this.#skipped].map(([reason, files]) => {
      const named = files.slice(0, MOST_NAMED).join(", ") + (files.length > MOST_NAMED ? ", …" : "");
      return `Skipped ${plural(files.length, "file")} that ${reason}: ${named}.`;
    });
    const notes = clip([...cut, ...skipped, ...this.#notes].join(" "), this.#noticeChars - 20);
    return [...(this.#matches ? this.#lines : ["No matches."]), ...(notes ? [`[${notes}]`] : [])].join("\n");
  }
}

async function kindOf(root: string, path: string, signal: AbortSignal): Promise<"plain" | "encoded" | Skip> {
  if (fileCaution(root, path)) return "may hold secrets";
  try {
    const file = await open(join(root, path), constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    try {
      const sample = await sampleOf(file);
      if (formatOf(sample) === "binary") return "cannot be read as text";
      return (await isPlainUtf8(file, sample, signal)) ? "plain" : "encoded";
    } finally {
      await file.close();
    }
  } catch {
    return "cannot be opened";
  }
}
