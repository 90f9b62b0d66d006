import type { FileHandle } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { head } from "../../../base/text.ts";
import { codeOf, megabytes, type Workspace } from "../workspace.ts";
import { formatOf, SAMPLE_BYTES } from "./encoding.ts";
import { PDF_BYTES, pdfText } from "./pdf.ts";

const CHUNK_BYTES = 256 * 1024;
const WORD_CHARS = 200;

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

async function* decodeChunks(chunks: AsyncGenerator<Buffer>, signal: AbortSignal): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of chunks) {
    if (!decoder) {
      const format = formatOf(chunk);
      if (format === "binary" || format === "gzip") throw new NotText("It is binary, not text.");
      if (format === "pdf") return yield await pdfText(await gatherPdf(chunk, chunks), signal);
      decoder = new TextDecoder(format);
    }
    yield decoder.decode(chunk, { stream: true });
  }
  yield decoder?.decode() ?? "";
}

async function gatherPdf(first: Buffer, rest: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks = [first];
  let bytes = first.length;
  for await (const chunk of rest) {
    bytes += chunk.length;
    if (bytes > PDF_BYTES) throw new Error(`The PDF is over the limit of ${megabytes(PDF_BYTES)}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A file's text, a piece at a time and with plain line feeds, whatever it is packed or encoded in. */
export async function* readText(workspace: Workspace, path: string, signal: AbortSignal): AsyncGenerator<string> {
  const file = await workspace.open(path);
  try {
    const packed = formatOf(await sampleOf(file)) === "gzip";
    const chunks = packed ? unpack(chunksOf(file, signal), workspace.unpackedBytes, signal) : chunksOf(file, signal);
    let held = "";
    for await (const piece of decodeChunks(chunks, signal)) {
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
