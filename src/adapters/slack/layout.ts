import { scan } from "../../channels/outbound/markdown/blocks.ts";

/** A message holds 50 blocks, of which a card's code, controls and footer take up to five. */
const MOST = { blocks: 45, tableRows: 100, tableCharacters: 10_000 };

const HEADING_OR_DIVIDER = /^ {0,3}(?:#{1,6}(?:[ \t].*)?|[-*_=][-*_= \t]{2,})\r?$/m;

function blocksOfProse(prose: string): number {
  const between = prose.split(HEADING_OR_DIVIDER);
  return between.length - 1 + between.filter((text) => text.trim()).length;
}

/** Slack makes a block of each heading, divider, table and code block, and of the prose between them. */
function layOut(markdown: string) {
  const layout = { blocks: 0, tableRows: 0, tableCharacters: 0 };
  let from = 0;
  for (const { kind, start, body, end } of scan(markdown)) {
    layout.blocks += blocksOfProse(markdown.slice(from, start)) + 1;
    from = end;
    if (kind !== "table") continue;
    layout.tableRows = Math.max(layout.tableRows, 1 + markdown.slice(body, end).split("\n").length);
    layout.tableCharacters += end - start;
  }
  layout.blocks += blocksOfProse(markdown.slice(from));
  return layout;
}

/** Whether markdown expands into more blocks, or larger tables, than one message holds. */
export function overflows(markdown: string): boolean {
  const { blocks, tableRows, tableCharacters } = layOut(markdown);
  return blocks > MOST.blocks || tableRows > MOST.tableRows || tableCharacters > MOST.tableCharacters;
}

/** Slack does not document how it expands markdown. At worst, every paragraph is a block too. */
export const mayOverflow = (markdown: string): boolean =>
  layOut(markdown).blocks + markdown.split(/\n\s*\n/).length - 1 > MOST.blocks;
