/** Without a byte order mark, UTF-16 gives itself away by a zero in every other byte. */
function utf16Of(bytes: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  const sample = bytes.subarray(0, 4096);
  const zeros = (side: number) => sample.filter((byte, at) => byte === 0 && at % 2 === side).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (Math.abs(odd - even) <= sample.length / 8) return undefined;
  return odd > even ? "utf-16le" : "utf-16be";
}

// Some versions of Node decode Windows-1252 as Latin-1, which differs in this range.
const FROM_0X80 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

function decode(bytes: Uint8Array): string {
  const utf16 = utf16Of(bytes);
  if (utf16) return new TextDecoder(utf16).decode(bytes);
  const text = new TextDecoder().decode(bytes);
  // One damaged byte must not garble a file that is otherwise UTF-8.
  if (!text.includes("\ufffd") || /[^\p{ASCII}\ufffd]/u.test(text) || Buffer.from(text).equals(bytes)) return text;
  return Buffer.from(bytes)
    .toString("latin1")
    .replace(/^\xef\xbb\xbf/, "")
    .replace(/[\x80-\x9f]/g, (character) => FROM_0X80.charAt(character.charCodeAt(0) - 0x80));
}

/** A text file as any editor saved it: UTF-8, UTF-16 or Windows-1252, with any line ends. Lines end in `\n`. */
export const decodeText = (bytes: Uint8Array): string =>
  decode(bytes)
    .replace(/^\ufeff+/, "")
    .replace(/\r\r\n|\r\n?/g, "\n");
