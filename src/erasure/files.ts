import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { z } from "zod";
import { outputFolder } from "../agent/tools/saved.ts";
import { isInside } from "../base/paths.ts";
import { attachmentFolder } from "../workspace/files.ts";
import { readBytes, type Workspace } from "../workspace/workspace.ts";
import type { Phrases } from "./phrases.ts";
import { type ErasedLog, filesIn } from "./thread-log.ts";

const LARGEST_SEARCHED = 20 * 2 ** 20;
const Written = z.object({ path: z.string(), content: z.string().optional() });
const Command = z.object({ command: z.string() });
/** Where a command sends its output. This only picks the files to look at: their times decide. */
const TARGET = /(?:>|\btee\s(?:-a\s)?)\s*(?:"([^"]+)"|'([^']+)'|([^\s;&|<>()]+))/g;
/** A file system's clock may lag by a tick. */
const CLOCK_TICK_MS = 20;

/** The files that the subject attached, those that their runs wrote or edited, and those that their commands sent output to. */
export function filesOf(session: string, { own, runs, state }: ErasedLog) {
  const attached = [...own]
    .flatMap(filesIn)
    .map(({ path }) => path)
    .filter((path) => path.startsWith(`${attachmentFolder(session)}/`));
  const calls = [...state.calls.values()].filter(({ run }) => runs.includes(run));
  const written = calls
    .filter(({ name, result }) => ["write_file", "edit_file"].includes(name) && result?.outcome === "ok")
    .flatMap(({ args }) => Written.safeParse(args).data ?? []);
  const redirected = calls.flatMap(({ name, args, startedAt, result }) => {
    const command = name === "shell" && Command.safeParse(args).data?.command;
    if (!command || startedAt === undefined) return [];
    const [from, to] = [startedAt - CLOCK_TICK_MS, (result?.at ?? Date.now()) + CLOCK_TICK_MS];
    return Array.from(command.matchAll(TARGET), ([, ...target]) => ({ name: basename(target.join("")), from, to }));
  });
  return { attached: [...new Set(attached)], written, redirected };
}
export type Files = ReturnType<typeof filesOf>;

/** Removes the subject's share of a thread's files. Saved results go too, since any of them may repeat the words. */
export const removeShare = (workspace: Workspace, session: string, { attached }: Files): Promise<void> =>
  workspace.remove([...attached, outputFolder(session)]);

/**
 * The written files that are the subject's alone: those in the bot's own folder that nobody has changed since, and that
 * were new if a command wrote them. Any other is the team's work, and is only named.
 */
export async function sortWritten(workspace: Workspace, dataDir: string, { written, redirected }: Files) {
  const own = new Set<string>();
  const isBots = !workspace.place && isInside(workspace.root, dataDir);
  for (const { path, content } of isBots ? written : []) {
    const stored = await readBytes(workspace, path).catch(() => undefined);
    if (stored && String(stored) === content) own.add(path);
  }
  for await (const path of isBots && redirected.length ? filesBelow(workspace.root) : []) {
    const commands = redirected.filter(({ name }) => name === basename(path));
    const times = commands.length ? await stat(path).catch(() => undefined) : undefined;
    if (times && commands.some(({ from, to }) => from <= times.birthtimeMs && times.mtimeMs <= to))
      own.add(relative(workspace.root, path));
  }
  const where = workspace.place ? ` on ${workspace.place}` : "";
  const others = written.filter(({ path }) => !own.has(path)).map(({ path }) => join(workspace.root, path) + where);
  return { own: [...own], others };
}

async function* filesBelow(folder: string): AsyncIterable<string> {
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    if (entry.isDirectory() && entry.name !== "node_modules") yield* filesBelow(join(folder, entry.name));
    if (entry.isFile()) yield join(folder, entry.name);
  }
}

/** The files below a folder of this machine that quote the words. */
export async function* filesQuoting(folder: string, phrases: Phrases): AsyncIterable<string> {
  for await (const path of filesBelow(folder)) {
    const size = (await stat(path).catch(() => undefined))?.size;
    if (size && size <= LARGEST_SEARCHED && phrases.areQuotedIn(await readFile(path, "utf8").catch(() => "")))
      yield path;
  }
}
