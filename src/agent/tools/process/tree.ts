import { readdir, readFile } from "node:fs/promises";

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

/** The live processes that stem from `leader`, by session, parent or mark. Empty where there is no /proc. */
export async function findTree(leader: number, mark: string): Promise<number[]> {
  const read = (id: string, file: string) => readFile(`/proc/${id}/${file}`, "latin1").catch(() => "");
  const ids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
  const tree = new Set<number>();
  const children = new Map<number, number[]>();
  for (let from = 0; from < ids.length; from += 32) {
    await Promise.all(
      ids.slice(from, from + 32).map(async (id) => {
        const stat = await read(id, "stat");
        const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
        if (!state || state === "Z") return;
        children.set(Number(parent), [...(children.get(Number(parent)) ?? []), Number(id)]);
        const belongs = Number(session) === leader || (await read(id, "environ")).includes(`${TREE_VARIABLE}=${mark}`);
        if (belongs) tree.add(Number(id));
      }),
    );
  }
  for (const id of tree) for (const child of children.get(id) ?? []) tree.add(child);
  return [...tree];
}
