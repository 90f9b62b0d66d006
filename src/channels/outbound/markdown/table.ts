import { fence } from "../../../base/markdown.ts";
import { cellsOf } from "./blocks.ts";

/** A longer cell overhangs its column, rather than padding every other row. */
const WIDEST_COLUMN = 48;

const WIDE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]/gu;
const WITHOUT_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;

/** Columns in a fixed-width font. */
const widthOf = (text: string): number =>
  /[^ -~]/.test(text) ? [...text.replace(WITHOUT_WIDTH, "").replace(WIDE, "..")].length : text.length;

const MARKUP = /[\\`*]/;

/** Code blocks show markup as it is, so the marks of code and bold are taken off. */
const plain = (cell: string): string => cell.replaceAll("\\|", "|").replace(/`([^`]+)`|\*\*([^*]+)\*\*/g, "$1$2");

/** A markdown table as a code block with aligned columns. */
export function tableAsCode(table: string): string {
  const rows = table.split("\n").map((row) => (MARKUP.test(row) ? cellsOf(row).map(plain) : cellsOf(row)));
  const [rule = []] = rows.splice(1, 1);
  const measure = /[^\n -~]/.test(table) ? widthOf : (cell: string) => cell.length;
  const widths = rule.map((_, column) =>
    Math.min(
      WIDEST_COLUMN,
      rows.reduce((widest, row) => Math.max(widest, measure(row[column] ?? "")), 1),
    ),
  );
  const addCell = (line: string, cell: string, column: number): string => {
    const room = Math.max(0, (widths[column] ?? 0) - measure(cell));
    const marks = rule[column] ?? "";
    const before = marks.endsWith(":") ? (marks.startsWith(":") ? room >> 1 : room) : 0;
    return line + " ".repeat(before) + cell + " ".repeat(room - before + 2);
  };
  rows.splice(
    1,
    0,
    widths.map((width) => "-".repeat(width)),
  );
  return fence(rows.map((row) => row.reduce(addCell, "").trimEnd()).join("\n"));
}
