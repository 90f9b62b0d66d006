import { createHash } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import { posix } from "node:path";
import { z } from "zod";
import { fileCaution, writeCaution } from "../../../workspace/cautions.ts";
import type { Effect } from "../../permissions/effect.ts";
import type { ToolContext } from "../tool.ts";

/** The largest file that is edited or diffed, which means holding it in memory. */
export const EDITABLE_BYTES = 4 * 2 ** 20;

export const Path = z.string().min(1);

/** Allow rules see where a path leads. Cautions, deny and ask rules hold for the name as written too. */
export async function fileEffect(kind: "read" | "edit", path: string, { workspace }: ToolContext): Promise<Effect> {
  const { relative } = await workspace.resolve(path);
  const written = posix.isAbsolute(path) ? posix.relative(workspace.root, path) : posix.normalize(path);
  const cautionOf = kind === "read" ? (name: string) => fileCaution(workspace.root, name) : writeCaution;
  const caution = cautionOf(relative) ?? cautionOf(written);
  const aliases = written === relative ? [] : [written];
  const act = { kind, subject: relative, aliases, reads: kind === "read" ? [relative, ...aliases] : [] };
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
): Promise<string> => (await context.workspace.resolve(path)).relative;

export const versionOfBytes = (bytes: Uint8Array): string =>
  createHash("sha256").update(bytes).digest("hex").slice(0, 24);

/** A hash of the content. For a large file, where that would slow every page, its size and times stand in. */
export async function versionOf(file: FileHandle): Promise<string> {
  const { size, mtimeMs, ctimeMs } = await file.stat();
  return size > EDITABLE_BYTES ? `${size}-${mtimeMs}-${ctimeMs}` : versionOfBytes(await file.readFile());
}
