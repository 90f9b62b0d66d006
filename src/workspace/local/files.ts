import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { lstat, mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { NewFile } from "../confined-workspace.ts";
import type { SavedFile } from "../workspace.ts";
import { isMissing } from "./paths.ts";

const CHUNK_BYTES = 256 * 1024;
const LINE_FEED = 10;

/** `name` stands for the file in errors. */
export async function* readChunks(
  absolute: string,
  name: string,
  from: number,
  signal?: AbortSignal,
): AsyncGenerator<Buffer> {
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
  const file = await open(absolute, flags).catch((error) => {
    throw new Error(isMissing(error) ? `${name} does not exist.` : `${name} cannot be opened (${codeOf(error)}).`);
  });
  try {
    const stats = await file.stat();
    if (stats.isDirectory()) throw new Error(`${name} is a folder. List it with glob.`);
    if (!stats.isFile()) throw new Error(`${name} is not a regular file.`);
    for (let position = from; ; ) {
      if (signal?.aborted) throw new Error("Stopped.");
      const buffer = Buffer.allocUnsafe(Math.min(stats.size + 4096, CHUNK_BYTES));
      const { bytesRead } = await file.read(buffer, { position });
      if (bytesRead === 0) return;
      position += bytesRead;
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

export async function createFile(absolute: string): Promise<NewFile | undefined> {
  await mkdir(dirname(absolute), { recursive: true });
  try {
    const file = await open(absolute, "wx");
    return { write: (bytes) => file.writeFile(bytes), close: () => file.close() };
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    return undefined;
  }
}

export async function walkFiles(absolute: string): Promise<SavedFile[]> {
  const [paths, files]: [string[], SavedFile[]] = [[absolute], []];
  for (const path of paths) {
    const stats = await lstat(path).catch(() => undefined);
    if (stats?.isFile()) files.push({ path, bytes: stats.size, modifiedAt: stats.mtimeMs });
    const names = stats?.isDirectory() ? await readdir(path).catch(() => []) : [];
    for (const name of names) paths.push(join(path, name));
  }
  return files;
}

export async function countLines(chunks: AsyncIterable<Buffer>, from: number, most: number) {
  let [lines, byte] = [0, from];
  for await (const chunk of most > 0 ? chunks : []) {
    for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1)) {
      if (++lines === most) return { lines, byte: byte + at + 1 };
    }
    byte += chunk.length;
  }
  return { lines, byte };
}
