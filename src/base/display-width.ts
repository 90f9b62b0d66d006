import { createRequire } from "node:module";
import type stringWidth from "string-width";
import { LruMap } from "./lru-map.ts";

let measure: typeof stringWidth | undefined;
/** A draft's table is laid out again at each edit, and splitting text into graphemes is slow. */
const widths = new LruMap<number>(2000);

/** The columns that one line takes in a fixed-width font. */
export function displayWidth(text: string): number {
  if (!/[^ -~]/.test(text)) return text.length;
  // Loaded at the first need, since it would add some 35 ms to every start.
  measure ??= createRequire(import.meta.url)("string-width").default as typeof stringWidth;
  const width = widths.get(text) ?? measure(text);
  if (text.length < 200) widths.set(text, width);
  return width;
}
