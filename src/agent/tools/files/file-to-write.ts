import { decode, type Encoding, encode, encodingOf } from "../../../base/decode.ts";
import { type Format, formatOf, isText } from "../../../workspace/format.ts";
import { type PathInfo, readBytes, type Workspace } from "../../../workspace/workspace.ts";
import { EDITABLE_BYTES, versionOfBytes } from "./access.ts";
import { countLineFeeds, sampleOf } from "./text.ts";

/** A file about to be written, as it is now. */
export interface FileToWrite extends PathInfo {
  exists: boolean;
  version: string;
  format?: Format;
  /** Without its byte-order mark. Absent for a new, large or binary file. */
  text?: string;
  encoding: Encoding;
  bom: string;
  crlf: boolean;
  /** Decoding lost bytes, so writing the text back would damage the rest of the file. */
  lossy?: boolean;
}

export async function fileToWrite(workspace: Workspace, path: string): Promise<FileToWrite> {
  if (path.endsWith("/")) throw new Error(`${path} names a folder. Give the path of a file.`);
  const info = await workspace.resolve(path);
  if (info.kind === "blocked") throw new Error(`${path} cannot be written: part of it is a file, not a folder.`);
  const blank = { ...info, exists: info.kind !== "missing", encoding: "utf-8" as const, bom: "", crlf: false };
  if (!blank.exists) return { ...blank, version: "absent" };
  if (info.bytes > EDITABLE_BYTES)
    return { ...blank, version: info.stamp, format: formatOf(await sampleOf(workspace, path)) };
  const bytes = await readBytes(workspace, path);
  const found = { ...blank, version: versionOfBytes(bytes), format: formatOf(bytes) };
  if (!isText(found.format)) return found;
  const encoding = encodingOf(bytes) ?? "utf-8";
  const all = decode(bytes, encoding);
  const bom = all.startsWith("\ufeff") ? "\ufeff" : "";
  const crlf = all.length - all.replaceAll("\r\n", "\n").length > countLineFeeds(all) / 2;
  const lossy = !encode(all, encoding).equals(bytes);
  return { ...found, text: all.slice(bom.length), encoding, bom, crlf, lossy };
}
