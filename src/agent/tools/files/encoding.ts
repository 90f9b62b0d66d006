import { isUtf8 } from "node:buffer";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be" | "windows-1252";
export type Format = Encoding | "gzip" | "pdf" | "binary";

/** How much of a file's start tells its format. */
export const SAMPLE_BYTES = 16_384;

const count = (bytes: Buffer, test: (byte: number, at: number) => boolean): number =>
  bytes.reduce((total, byte, at) => total + Number(test(byte, at)), 0);

/** Judges by content, since names lie. */
export function formatOf(start: Buffer): Format {
  const sample = start.subarray(0, SAMPLE_BYTES);
  const magic = sample.toString("latin1", 0, 5);
  if (magic.startsWith("\x1f\x8b")) return "gzip";
  if (magic === "%PDF-") return "pdf";
  if (magic.startsWith("\xff\xfe")) return "utf-16le";
  if (magic.startsWith("\xfe\xff")) return "utf-16be";
  if (sample.includes(0)) {
    const zeros = count(sample, (byte) => byte === 0);
    const odd = count(sample, (byte, at) => byte === 0 && at % 2 === 1);
    // A log can hold runs of zeros after a crash or a rotation; other control codes mark a real binary.
    const controls = count(sample, (byte) => byte > 0 && byte < 9);
    if (controls > (sample.length - zeros) / 100) return "binary";
    if (zeros > sample.length / 4 && odd > zeros * 0.9) return "utf-16le";
    if (zeros > sample.length / 4 && odd < zeros * 0.1) return "utf-16be";
  }
  if (isUtf8(sample)) return "utf-8";
  // One stray byte, or a sample that ends inside a character, does not make a file legacy text.
  const text = new TextDecoder().decode(sample, { stream: true });
  return text.includes("\ufffd") && !/[\u0080-\ufefe\uff00-\ufffc]/.test(text) ? "windows-1252" : "utf-8";
}

export const isText = (format: Format): format is Encoding => !["gzip", "pdf", "binary"].includes(format);

/** Keeps a byte-order mark as the first character. Without `stream`, Node 20 reads windows-1252 as Latin-1. */
export const decode = (bytes: Uint8Array, encoding: Encoding): string =>
  new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes, { stream: encoding === "windows-1252" });

export function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === "utf-8") return Buffer.from(text);
  if (encoding === "utf-16le") return Buffer.from(text, "utf16le");
  if (encoding === "utf-16be") return Buffer.from(text, "utf16le").swap16();
  const everyByte = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const alphabet = decode(everyByte, encoding);
  const narrowed = text.replace(/[\u0080-\u{10ffff}]/gu, (character) => {
    if (alphabet.includes(character)) return String.fromCharCode(alphabet.indexOf(character));
    throw new Error(`The file is in ${encoding}, which cannot hold "${character}".`);
  });
  return Buffer.from(narrowed, "latin1");
}

const IMAGES: [RegExp, string][] = [
  [/^\x89PNG/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
];

/** The media type, if the bytes begin an image that models accept. */
export const imageTypeOf = (start: Buffer): string | undefined =>
  IMAGES.find(([magic]) => magic.test(start.toString("latin1", 0, 12)))?.[1];
