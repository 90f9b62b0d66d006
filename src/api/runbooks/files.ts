import { chmod, link, lstat, mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { runbookFiles, runbookName } from "../../agent/runbooks/files.ts";
import { decodeText } from "../../base/decode.ts";
import { randomId } from "../../base/ids.ts";
import { Problem } from "../problem.ts";

export interface RunbookFile {
  path: string;
  source: string;
}

/** A name is only ever compared with those of the folder's files, so it cannot lead out of the folder. */
export async function findFile(folder: string | undefined, name: string): Promise<RunbookFile | undefined> {
  const path = (await runbookFiles(folder)).find((each) => runbookName(each) === name);
  return path === undefined ? undefined : { path, source: decodeText(await readFile(path)) };
}

/** A link may lead anywhere, and is the operator's way to manage that runbook. */
export async function requirePlainFile({ path }: RunbookFile): Promise<void> {
  if (!(await lstat(path)).isFile())
    throw new Problem(409, "This runbook is a link to a file elsewhere. Have an operator change it there.");
}

/** A reader finds the old file or the new one, never a part. Unless `replaces`, it fails if there is a file. */
export async function writeWhole(path: string, source: string, replaces: boolean): Promise<void> {
  const draft = join(dirname(path), `.${randomId()}.tmp`);
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(draft, source, { flag: "wx", flush: true });
    if (replaces) await chmod(draft, (await stat(path)).mode);
    await (replaces ? rename : link)(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
