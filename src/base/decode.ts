import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { StringDecoder } from "node:string_decoder";

/** The libraries are loaded only for text that is not UTF-8, since the detector's model is large. */
const load = createRequire(import.meta.url);
const iconv = (): typeof import("iconv-lite") => load("iconv-lite");

/**
 * The encodings that are read: the detector's name for each, and the label that decoders know. EUC-KR is left
 * out, because the detector takes short GBK for it.
 */
const ENCODINGS = {
  "utf-8": "utf-8",
  "utf-16-le": "utf-16le",
  "utf-16-be": "utf-16be",
  cp1251: "windows-1251",
  cp1252: "windows-1252",
  cp1253: "windows-1253",
  cp1255: "windows-1255",
  cp1256: "windows-1256",
  cp932: "shift_jis",
  euc_jis_2004: "euc-jp",
  gb18030: "gb18030",
  big5hkscs: "big5",
} as const;
export type Encoding = (typeof ENCODINGS)[keyof typeof ENCODINGS];

const BYTE_ORDER_MARKS: Record<string, Encoding> = { fffe: "utf-16le", feff: "utf-16be" };
const [ESCAPE, SPACE] = [0x1b, 0x20];

/** How much is judged, from the first byte that is not plain ASCII. */
export const JUDGED_BYTES = 65_536;

/** Such bytes read the same in every encoding, so they say nothing about it. */
export const isPlainAscii = (bytes: Buffer): boolean => isAscii(bytes) && !bytes.includes(0);

/** A log may be cut in the middle of a character, which must not garble the rest of it. */
function isMostlyUtf8(bytes: Buffer): boolean {
  const beyondAscii = bytes.toString().replace(/\p{ASCII}+/gu, "");
  return beyondAscii.replaceAll("\ufffd", "").length * 2 >= beyondAscii.length;
}

/** A lone accent is a letter in every single-byte encoding. Below this confidence, the commonest one is taken. */
const LEAST_CONFIDENCE = 0.03;

/**
 * The one place that tells an encoding. Valid UTF-8 and a byte order mark are certain. Anything else is the detector's
 * guess, which can be wrong. Undefined if the bytes are not text.
 */
export function encodingOf(bytes: Buffer): Encoding | undefined {
  const marked = BYTE_ORDER_MARKS[bytes.toString("hex", 0, 2)];
  if (marked) return marked;
  if (isUtf8(bytes) && !bytes.includes(0)) return "utf-8";
  const first = bytes.findIndex((byte) => byte === 0 || byte > 0x7f);
  // An even start keeps UTF-16 in step.
  const judged = bytes.subarray(Math.max(0, first - (first % 2) - 16), first + JUDGED_BYTES);
  const zeros = judged.includes(0);
  if (!zeros && isMostlyUtf8(judged)) return "utf-8";
  const { chardet }: typeof import("jschardet") = load("jschardet");
  // The detector would take a log's colour codes for a sign of a binary file.
  const uncoloured = judged.map((byte) => (byte === ESCAPE ? SPACE : byte));
  const { encoding, confidence } = chardet.detect(uncoloured, {
    includeEncodings: Object.keys(ENCODINGS),
    compatNames: false,
  });
  const guess = Object.entries(ENCODINGS).find(([name]) => name === encoding)?.[1];
  if (guess?.startsWith("windows-") && confidence < LEAST_CONFIDENCE) return "windows-1252";
  if (guess || !zeros) return guess ?? "windows-1252";
  // The detector takes a log with a hole of zeros, as a crash leaves it, for binary.
  return isMostlyUtf8(judged) ? "utf-8" : undefined;
}

/** Decodes a text that comes in pieces. A byte order mark stays, as the first character. */
export function decoderFor(encoding: Encoding): { write(bytes: Buffer): string; end(): string | undefined } {
  return encoding === "utf-8" ? new StringDecoder() : iconv().getDecoder(encoding, { stripBOM: false });
}

export function decode(bytes: Buffer, encoding: Encoding): string {
  const decoder = decoderFor(encoding);
  return decoder.write(bytes) + (decoder.end() ?? "");
}

/** A character that the encoding lacks becomes a question mark. */
export const encode = (text: string, encoding: Encoding): Buffer =>
  encoding === "utf-8" ? Buffer.from(text) : iconv().encode(text, encoding);

/** A text file as any editor saved it. Lines end in `\n`. */
export function decodeText(content: Uint8Array): string {
  const bytes = Buffer.from(content);
  return decode(bytes, encodingOf(bytes) ?? "utf-8")
    .replace(/^\ufeff+/, "")
    .replace(/\r\r\n|\r\n?/g, "\n");
}
