import { once } from "node:events";
import type { Writable } from "node:stream";
import { SetupError } from "../base/errors.ts";
import { showInvisible } from "../base/text.ts";

type Row = Record<string, unknown>;
type Rows = Iterable<Row> | AsyncIterable<Row>;
export type Format = "table" | "json" | "csv";

export function formatOf({ json, csv }: { json?: boolean; csv?: boolean }): Format {
  if (json && csv) throw new SetupError("--json and --csv are two formats.", "Choose one.");
  return json ? "json" : csv ? "csv" : "table";
}

function textOf(value: unknown): string {
  if (value === undefined || value === null) return "";
  // String() would write a small amount as 1e-7.
  if (typeof value === "number" && Math.abs(value) < 1e-6) return value.toFixed(9).replace(/\.?0+$/, "");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** A spreadsheet runs a cell that starts with one of = + - @, so such text gets a leading apostrophe. */
function csvCell(value: unknown): string {
  const text = showInvisible(textOf(value));
  const inert = typeof value !== "number" && /^(\s*[=+\-@＝＋－＠]|[\t\n])/.test(text) ? `'${text}` : text;
  return /[",;\t\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

const tableCell = (value: unknown): string =>
  showInvisible(textOf(value)).replaceAll("\n", "\\n").replaceAll("\t", " ");

/** JSON leaves these controls raw, and a terminal would act on them. */
const jsonLine = (row: Row): string =>
  JSON.stringify(row).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

async function* tableLines(rows: Rows): AsyncIterable<string> {
  const all: Row[] = [];
  for await (const row of rows) all.push(row);
  if (!all.length) return;
  const columns = [...new Set(all.flatMap(Object.keys))].map((name) => {
    const cells = [name.toUpperCase(), ...all.map((row) => tableCell(row[name]))];
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
    const numeric = cells.slice(1).every((cell) => /^(\$?[\d,.]*|unpriced)$/.test(cell));
    return cells.map((cell) => (numeric ? cell.padStart(width) : cell.padEnd(Math.min(width, 80))));
  });
  for (let line = 0; line <= all.length; line++) {
    yield columns
      .map((cells) => cells[line])
      .join("  ")
      .trimEnd();
  }
}

async function* streamedLines(rows: Rows, format: "json" | "csv"): AsyncIterable<string> {
  let columns: string[] | undefined;
  for await (const row of rows) {
    if (format === "json") {
      yield jsonLine(row);
      continue;
    }
    if (!columns) {
      columns = Object.keys(row);
      yield columns.map(csvCell).join(",");
    }
    yield columns.map((name) => csvCell(row[name])).join(",");
  }
}

/** JSON Lines and CSV are streamed, so the first row's keys are the CSV's columns. */
export async function printRows(rows: Rows, format: Format, out: Writable = process.stdout): Promise<void> {
  for await (const line of format === "table" ? tableLines(rows) : streamedLines(rows, format)) {
    if (!out.write(`${line}\n`)) await once(out, "drain");
  }
}
