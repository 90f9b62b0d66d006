import { showInvisible } from "./text.ts";

type Row = Record<string, unknown>;

export function cellText(value: unknown): string {
  if (value === undefined || value === null) return "";
  // String() would write a small amount as 1e-7.
  if (typeof value === "number" && Math.abs(value) < 1e-6) return value.toFixed(9).replace(/\.?0+$/, "");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** A spreadsheet runs a cell that starts with one of = + - @, so such text gets a leading apostrophe. */
function csvCell(value: unknown): string {
  const text = showInvisible(cellText(value));
  const inert = typeof value !== "number" && /^(\s*[=+\-@＝＋－＠]|[\t\n])/.test(text) ? `'${text}` : text;
  return /[",;\t\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** The first row's keys are the columns. */
export async function* csvLines(rows: Iterable<Row> | AsyncIterable<Row>): AsyncIterable<string> {
  let columns: string[] | undefined;
  for await (const row of rows) {
    if (!columns) {
      columns = Object.keys(row);
      yield columns.map(csvCell).join(",");
    }
    yield columns.map((name) => csvCell(row[name])).join(",");
  }
}
