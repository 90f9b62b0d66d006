import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { decoderFor, encodingOf, isPlainAscii, JUDGED_BYTES } from "../../../base/decode.ts";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { head } from "../../../base/text.ts";
import { megabytes } from "../../../base/units.ts";
import { formatOf, isText, readAhead, sampled } from "../../../workspace/format.ts";
import type { Workspace } from "../../../workspace/workspace.ts";
import { documentText } from "./document.ts";

const CHUNK_BYTES = 256 * 1024;
const WORD_CHARS = 200;

/** A file has no text that can be read. The message follows the file's name. */
export class NotText extends Error {}

/** Hears of an encoding that is only a guess, once the text has reached its first character beyond ASCII. */
export type OnGuess = (encoding: string) => void;

/** A file's first bytes, enough to tell its format. */
export async function sampleOf(workspace: Workspace, path: string): Promise<Buffer> {
  const chunks = workspace.read(path);
  return (await sampled(chunks).finally(() => chunks.return(undefined))).sample;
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

async function* decodeChunks(chunks: AsyncGenerator<Buffer>, onGuess?: OnGuess): AsyncGenerator<string> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  for await (const chunk of chunks) {
    if (decoder || isPlainAscii(chunk)) {
      yield decoder?.write(chunk) ?? chunk.toString();
      continue;
    }
    const judged = await readAhead(chunks, chunk.length + JUDGED_BYTES, chunk);
    const encoding = encodingOf(judged) ?? "utf-8";
    if (!encoding.startsWith("utf-")) onGuess?.(encoding);
    decoder = decoderFor(encoding);
    yield decoder.write(judged).replace(/^\ufeff+/, "");
  }
  yield decoder?.end() ?? "";
}

async function* textOf(chunks: AsyncGenerator<Buffer>, limit: number, signal: AbortSignal, onGuess?: OnGuess) {
  try {
    const { sample, whole } = await sampled(chunks);
    const format = formatOf(sample);
    if (isText(format)) return yield* decodeChunks(whole, onGuess);
    if (format !== "pdf" && format !== "office") throw new NotText("is binary, not text.");
    yield await documentText(format, whole, limit, signal).catch((error) => {
      if (format === "pdf" || signal.aborted) throw error;
      throw new NotText(`cannot be read as a Word or Excel file. ${messageOf(error)}`);
    });
  } finally {
    await chunks.return(undefined);
  }
}

async function* withLineFeeds(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let held = "";
  for await (const piece of pieces) {
    const text = held + piece;
    held = text.endsWith("\r") ? "\r" : "";
    yield (held ? text.slice(0, -1) : text).replaceAll("\r\n", "\n").replace(/\0+/g, "");
  }
  yield held;
}

/** As `readText`, for a part of a file that is known to be plain text. */
export const plainText = (chunks: AsyncGenerator<Buffer>, onGuess?: OnGuess) =>
  withLineFeeds(decodeChunks(chunks, onGuess));

/** A file's text, a piece at a time and with plain line feeds, whatever it is packed or encoded in. */
export async function* readText(workspace: Workspace, path: string, signal: AbortSignal, onGuess?: OnGuess) {
  const [file, limit] = [workspace.read(path, signal), workspace.limits.unpackedBytes];
  try {
    const { sample, whole } = await sampled(file);
    const chunks = formatOf(sample) === "gzip" ? unpack(whole, limit, signal) : whole;
    yield* withLineFeeds(textOf(chunks, limit, signal, onGuess));
  } finally {
    await file.return(undefined);
  }
}

/** The start of `text`, cut between words if one ends nearby. */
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
