import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { clip, plural } from "../../base/text.ts";
import { readCaution } from "../permissions/paths.ts";
import { withDeadline } from "./deadline.ts";
import { readEffect, readFingerprint } from "./files/access.ts";
import { formatOf } from "./files/encoding.ts";
import { isFolder, listFiles, ripgrep, SEARCH_MS, SearchFailed } from "./files/ripgrep.ts";
import { headAtWord, NotText, readText, sampleOf } from "./files/text.ts";
import { optional } from "./optional.ts";
import { defineTool, type ToolContext } from "./tool.ts";
import type { Resolved } from "./workspace.ts";

const MOST_LINES = 200;
const LINE_CHARS = 400;
const NOTICE_CHARS = 400;
const BATCH = 128;
const RECORD = /^([^\0]*)\0(\d+)(?::(\d+):|-)(.*)$/s;

const Input = z.object({
  pattern: z.string().min(1).describe("Regex; (?i) ignores case"),
  path: optional(z.string()).describe("File or folder"),
  glob: optional(z.string()),
  context: optional(z.number().min(0).max(20)).describe("Lines around each match"),
});

/** One search. It keeps the lines that fit, and counts every match. */
class Search {
  readonly #lines: string[] = [];
  readonly #notes: string[] = [];
  #matches = 0;
  #shown = 0;
  #room: number;
  readonly #noticeChars: number;
  readonly #lineChars: number;

  constructor(
    private readonly input: z.infer<typeof Input>,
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
    let secret = 0;
    for (let at = 0; at < listed.length; at += BATCH) {
      this.context.signal.throwIfAborted();
      const batch = listed.slice(at, at + BATCH);
      const files = batch.filter((file) => !readCaution(file));
      secret += batch.length - files.length;
      await this.#files(files);
    }
    if (secret) this.#notes.unshift(`Skipped ${plural(secret, "file")} that may hold secrets.`);
  }

  /** Ripgrep reads plain files itself. The others go through the same decoder as read_file. */
  async #files(files: string[]): Promise<void> {
    const formats = await Promise.all(files.map((file) => sniff(join(this.root, file))));
    const plain = files.filter((_, index) => formats[index] === "plain");
    if (plain.length) await this.#run(["--", ...plain.map((file) => `./${file}`)]);
    for (const [index, file] of files.entries()) {
      if (formats[index] === "unreadable") this.#notes.push(`${file} cannot be opened.`);
      else if (formats[index] === "encoded") await this.file(file);
    }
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
      this.#notes.push(`${path} was ${error instanceof NotText ? "not" : "not fully"} searched. ${messageOf(error)}`);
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
    const notes = clip([...cut, ...this.#notes].join(" "), this.#noticeChars - 20);
    return [...(this.#matches ? this.#lines : ["No matches."]), ...(notes ? [`[${notes}]`] : [])].join("\n");
  }
}

async function sniff(absolute: string): Promise<"plain" | "encoded" | "binary" | "unreadable"> {
  try {
    const file = await open(absolute, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const sample = await sampleOf(file).finally(() => file.close());
    const format = formatOf(sample);
    if (format === "binary") return format;
    return format === "utf-8" && !sample.includes(0) ? "plain" : "encoded";
  } catch {
    return "unreadable";
  }
}

export const grepTool = defineTool({
  name: "grep",
  description: "Search workspace files, also .gz, UTF-16 and PDF. Gives path:line:text.",
  input: Input,
  async effect(input, context) {
    const effect = await readEffect(input, context);
    const place = await context.workspace.resolve(input.path ?? ".");
    if (!(await isFolder(place))) return effect;
    // Naming the files keeps a search of their folder from getting around a rule on read_file.
    const files = await withDeadline(context.signal, SEARCH_MS, (signal) =>
      listFiles(context.workspace, place, input.glob, signal),
    );
    return {
      ...effect,
      acts: effect.acts.map((act) => ({ ...act, reads: files.filter((file) => !readCaution(file)) })),
    };
  },
  fingerprint: readFingerprint,
  run: (input, context) =>
    withDeadline(context.signal, SEARCH_MS, async (signal) => {
      const { workspace } = context;
      const place = await workspace.resolve(input.path ?? ".");
      const search = new Search(input, { ...context, signal }, (await workspace.resolve(".")).absolute);
      if (await isFolder(place)) {
        await search.folder(place);
      } else {
        await (await workspace.open(place.relative)).close();
        await search.file(place.relative);
      }
      return search.report();
    }),
});
