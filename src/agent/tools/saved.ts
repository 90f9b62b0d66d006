import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { KeyedMutex } from "../../base/async.ts";
import { megabytes } from "../../base/units.ts";
import { SECRETS_FOLDER } from "../../workspace/cautions.ts";
import type { FileRef } from "../../workspace/files.ts";
import type { Workspace } from "../../workspace/local/local-workspace.ts";

const FOLDER = "tool-output";
/** A newer file may still be growing, or waiting to be posted. */
const KEPT_AT_LEAST_MS = 5 * 60_000;
/** Other processes and retention change the folder too, so a count holds only this long. */
const COUNT_HOLDS_MS = 60_000;
/** Removing more than is needed spares the next chunks another count. */
const FULL_AFTER_REMOVAL = 0.9;

/** Where a session's long results, and the copies of what it viewed or sent, stay until retention removes them. */
export const outputFolder = (session: string): string => `${FOLDER}/${session}`;

export interface Saver {
  workspace: Workspace;
  session: string;
  /** The call shows a file that it takes a person to read, so what it saves takes one too. */
  restricted?: boolean;
}

const counts = new Map<string, { bytes: number; at: number }>();
const counting = new KeyedMutex();

/** Oldest first. Links are not followed. */
async function filesIn(top: string) {
  const files: { path: string; size: number; mtimeMs: number }[] = [];
  const paths = [top];
  for (const path of paths) {
    const stats = await lstat(path).catch(() => undefined);
    if (stats?.isFile()) files.push({ path, size: stats.size, mtimeMs: stats.mtimeMs });
    for (const name of stats?.isDirectory() ? await readdir(path).catch(() => []) : []) paths.push(join(path, name));
  }
  return files.sort((one, other) => one.mtimeMs - other.mtimeMs);
}

/** Counts `wanted` more bytes against the workspace's limit, and removes the oldest files if that makes them fit. */
async function makeRoom({ root, savedBytes }: Workspace, wanted: number): Promise<void> {
  let count = counts.get(root);
  if (!count || count.bytes + wanted > savedBytes || Date.now() - count.at > COUNT_HOLDS_MS) {
    const files = await filesIn(join(root, FOLDER));
    count = { bytes: files.reduce((total, { size }) => total + size, 0), at: Date.now() };
    counts.set(root, count);
    for (const { path, size, mtimeMs } of count.bytes + wanted > savedBytes ? files : []) {
      if (count.bytes + wanted <= savedBytes * FULL_AFTER_REMOVAL || mtimeMs > Date.now() - KEPT_AT_LEAST_MS) break;
      await rm(path, { force: true });
      count.bytes -= size;
    }
  }
  if (count.bytes + wanted > savedBytes) {
    throw new Error(
      `Recent tool output fills its ${megabytes(savedBytes)} (limits.savedOutputMb). Try in five minutes.`,
    );
  }
  count.bytes += wanted;
}

/** Saves a result, or a copy of a file, within the workspace's limit on all such files. */
export function saveOutput(
  { workspace, session, restricted }: Saver,
  name: string,
  content: AsyncIterable<Uint8Array> | Uint8Array,
  options: { mediaType: string; maxBytes: number },
): Promise<FileRef> {
  async function* counted() {
    for await (const chunk of content instanceof Uint8Array ? [content] : content) {
      await counting.run(() => makeRoom(workspace, chunk.length), workspace.root);
      yield chunk;
    }
  }
  const folder = outputFolder(session) + (restricted ? `/${SECRETS_FOLDER}` : "");
  return workspace.save(folder, name, counted(), options);
}
