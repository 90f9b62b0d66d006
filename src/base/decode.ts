import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { StringDecoder } from "node:string_decoder";

/** The libraries are loaded only for text that is not UTF-8, since the detector's model is large. */
const load = createRequire(import.meta.url);
const iconv = (): typeof import("iconv-lite") => load("iconv-lite");

/** The encodings that are read: the detector's name for each, and the label that decoders know. */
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
  cp949: "euc-kr",
} as const;
export type Encoding = (typeof ENCODINGS)[keyof typeof ENCODINGS];

/** How much is judged, from the first byte that is not plain ASCII. */
export const JUDGED_BYTES = 65_536;

/** Such bytes read the same in every encoding, so they say nothing about it. */
export const isPlainAscii = (bytes: Buffer): boolean => isAscii(bytes) && !bytes.includes(0);

/** A log may be cut in the middle of a character, which must not garble the rest of it. */
function isMostlyUtf8(bytes: Buffer): boolean {
  const beyondAscii = bytes.toString().replace(/\p{ASCII}+/gu, "");
  return beyondAscii.replaceAll("\ufffd", "").length * 2 >= beyondAscii.length;
}

/** The detector is misled by ASCII and by lone accents, so it is shown only the words that are in another script. */
function foreignWords(bytes: Buffer): Buffer {
  const words = bytes.toString("latin1").split(/[^@-~\x80-\xff]+/);
  return Buffer.from(words.filter((word) => /[\x80-\xff]{3}/.test(word)).join("\n"), "latin1");
}

/** The one place that tells an encoding. Undefined if the bytes are not text. */
export function encodingOf(bytes: Buffer): Encoding | undefined {
  if (isUtf8(bytes) && !bytes.includes(0)) return "utf-8";
  const first = bytes.findIndex((byte) => byte === 0 || byte > 0x7f);
  // An even start keeps UTF-16 in step.
  const judged = bytes.subarray(Math.max(0, first - (first % 2) - 16), first + JUDGED_BYTES);
  const [utf8, zeros] = [isMostlyUtf8(judged) ? "utf-8" : undefined, judged.includes(0)] as const;
  if (utf8 && !zeros) return utf8;
  const { chardet }: typeof import("jschardet") = load("jschardet");
  const { encoding } = chardet.detect(zeros ? judged : foreignWords(judged), {
    includeEncodings: Object.keys(ENCODINGS),
    emptyInputEncoding: "cp1252",
    compatNames: false,
  });
  // The detector takes a log with a hole of zeros, as a crash leaves it, for binary.
  return Object.entries(ENCODINGS).find(([name]) => name === encoding)?.[1] ?? utf8;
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
