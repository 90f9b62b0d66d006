import { existsSync } from "node:fs";
import { lstat, mkdir, readdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isInside } from "../../base/paths.ts";
import { IGNORE_FILE, SAVED_FOLDERS } from "../files.ts";

const SESSION_ID = /^[0-9a-f]{14}$/;

const isInRepository = (folder: string): boolean =>
  existsSync(join(folder, ".git")) || (dirname(folder) !== folder && isInRepository(dirname(folder)));

async function ignore(folder: string): Promise<void> {
  const file = join(folder, IGNORE_FILE.name);
  if (!existsSync(file)) await writeFile(file, IGNORE_FILE.content, { flag: "wx" });
}

async function hideData(dataDir: string, configDir: string, workspaces: string[]): Promise<void> {
  // A folder that holds the team's files too must stay visible.
  if (isInside(configDir, dataDir) || workspaces.includes(dataDir)) return;
  if (!isInRepository(dirname(dataDir)) && !workspaces.some((workspace) => isInside(dataDir, workspace))) return;
  // On Redis, nothing has made the folder yet.
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await ignore(dataDir);
}

/** Earlier releases left no ignore file in a thread's folder of saved files. */
async function hideSaved(folder: string): Promise<void> {
  if (!(await lstat(folder)).isDirectory()) return;
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory() && SESSION_ID.test(entry.name)) await ignore(join(folder, entry.name));
}

/** Keeps the bot's data, and what it has saved in `workspaces`, out of `git status`. What cannot be written is left. */
export async function hideFromGit(dataDir: string, configDir: string, workspaces: string[]): Promise<void> {
  const saved = workspaces.filter(isInRepository).flatMap((root) => SAVED_FOLDERS.map((name) => join(root, name)));
  await Promise.allSettled([hideData(dataDir, configDir, workspaces), ...saved.map(hideSaved)]);
}
