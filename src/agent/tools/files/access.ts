import { createHash } from "node:crypto";
import { posix } from "node:path";
import { z } from "zod";
import { fileCaution, writeCaution } from "../../../workspace/cautions.ts";
import { type PathInfo, readBytes, type Workspace } from "../../../workspace/workspace.ts";
import type { Effect } from "../../permissions/effect.ts";
import type { ToolContext } from "../tool.ts";

/** The largest file that is edited or diffed, which means holding it in memory. */
export const EDITABLE_BYTES = 4 * 2 ** 20;

export const Path = z.string().min(1);

/** Allow rules see where a path leads. Cautions, deny and ask rules hold for the name as written too. */
export async function fileEffect(kind: "read" | "edit", path: string, { workspace }: ToolContext): Promise<Effect> {
  const { path: real } = await workspace.resolve(path);
  const written = posix.isAbsolute(path) ? posix.relative(workspace.root, path) : posix.normalize(path);
  const cautionOf = kind === "read" ? (name: string) => fileCaution(workspace, name) : writeCaution;
  const caution = (await cautionOf(real)) ?? (await cautionOf(written));
  const aliases = written === real ? [] : [written];
  const act = { kind, subject: real, isPath: true, aliases, reads: kind === "read" ? [real, ...aliases] : [] };
  return { acts: [act], ...(caution && { caution }) };
}

export const readEffect = <Input extends { path?: string }>(
  { path = "." }: Input,
  context: ToolContext,
): Promise<Effect> => fileEffect("read", path, context);

/** An approval to read is about one file, so a link that is moved meanwhile voids it. */
export const readFingerprint = async <Input extends { path?: string }>(
  { path = "." }: Input,
  context: ToolContext,
): Promise<string> => (await context.workspace.resolve(path)).path;

export const versionOfBytes = (bytes: Uint8Array): string =>
  createHash("sha256").update(bytes).digest("hex").slice(0, 24);

/** A hash of the content. For a large file, where that would slow every page, its stamp stands in. */
export const versionOf = async (workspace: Workspace, { path, bytes, stamp }: PathInfo): Promise<string> =>
  bytes > EDITABLE_BYTES ? stamp : versionOfBytes(await readBytes(workspace, path));
