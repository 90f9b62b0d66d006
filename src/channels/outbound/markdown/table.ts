import { displayWidth } from "../../../base/display-width.ts";
import { fence } from "../../../base/markdown.ts";
import { cellsOf } from "./blocks.ts";

/** A longer cell overhangs its column, rather than padding every other row. */
const WIDEST_COLUMN = 48;

const MARKUP = /[\\`*]/;

/** Code blocks show markup as it is, so the marks of code and bold are taken off. */
const plain = (cell: string): string => cell.replaceAll("\\|", "|").replace(/`([^`]+)`|\*\*([^*]+)\*\*/g, "$1$2");

/** A markdown table as a code block with aligned columns. */
export function tableAsCode(table: string): string {
  const rows = table.split("\n").map((row) => (MARKUP.test(row) ? cellsOf(row).map(plain) : cellsOf(row)));
  const [rule = []] = rows.splice(1, 1);
  const widths = rule.map((_, column) =>
    Math.min(
      WIDEST_COLUMN,
      rows.reduce((widest, row) => Math.max(widest, displayWidth(row[column] ?? "")), 1),
    ),
  );
  const addCell = (line: string, cell: string, column: number): string => {
    const room = Math.max(0, (widths[column] ?? 0) - displayWidth(cell));
    const marks = rule[column] ?? "";
    const before = marks.endsWith(":") ? (marks.startsWith(":") ? room >> 1 : room) : 0;
    return line + " ".repeat(before) + cell + " ".repeat(room - before + 2);
  };
  const dashes = widths.map((width) => "-".repeat(width));
  return fence(
    rows
      .toSpliced(1, 0, dashes)
      .map((row) => row.reduce(addCell, "").trimEnd())
      .join("\n"),
  );
}
