import { spawn } from "node:child_process";
import { join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { encodingOf, isPlainAscii, JUDGED_BYTES } from "../../base/decode.ts";
import { oneLine } from "../../base/text.ts";
import { formatOf, readAhead, SAMPLE_BYTES, sampled } from "../format.ts";
import { type Hit, type Query, SearchFailed, type Skipped } from "../workspace.ts";
import { readChunks } from "./files.ts";

const FILES_PER_RUN = 128;
const HIT = /^([^\0]*)\0(\d+)(?::(\d+):|-)/;
const MOST_FILES = 50_000;
const SKIPPED_FOLDERS = [".git", "node_modules"];

interface Run {
  args: string[];
  cwd: string;
  signal: AbortSignal;
  separator: "\n" | "\0";
  input?: AsyncIterable<string>;
}

/** Patterns come from the model, so they run in ripgrep's process. A slow one holds up nothing there, and can be ended. */
async function* ripgrep({ args, cwd, signal, separator, input }: Run): AsyncGenerator<string[]> {
  const { rgPath } = await import("@vscode/ripgrep");
  signal.throwIfAborted();
  const child = spawn(rgPath, ["--no-config", ...args], { cwd, signal, env: {} });
  const ended = new Promise<Error | undefined>((resolve) => {
    child.on("error", resolve).on("close", () => resolve(undefined));
  });
  let complaint = "";
  child.stderr.on("data", (chunk) => {
    complaint += chunk;
  });
  const fed = pipeline(input ?? [], child.stdin).catch((error: Error) => (input ? error : undefined));
  try {
    let rest = "";
    for await (const chunk of child.stdout.setEncoding("utf8")) {
      const records = (rest + chunk).split(separator);
      rest = records.pop() ?? "";
      yield records;
    }
    const [fault, inputFault] = await Promise.all([ended, fed]);
    if (fault) throw fault;
    if (complaint && child.exitCode === 2) throw new SearchFailed(oneLine(complaint.replace(/^rg: /, ""), 400));
    if (child.signalCode) throw new SearchFailed(`The search was ended by ${child.signalCode}.`);
    if (inputFault) throw inputFault;
  } finally {
    child.kill();
  }
}

export async function listFiles(
  folder: { absolute: string; path: string },
  glob: string | undefined,
  isHidden: (absolute: string) => boolean,
  signal: AbortSignal,
) {
  const skipped = SKIPPED_FOLDERS.filter((name) => !glob?.split("/").includes(name)).map((name) => `!${name}/`);
  const globs = [...(glob ? [glob.replace(/^\.\//, "/").replace(/\/$/, "/**")] : []), ...skipped];
  const args = ["--files", "--no-messages", "--null", "--hidden", "--no-ignore", "--path-separator=/"];
  const files: string[] = [];
  const run = { args: [...args, ...globs.map((each) => `--glob=${each}`)], cwd: folder.absolute, signal };
  for await (const names of ripgrep({ ...run, separator: "\0" })) {
    for (const name of names) if (!isHidden(join(folder.absolute, name))) files.push(posix.join(folder.path, name));
    if (files.length > MOST_FILES) throw new Error(`That covers more than ${MOST_FILES} files. Narrow it down.`);
  }
  return files.sort();
}

async function* hitsIn(targets: string[], { pattern, context = 0 }: Query, run: Omit<Run, "args" | "separator">) {
  const args = [
    ...["--engine=auto", "--threads=1", "--text", "--crlf", "--null", "--with-filename", "--no-heading", "--column"],
    ...["--max-columns=1", `--context=${Math.floor(context)}`, "--regexp", pattern, "--", ...targets],
  ];
  for await (const records of ripgrep({ ...run, args, separator: "\n" })) {
    yield records.flatMap((record): Hit | [] => {
      const [, file, line, column] = HIT.exec(record) ?? [];
      return file
        ? { path: file.slice("./".length), line: Number(line), column: column ? Number(column) : undefined }
        : [];
    });
  }
}

/** Searches text that the bot has decoded itself, and so always runs on the bot's own machine. */
export async function* searchText(query: Query, path: string, input: AsyncIterable<string>, signal: AbortSignal) {
  for await (const hits of hitsIn(["-"], query, { cwd: "/", signal, input }))
    yield hits.map((hit) => ({ ...hit, path }));
}

/** Undefined for UTF-8 with no zeros at its start, which ripgrep reads exactly as read_file does. */
async function whySkipped(chunks: AsyncGenerator<Buffer>): Promise<Skipped["skipped"] | undefined> {
  try {
    const { sample, whole } = await sampled(chunks);
    const format = formatOf(sample);
    if (format !== "utf-8" || sample.includes(0)) return format === "binary" ? format : "encoded";
    for await (const chunk of sample.length < SAMPLE_BYTES ? [] : whole) {
      if (isPlainAscii(chunk)) continue;
      return encodingOf(await readAhead(whole, chunk.length + JUDGED_BYTES, chunk)) === "utf-8" ? undefined : "encoded";
    }
    return undefined;
  } catch {
    return "unreadable";
  } finally {
    await chunks.return(undefined);
  }
}

export async function* searchFiles(root: string, query: Query, files: string[], signal: AbortSignal) {
  for (let at = 0; at < files.length; at += FILES_PER_RUN) {
    signal.throwIfAborted();
    const batch = files.slice(at, at + FILES_PER_RUN);
    const reasons = await Promise.all(batch.map((path) => whySkipped(readChunks(join(root, path), path, signal))));
    const plain = batch.filter((_, index) => !reasons[index]).map((path) => `./${path}`);
    if (plain.length) yield* hitsIn(plain, query, { cwd: root, signal });
    yield batch.flatMap((path, index): Skipped | [] => (reasons[index] ? { path, skipped: reasons[index] } : []));
  }
}
