import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { type FileHandle, lstat, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, extname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { head } from "../../base/text.ts";
import { isMissing } from "./paths.ts";

const CHUNK_BYTES = 256 * 1024;

/** `name` stands for the file in errors. */
export async function* readChunks(absolute: string, name: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
  const file = await open(absolute, flags).catch((error) => {
    throw new Error(isMissing(error) ? `${name} does not exist.` : `${name} cannot be opened (${codeOf(error)}).`);
  });
  try {
    const stats = await file.stat();
    if (stats.isDirectory()) throw new Error(`${name} is a folder. List it with glob.`);
    if (!stats.isFile()) throw new Error(`${name} is not a regular file.`);
    for (;;) {
      if (signal?.aborted) throw new Error("Stopped.");
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(stats.size + 4096, CHUNK_BYTES)));
      if (bytesRead === 0) return;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/** Writes a temporary file and renames it, so that a reader or a restart finds the old content or the new, never a part. */
export async function replaceFile(absolute: string, bytes: Uint8Array): Promise<void> {
  const temporary = join(dirname(absolute), `.threadhand-${randomUUID()}.tmp`);
  const stats = await lstat(absolute).catch(() => undefined);
  await mkdir(dirname(absolute), { recursive: true });
  const file = await open(temporary, "wx", stats ? 0o600 : 0o666);
  try {
    await file.writeFile(bytes);
    // Only root may give a file away. Anyone else becomes its owner, as with any editor.
    if (stats) await file.chown(stats.uid, stats.gid).catch(() => {});
    if (stats) await file.chmod(stats.mode & 0o777);
    await file.sync();
    await rename(temporary, absolute);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

/** A name that needs no quoting and cannot pass for a flag, a dotfile or a path. */
function safeName(name: string): string {
  const plain = (name.split(/[\\/]/).at(-1) ?? "")
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_")
    .replace(/^[.-]+|\.+$/g, "");
  const extension = head(extname(plain), 12);
  return (head(plain.slice(0, plain.length - extname(plain).length), 64) || "file") + extension;
}

/** Makes a new file in `folder`, under a safe form of `wanted` that is not yet taken. */
export async function createUnique(folder: string, wanted: string): Promise<{ file: FileHandle; unique: string }> {
  await mkdir(folder, { recursive: true });
  const name = safeName(wanted);
  for (let copy = 1; ; copy++) {
    // The number goes before the first dot, so that app.log.gz keeps both its endings.
    const unique = copy === 1 ? name : name.replace(/^[^.]*/, `$&-${copy}`);
    try {
      return { file: await open(join(folder, unique), "wx"), unique };
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}
