import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { outputFolder } from "../agent/tools/saved.ts";
import { isInside } from "../base/paths.ts";
import { attachmentFolder } from "../workspace/files.ts";
import { readBytes, type Workspace } from "../workspace/workspace.ts";
import type { Phrases } from "./phrases.ts";
import { type ErasedLog, filesIn } from "./thread-log.ts";

const LARGEST_SEARCHED = 20 * 2 ** 20;
const Written = z.object({ path: z.string(), content: z.string().optional() });

/** The files that the subject attached, and those that their runs wrote or edited. */
export function filesOf(session: string, { own, runs, state }: ErasedLog) {
  const attached = [...own]
    .flatMap(filesIn)
    .map(({ path }) => path)
    .filter((path) => path.startsWith(`${attachmentFolder(session)}/`));
  const written = [...state.calls.values()]
    .filter(
      ({ run, name, result }) =>
        ["write_file", "edit_file"].includes(name) && result?.outcome === "ok" && runs.includes(run),
    )
    .flatMap(({ args }) => Written.safeParse(args).data ?? []);
  return { attached: [...new Set(attached)], written };
}
export type Files = ReturnType<typeof filesOf>;

/** Removes the subject's share of a thread's files. Saved results go too, since any of them may repeat the words. */
export const removeShare = (workspace: Workspace, session: string, { attached }: Files): Promise<void> =>
  workspace.remove([...attached, outputFolder(session)]);

/**
 * The written files that are the subject's alone: those in the bot's own folder that nobody has changed since. Any other is
 * part of the team's work, and is only named.
 */
export async function sortWritten(workspace: Workspace, dataDir: string, { written }: Files) {
  const own = new Set<string>();
  const isBots = !workspace.place && isInside(workspace.root, dataDir);
  for (const { path, content } of isBots ? written : []) {
    const stored = await readBytes(workspace, path).catch(() => undefined);
    if (stored && String(stored) === content) own.add(path);
  }
  const where = workspace.place ? ` on ${workspace.place}` : "";
  const others = written.filter(({ path }) => !own.has(path)).map(({ path }) => join(workspace.root, path) + where);
  return { own: [...own], others };
}

/** The files below a folder of this machine that quote the words. */
export async function* filesQuoting(folder: string, phrases: Phrases): AsyncIterable<string> {
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && entry.name !== "node_modules") yield* filesQuoting(path, phrases);
    const size = entry.isFile() ? (await stat(path).catch(() => undefined))?.size : undefined;
    if (size && size <= LARGEST_SEARCHED && phrases.areQuotedIn(await readFile(path, "utf8").catch(() => "")))
      yield path;
  }
}
