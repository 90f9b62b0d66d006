import type { FileHandle } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { decoderFor, encodingOf, isPlainAscii, JUDGED_BYTES } from "../../../base/decode.ts";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { head } from "../../../base/text.ts";
import { megabytes } from "../../../base/units.ts";
import { formatOf, isText, SAMPLE_BYTES } from "../../../workspace/format.ts";
import type { Workspace } from "../../../workspace/local/local-workspace.ts";
import { documentText } from "./document.ts";

const CHUNK_BYTES = 256 * 1024;
const WORD_CHARS = 200;

/** A file has no text that can be read. The message follows the file's name. */
export class NotText extends Error {}

export async function* chunksOf(file: FileHandle, signal: AbortSignal): AsyncGenerator<Buffer> {
  for (let position = 0; ; ) {
    if (signal.aborted) throw new Error("Stopped.");
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

export async function sampleOf(file: FileHandle): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(SAMPLE_BYTES), 0, SAMPLE_BYTES, 0);
  return buffer.subarray(0, bytesRead);
}

async function* unpack(packed: AsyncIterable<Buffer>, limit: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  let bytes = 0;
  try {
    // A fault reaches the loop below, so the callback has nothing left to do.
    for await (const chunk of pipeline(Readable.from(packed), createGunzip({ chunkSize: CHUNK_BYTES }), () => {})) {
      if (signal.aborted) throw new Error("Stopped.");
      bytes += chunk.length;
      if (bytes > limit) throw new Error(`It unpacks to more than the limit of ${megabytes(limit)}.`);
      yield chunk;
    }
  } catch (error) {
    if (!String(codeOf(error)).startsWith("Z_")) throw error;
    yield Buffer.from("\n[The .gz file is damaged or cut short here.]\n");
  }
}

/** Joins the next chunks to `start` until there are `length` bytes, or no more. */
async function extend(start: Buffer, chunks: AsyncIterator<Buffer>, length: number): Promise<Buffer> {
  let bytes = start;
  while (bytes.length < length) {
    const { done, value } = await chunks.next();
    if (done) break;
    bytes = Buffer.concat([bytes, value]);
  }
  return bytes;
}

async function* decodeChunks(chunks: AsyncGenerator<Buffer>): AsyncGenerator<string> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  for await (const chunk of chunks) {
    if (decoder || isPlainAscii(chunk)) {
      yield decoder?.write(chunk) ?? chunk.toString();
      continue;
    }
    const telling = await extend(chunk, chunks, chunk.length + JUDGED_BYTES);
    decoder = decoderFor(encodingOf(telling) ?? "utf-8");
    yield decoder.write(telling).replace(/^\ufeff+/, "");
  }
  yield decoder?.end() ?? "";
}

async function* textOf(
  chunks: AsyncGenerator<Buffer>,
  workspace: Workspace,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const start = await extend(Buffer.alloc(0), chunks, SAMPLE_BYTES);
  async function* whole() {
    yield start;
    yield* chunks;
  }
  try {
    const format = formatOf(start);
    if (isText(format)) return yield* decodeChunks(whole());
    if (format !== "pdf" && format !== "office") throw new NotText("is binary, not text.");
    yield await documentText(format, whole(), workspace.unpackedBytes, signal).catch((error) => {
      if (format === "pdf" || signal.aborted) throw error;
      throw new NotText(`cannot be read as a Word or Excel file. ${messageOf(error)}`);
    });
  } finally {
    await chunks.return(undefined);
  }
}

/** Whether a file is text in UTF-8 with no zeros at its start, which any program reads as `readText` does. */
export async function isPlainUtf8(file: FileHandle, sample: Buffer, signal: AbortSignal): Promise<boolean> {
  if (sample.includes(0) || formatOf(sample) !== "utf-8") return false;
  if (sample.length < SAMPLE_BYTES) return true;
  const chunks = chunksOf(file, signal);
  for await (const chunk of chunks) {
    if (!isPlainAscii(chunk)) return encodingOf(await extend(chunk, chunks, chunk.length + JUDGED_BYTES)) === "utf-8";
  }
  return true;
}

/** A file's text, a piece at a time and with plain line feeds, whatever it is packed or encoded in. */
export async function* readText(workspace: Workspace, path: string, signal: AbortSignal): AsyncGenerator<string> {
  const file = await workspace.open(path);
  try {
    const packed = formatOf(await sampleOf(file)) === "gzip";
    const chunks = packed ? unpack(chunksOf(file, signal), workspace.unpackedBytes, signal) : chunksOf(file, signal);
    let held = "";
    for await (const piece of textOf(chunks, workspace, signal)) {
      const text = held + piece;
      held = text.endsWith("\r") ? "\r" : "";
      yield (held ? text.slice(0, -1) : text).replaceAll("\r\n", "\n").replace(/\0+/g, "");
    }
    yield held;
  } finally {
    await file.close();
  }
}

/** Cuts between words where one ends nearby, since redaction would not know half a token. */
export function headAtWord(text: string, length: number): string {
  const start = head(text, length);
  if (start.length === text.length) return text;
  const from = Math.max(0, start.length - WORD_CHARS);
  const gap = start.slice(from).search(/[\s"',;][^\s"',;]*$/);
  return gap < 0 ? start : start.slice(0, from + gap + 1);
}

export function countLineFeeds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
