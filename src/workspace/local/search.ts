import { spawn } from "node:child_process";
import { stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { oneLine } from "../../base/text.ts";
import type { Resolved, Workspace } from "./local-workspace.ts";

export const SEARCH_MS = 60_000;
const MOST_FILES = 50_000;
const SKIPPED_FOLDERS = [".git", "node_modules"];

interface Run {
  args: string[];
  cwd: string;
  signal: AbortSignal;
  separator: "\n" | "\0";
  input?: AsyncIterable<string>;
}

/** Patterns come from the model, so they run in ripgrep's process, where a slow one holds up nothing and can be ended. */
export async function* ripgrep({ args, cwd, signal, separator, input }: Run): AsyncGenerator<string[]> {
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

export class SearchFailed extends Error {}

export const isFolder = async ({ absolute }: Resolved): Promise<boolean> =>
  (await stat(absolute).catch(() => undefined))?.isDirectory() ?? false;

/** Regular files under a folder, sorted, as paths from the root. Links are not followed; hidden paths are left out. */
export async function listFiles(workspace: Workspace, folder: Resolved, glob: string | undefined, signal: AbortSignal) {
  const skipped = SKIPPED_FOLDERS.filter((name) => !glob?.split("/").includes(name)).map((name) => `!${name}/`);
  const globs = [...(glob ? [glob.replace(/^\.\//, "/").replace(/\/$/, "/**")] : []), ...skipped];
  const args = ["--files", "--no-messages", "--null", "--hidden", "--no-ignore", "--path-separator=/"];
  const isHidden = await workspace.hiddenTest();
  const files: string[] = [];
  const run = { args: [...args, ...globs.map((each) => `--glob=${each}`)], cwd: folder.absolute, signal };
  for await (const names of ripgrep({ ...run, separator: "\0" })) {
    for (const name of names) if (!isHidden(join(folder.absolute, name))) files.push(posix.join(folder.relative, name));
    if (files.length > MOST_FILES) throw new Error(`That covers more than ${MOST_FILES} files. Narrow it down.`);
  }
  return files.sort();
}
