import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { lstat, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { decode, type Encoding, encode, encodingOf } from "../../../base/decode.ts";
import { codeOf } from "../../../base/errors.ts";
import { type Format, formatOf, isText } from "../../../workspace/format.ts";
import type { Resolved } from "../../../workspace/local/local-workspace.ts";
import type { ToolContext } from "../tool.ts";
import { EDITABLE_BYTES, versionOf, versionOfBytes } from "./access.ts";
import { countLineFeeds, sampleOf } from "./text.ts";

/** A file about to be written, as it is now. */
export interface FileToWrite extends Resolved {
  version: string;
  /** Absent for a new file. */
  stats?: Stats;
  format?: Format;
  /** Without its byte-order mark. Absent for a new, large or binary file. */
  text?: string;
  encoding: Encoding;
  bom: string;
  crlf: boolean;
  /** Decoding lost bytes, so writing the text back would damage the rest of the file. */
  lossy?: boolean;
}

export async function fileToWrite(path: string, { workspace }: ToolContext): Promise<FileToWrite> {
  if (path.endsWith("/")) throw new Error(`${path} names a folder. Give the path of a file.`);
  const blank = { ...(await workspace.resolve(path)), encoding: "utf-8" as const, bom: "", crlf: false };
  const stats = await lstat(blank.absolute).catch((error) => {
    if (codeOf(error) !== "ENOENT") throw new Error(`${path} cannot be written: part of it is a file, not a folder.`);
  });
  if (!stats) return { ...blank, version: "absent" };
  const file = await workspace.open(path);
  try {
    const bytes = stats.size <= EDITABLE_BYTES ? await file.readFile() : undefined;
    const format = formatOf(await sampleOf(file));
    const found = { ...blank, stats, format, version: bytes ? versionOfBytes(bytes) : await versionOf(file) };
    if (!bytes || !isText(format)) return found;
    const encoding = encodingOf(bytes) ?? "utf-8";
    const all = decode(bytes, encoding);
    const bom = all.startsWith("\ufeff") ? "\ufeff" : "";
    const crlf = all.length - all.replaceAll("\r\n", "\n").length > countLineFeeds(all) / 2;
    const lossy = !encode(all, encoding).equals(bytes);
    return { ...found, text: all.slice(bom.length), encoding, bom, crlf, lossy };
  } finally {
    await file.close();
  }
}

/** A reader, or a restart, finds the old content or the new, never a part of it. */
export async function replace({ absolute, relative, stats }: FileToWrite, bytes: Buffer): Promise<void> {
  const draft = join(dirname(absolute), `.threadhand-${randomUUID()}.tmp`);
  try {
    await mkdir(dirname(absolute), { recursive: true });
    const file = await open(draft, "wx", stats ? 0o600 : 0o666);
    try {
      await file.writeFile(bytes);
      // Only root may give a file away; anyone else becomes its owner, as with any editor.
      if (stats) await file.chown(stats.uid, stats.gid).catch(() => {});
      if (stats) await file.chmod(stats.mode & 0o777);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, absolute);
  } catch (error) {
    await rm(draft, { force: true });
    throw new Error(`${relative} was not written (${codeOf(error)}).`, { cause: error });
  }
}
