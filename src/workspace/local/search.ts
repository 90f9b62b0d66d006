import { spawn } from "node:child_process";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { oneLine } from "../../base/text.ts";
import { whySkipped } from "../format.ts";
import { type Hit, type Query, SearchFailed, type Skipped } from "../workspace.ts";
import { readChunks } from "./files.ts";

const FILES_PER_RUN = 128;
const HIT = /^([^\0]*)\0(\d+)(?::(\d+):|-)/;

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

export function findFiles(cwd: string, glob: string | undefined, skippedFolders: string[], signal: AbortSignal) {
  const globs = [...(glob ? [glob] : []), ...skippedFolders.map((name) => `!${name}/`)];
  const args = ["--files", "--no-messages", "--null", "--hidden", "--no-ignore", "--path-separator=/"];
  return ripgrep({ args: [...args, ...globs.map((each) => `--glob=${each}`)], cwd, signal, separator: "\0" });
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

export async function* searchFiles(root: string, query: Query, files: string[], signal: AbortSignal) {
  for (let at = 0; at < files.length; at += FILES_PER_RUN) {
    signal.throwIfAborted();
    const batch = files.slice(at, at + FILES_PER_RUN);
    const reasons = await Promise.all(
      // A hit in a file whose name holds a line feed could not be told from the next hit.
      batch.map((path) =>
        path.includes("\n") ? "encoded" : whySkipped(readChunks(join(root, path), path, 0, signal)),
      ),
    );
    const plain = batch.filter((_, index) => !reasons[index]).map((path) => `./${path}`);
    if (plain.length) yield* hitsIn(plain, query, { cwd: root, signal });
    yield batch.flatMap((path, index): Skipped | [] => (reasons[index] ? { path, skipped: reasons[index] } : []));
  }
}
