import { execFile } from "node:child_process";
import { lstat, readdir, readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { promisify } from "node:util";
import { isInside } from "../../base/paths.ts";
import { type Disk, hiddenTest, isValidPath, type Located } from "../disk.ts";
import { follow, followHidden, isMissing, kindOf } from "./paths.ts";
import { baseEnvironment } from "./process/environment.ts";

const MOST_STEPS = 500;

const absent = () => undefined;

function trace(path: string): Pick<Located, "target" | "unstable"> {
  let [steps, unstable] = [0, false];
  try {
    const target = follow("/", path, (step) => {
      unstable ||= isInside(step, "/proc") || ++steps >= MOST_STEPS;
    });
    return { target, unstable };
  } catch {
    return {};
  }
}

async function locate(path: string, textBytes = -1): Promise<Located> {
  if (!isValidPath(path)) return {};
  const real = await realpath(path).catch(absent);
  const traced = trace(path);
  // Only `realpath` gives the letter case that is on the disk.
  const target = traced.target && (real ?? traced.target);
  const stats = target ? await stat(target).catch(absent) : undefined;
  const text = target && stats?.isFile() && stats.size <= textBytes ? await readFile(target, "latin1") : undefined;
  return { target, targetKind: stats && kindOf(stats), unstable: traced.unstable, text };
}

export const localDisk = (root: string, hidden: string[]): Disk => ({
  root,
  home: homedir(),
  hidden,
  isHidden: hiddenTest(root, followHidden(root, hidden)),
  kinds: (paths) => Promise.all(paths.map((path) => lstat(path).then(kindOf, absent))),
  async locate(paths, textBytes) {
    const located = [];
    for (const path of paths) located.push(await locate(path, textBytes));
    return located;
  },
  async entries(folders, most) {
    const listings = [];
    let left = most;
    for (const folder of folders) {
      const read = () => readdir(folder, { withFileTypes: true }).catch((error) => (isMissing(error) ? [] : undefined));
      const entries = left < 0 ? undefined : await read();
      left -= entries?.length ?? 0;
      listings.push(entries?.map((entry) => ({ name: entry.name, kind: kindOf(entry) })));
    }
    return listings;
  },
  async git(cwd, args, env, input) {
    const options = { cwd, env: { ...baseEnvironment(), ...env }, timeout: 5000, maxBuffer: 4_000_000 };
    const running = promisify(execFile)("git", args, options);
    // If git has already ended, its exit code reports that.
    running.child.stdin?.on("error", () => {}).end(input);
    return (await running).stdout;
  },
});
