import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";

/** Every descendant inherits this variable, so it marks even those that left the process group. */
export const TREE_VARIABLE = "THREADHAND_PROCESS";

/** A negative id names a process group. */
export function signalProcess(id: number, signal: NodeJS.Signals): void {
  try {
    process.kill(id, signal);
  } catch {
    // It has ended already.
  }
}

interface Listed {
  id: number;
  parent: number;
  /** It is in the leader's session or group, or carries the mark. */
  belongs: boolean;
}

async function listFromProc(leader: number, marked: string): Promise<Listed[]> {
  const read = (id: string, file: string) => readFile(`/proc/${id}/${file}`, "latin1").catch(() => "");
  const ids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
  const listed: Listed[] = [];
  for (let from = 0; from < ids.length; from += 32) {
    await Promise.all(
      ids.slice(from, from + 32).map(async (id) => {
        const stat = await read(id, "stat");
        const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
        if (!state || state === "Z") return;
        const belongs = Number(session) === leader || (await read(id, "environ")).includes(marked);
        listed.push({ id: Number(id), parent: Number(parent), belongs });
      }),
    );
  }
  return listed;
}

/** With `e`, ps shows each environment after its command. */
async function listFromPs(leader: number, marked: string): Promise<Listed[]> {
  const columns = ["pid=", "ppid=", "pgid=", "command="].flatMap((column) => ["-o", column]);
  const listing = promisify(execFile)("ps", ["axeww", ...columns], { timeout: 5000, maxBuffer: 64 * 2 ** 20 });
  const { stdout } = await listing.catch(() => ({ stdout: "" }));
  return Array.from(stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) .*/gm), ([line, id, parent, group]) => ({
    id: Number(id),
    parent: Number(parent),
    belongs: Number(group) === leader || line.includes(marked),
  }));
}

/** The live processes that stem from `leader`, by session, parent or mark. Only Linux lists them in /proc. */
export async function findTree(leader: number, mark: string): Promise<number[]> {
  const list = process.platform === "linux" ? listFromProc : listFromPs;
  const listed = await list(leader, `${TREE_VARIABLE}=${mark}`);
  const tree = new Set(listed.filter(({ belongs }) => belongs).map(({ id }) => id));
  const children = new Map<number, number[]>();
  for (const { id, parent } of listed) children.set(parent, [...(children.get(parent) ?? []), id]);
  for (const id of tree) for (const child of children.get(id) ?? []) tree.add(child);
  return [...tree];
}
