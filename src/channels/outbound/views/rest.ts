import { escapeMarkdown, inlineCode } from "../../../base/markdown.ts";
import type { Layout } from "../layout.ts";
import type { Unplaced } from "./wanted-message.ts";

/** The most messages that one text is split into. The rest comes as a file. */
export const MOST_PAGES = 20;

type Piece = Pick<Unplaced, "content" | "part" | "name">;

export const restFile = (name: string, text: string): Piece => ({
  name: "file",
  part: "file",
  content: { attachment: { name, text } },
});

/** Says where the text after the pages is, or that it could not be delivered. Without `file`, it is not attached. */
export function restLine(what: string, file: string | undefined, layout: Layout, pages: number): string {
  const { refusedFrom, refusedLines, problem } = layout;
  const subject = pages ? `the rest of this ${what}` : `this ${what}`;
  // If this line was refused once, the platform's own reason may have been the cause, so it is left out.
  const why = problem && !refusedLines ? ` ${escapeMarkdown(problem)}` : "";
  if (!file) return `⚠ Delivery failed: ${subject} could not be sent.${why}`;
  if (refusedFrom === undefined)
    return `This ${what} is over ${MOST_PAGES} messages. The rest is in ${inlineCode(file)}.`;
  return `⚠ The platform refused ${subject} as a message, so it is in ${inlineCode(file)}.${why}`;
}
