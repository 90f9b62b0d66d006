import { head } from "../../../base/text.ts";
import type { Block } from "./blocks.ts";

let graphemes: Intl.Segmenter | undefined;

/** The block that a cut at `at` would divide. */
export const blockAt = (blocks: Block[], at: number): Block | undefined =>
  blocks.find((block) => block.start < at && at <= block.end);

/** The best place after `from`, and not after `most`, for the next page to begin. */
export function bestBreak(text: string, blocks: Block[], from: number, most: number): number {
  const room = text.slice(0, most);
  // A better kind of break is not worth a page that is more than half empty.
  const half = from + (most - from) / 2;

  for (let at = room.length; at > half; ) {
    const blank = Math.max(room.lastIndexOf("\n\n", at - 2), room.lastIndexOf("\n\r\n", at - 3));
    if (blank < half) break;
    const block = blockAt(blocks, blank + 1);
    if (!block) return blank + 1;
    at = block.start;
  }

  const line = room.lastIndexOf("\n") + 1;
  const block = blockAt(blocks, line) ?? blockAt(blocks, most);
  // An opening fence or a table's header stays with its first line.
  if (block && line <= block.body) {
    if (block.start > from && (block.kind === "table" || line > half || most <= block.body)) return block.start;
  } else if (line > (block ? from : half)) return line;

  const word = Math.max(room.lastIndexOf(" "), room.lastIndexOf("\t")) + 1;
  return graphemeStart(text, from, word > Math.max(half, block?.body ?? 0) ? word : most);
}

function graphemeStart(text: string, from: number, at: number): number {
  if (/^[ -~]{2}$/.test(text.slice(at - 1, at + 1))) return at;
  graphemes ??= new Intl.Segmenter();
  const index = graphemes.segment(text.slice(from, at + 2)).containing(at - from)?.index;
  if (index) return from + index;
  // One grapheme fills the page. Cut it between code points, but always move on.
  const whole = head(text, at).length;
  return whole > from ? whole : from + 2;
}
