import { readFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { TREE_VARIABLE } from "./tree.ts";

const MARK = new RegExp(`(?:^|\0)${TREE_VARIABLE}=([\\w-]+) (\\d+) `);

/** The start of a command's mark. It names what the command runs for, and the process that waits for it. */
export const ownerMark = (owner: string): string => `${owner} ${process.pid} `;

/** Empty if the process is gone or is another user's. The start waits for hundreds of these, so it is synchronous. */
function readProc(id: string, file: string): string {
  try {
    return readFileSync(`/proc/${id}/${file}`, "latin1");
  } catch {
    return "";
  }
}

/** The processes of commands whose bot is gone, by the call or run that started each. Only Linux lists them. */
export async function findOrphans(): Promise<Map<string, number[]>> {
  const ids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
  const orphans = new Map<string, number[]>();
  for (const id of ids) {
    const [, owner, bot = ""] = MARK.exec(readProc(id, "environ")) ?? [];
    // A dead process that nobody has collected is still listed, but without a command line.
    if (!owner || readProc(bot, "cmdline")) continue;
    orphans.set(owner, [...(orphans.get(owner) ?? []), Number(id)]);
  }
  return orphans;
}
