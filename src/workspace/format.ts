import { type Encoding, encodingOf, isPlainAscii, JUDGED_BYTES } from "../base/decode.ts";
import type { Skipped } from "./workspace.ts";

export type Format = Encoding | "gzip" | "pdf" | "office" | "binary";

/** An Office file is a zip archive that begins with one of these parts. */
const OFFICE_PART = /^(\[Content_Types\]|\[trash\]|(_rels|docProps|customXml|word|xl)\/)/;
const ZIP_HEADER_BYTES = 30;

/** How much of a file's start tells its format. */
const SAMPLE_BYTES = 16_384;

/** Judges by content, since names lie. A text that starts in ASCII may show its real encoding only further on. */
export function formatOf(start: Buffer): Format {
  const magic = start.toString("latin1", 0, 48);
  if (magic.startsWith("\x1f\x8b")) return "gzip";
  if (magic.startsWith("%PDF-")) return "pdf";
  if (magic.startsWith("PK\x03\x04")) return OFFICE_PART.test(magic.slice(ZIP_HEADER_BYTES)) ? "office" : "binary";
  return encodingOf(start.subarray(0, SAMPLE_BYTES)) ?? "binary";
}

export const isText = (format: Format): format is Encoding => !["gzip", "pdf", "office", "binary"].includes(format);

const IMAGES: [RegExp, string][] = [
  [/^\x89PNG/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
];

/** The media type, if the bytes begin an image that models accept. */
export const imageTypeOf = (start: Buffer): string | undefined =>
  IMAGES.find(([magic]) => magic.test(start.toString("latin1", 0, 12)))?.[1];

/** Joins the next chunks to `start` until there are `length` bytes, or no more. */
export async function readAhead(chunks: AsyncIterator<Buffer>, length: number, start: Buffer = Buffer.alloc(0)) {
  let bytes = start;
  while (bytes.length < length) {
    const { done, value } = await chunks.next();
    if (done) break;
    bytes = bytes.length ? Buffer.concat([bytes, value]) : value;
  }
  return bytes;
}

/** The first bytes of a stream, enough for `formatOf`, and the whole stream again. The caller still ends `chunks`. */
export async function sampled(chunks: AsyncGenerator<Buffer>) {
  const sample = await readAhead(chunks, SAMPLE_BYTES);
  async function* whole() {
    yield sample;
    yield* chunks;
  }
  return { sample: sample.subarray(0, SAMPLE_BYTES), whole: whole() };
}

/** Undefined for UTF-8 with no zeros at its start, which a search reads exactly as read_file does. */
export async function whySkipped(chunks: AsyncGenerator<Buffer>): Promise<Skipped["skipped"] | undefined> {
  try {
    const { sample, whole } = await sampled(chunks);
    const format = formatOf(sample);
    if (format !== "utf-8" || sample.includes(0)) return format === "binary" ? format : "encoded";
    for await (const chunk of sample.length < SAMPLE_BYTES ? [] : whole) {
      if (isPlainAscii(chunk)) continue;
      return encodingOf(await readAhead(whole, chunk.length + JUDGED_BYTES, chunk)) === "utf-8" ? undefined : "encoded";
    }
    return undefined;
  } catch {
    return "unreadable";
  } finally {
    await chunks.return(undefined);
  }
}
