/** The start of `text`, at most `length` UTF-16 units, never ending inside a surrogate pair. */
export function head(text: string, length: number): string {
  if (text.length <= length) return text;
  const last = text.charCodeAt(length - 1);
  return text.slice(0, Math.max(0, last >= 0xd800 && last <= 0xdbff ? length - 1 : length));
}

/** The end of `text`, at most `length` UTF-16 units, never starting inside a surrogate pair. */
export function tail(text: string, length: number): string {
  if (text.length <= length) return text;
  const first = text.charCodeAt(text.length - length);
  return text.slice(text.length - length + (first >= 0xdc00 && first <= 0xdfff ? 1 : 0));
}

export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${head(text, length - 1)}…`;

export const oneLine = (text: string, length: number): string =>
  clip(head(text.trim(), length * 8).replace(/\s+/g, " "), length);

const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\u115f\u1160\u3164\uffa0]|\u034f/gu;

/** Spells out control, invisible and direction-changing characters, so that text cannot pass for other text. */
export const showInvisible = (text: string): string =>
  text.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

/** With commas between thousands. The first use of a locale's formatter would cost a reply some 10 ms. */
export const grouped = (number: number): string => String(number).replace(/(?<=^-?\d+)(?=(\d{3})+(\.|$))/g, ",");

export const plural = (count: number, noun: string): string => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
