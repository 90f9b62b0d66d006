import { cellsOf } from "./blocks.ts";
import { fence } from "./literal.ts";

/** A longer cell overhangs its column, rather than padding every other row. */
const WIDEST_COLUMN = 60;

const WIDE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]/gu;
const WITHOUT_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;

/** Columns in a fixed-width font. */
const widthOf = (text: string): number =>
  /[^ -~]/.test(text) ? [...text.replace(WITHOUT_WIDTH, "").replace(WIDE, "..")].length : text.length;

/** Code blocks show markup as it is, so the marks of code and bold are taken off. */
const plain = (cell: string): string =>
  /[\\`*]/.test(cell) ? cell.replaceAll("\\|", "|").replace(/`([^`]+)`|\*\*([^*]+)\*\*/g, "$1$2") : cell;

/** A markdown table as a code block with aligned columns. */
export function tableAsCode(table: string): string {
  const [header = [], rule = [], ...body] = table.split("\n").map((row) => cellsOf(row).map(plain));
  const widths = header.map(() => 1);
  for (const row of [header, ...body]) {
    for (const [column, cell] of row.entries()) {
      const width = widthOf(cell);
      if (width <= WIDEST_COLUMN && width > (widths[column] ?? Infinity)) widths[column] = width;
    }
  }
  const align = (cell: string, column: number): string => {
    const room = Math.max(0, (widths[column] ?? 0) - widthOf(cell));
    const marks = rule[column] ?? "";
    const before = marks.endsWith(":") ? (marks.startsWith(":") ? room >> 1 : room) : 0;
    return " ".repeat(before) + cell + " ".repeat(room - before);
  };
  const line = (row: string[]) => row.map(align).join("  ").trimEnd();
  return fence([line(header), widths.map((width) => "-".repeat(width)).join("  "), ...body.map(line)].join("\n"));
}
