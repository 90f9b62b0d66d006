import { type Encoding, encodingOf } from "../base/decode.ts";

export type Format = Encoding | "gzip" | "pdf" | "office" | "binary";

/** An Office file is a zip archive that begins with one of these parts. */
const OFFICE_PART = /^(\[Content_Types\]|\[trash\]|(_rels|docProps|customXml|word|xl)\/)/;
const ZIP_HEADER_BYTES = 30;

/** How much of a file's start tells its format. */
export const SAMPLE_BYTES = 16_384;

/** Judges by content, since names lie. Text may show its real encoding only later. */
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
