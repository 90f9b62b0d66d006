import { KeyedMutex } from "../../base/async.ts";
import { megabytes } from "../../base/units.ts";
import { SECRETS_FOLDER } from "../../workspace/cautions.ts";
import type { FileRef } from "../../workspace/files.ts";
import type { Content, SaveOptions, Workspace } from "../../workspace/workspace.ts";
import type { ToolContext } from "./tool.ts";

const FOLDER = "tool-output";
/** A file younger than this is never removed. It may still be growing, or waiting to be posted. */
const KEPT_AT_LEAST_MS = 5 * 60_000;
/** How long the folder's measured size is trusted. Other processes and retention change the folder too. */
const COUNT_HOLDS_MS = 60_000;
/** Old files are removed down to this share of the limit, so that the next chunks fit without a new count. */
const FULL_AFTER_REMOVAL = 0.9;

/** Where a session's long results, and the copies of what it viewed or sent, stay until retention removes them. */
export const outputFolder = (session: string): string => `${FOLDER}/${session}`;

export type SaveContext = Pick<ToolContext, "workspace" | "session" | "restricted">;

const counts = new Map<string, { bytes: number; at: number }>();
const counting = new KeyedMutex();

/** Counts `wanted` more bytes against the workspace's limit, and removes the oldest files if that makes them fit. */
async function reserve(workspace: Workspace, wanted: number): Promise<void> {
  const { savedBytes } = workspace.limits;
  let count = counts.get(workspace.root);
  if (!count || count.bytes + wanted > savedBytes || Date.now() - count.at > COUNT_HOLDS_MS) {
    const files = await workspace.listSaved(FOLDER);
    count = { bytes: files.reduce((total, { bytes }) => total + bytes, 0), at: Date.now() };
    const oldest: string[] = [];
    for (const { path, bytes, modifiedAt } of count.bytes + wanted > savedBytes ? files : []) {
      if (count.bytes + wanted <= savedBytes * FULL_AFTER_REMOVAL || modifiedAt > Date.now() - KEPT_AT_LEAST_MS) break;
      oldest.push(path);
      count.bytes -= bytes;
    }
    if (oldest.length) await workspace.remove(oldest);
    counts.set(workspace.root, count);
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
  { workspace, session, restricted }: SaveContext,
  name: string,
  content: Content,
  options: SaveOptions,
): Promise<FileRef> {
  async function* counted() {
    for await (const chunk of content instanceof Uint8Array ? [content] : content) {
      await counting.run(() => reserve(workspace, chunk.length), workspace.root);
      yield chunk;
    }
  }
  const folder = outputFolder(session) + (restricted ? `/${SECRETS_FOLDER}` : "");
  return workspace.save(folder, name, counted(), options);
}
