import { once } from "node:events";
import type { Writable } from "node:stream";
import { jsonLine } from "../adapters/terminal/text.ts";
import { cellText, csvLines } from "../base/csv.ts";
import { displayWidth } from "../base/display-width.ts";
import { codeOf, SetupError } from "../base/errors.ts";
import { showInvisible } from "../base/text.ts";

type Row = Record<string, unknown>;
type Rows = Iterable<Row> | AsyncIterable<Row>;
export type Format = "table" | "json" | "csv";

export function formatOf({ json, csv }: { json?: boolean; csv?: boolean }): Format {
  if (json && csv) throw new SetupError("--json and --csv are two formats.", "Choose one.");
  return json ? "json" : csv ? "csv" : "table";
}

const tableCell = (value: unknown): string =>
  showInvisible(cellText(value)).replaceAll("\n", "\\n").replaceAll("\t", " ");

/** A longer table is printed in pieces of this many rows, and a later piece may widen a column. */
const ROWS_MEASURED = 1000;

async function* piecesOf(rows: Rows): AsyncIterable<Row[]> {
  const piece: Row[] = [];
  for await (const row of rows) if (piece.push(row) === ROWS_MEASURED) yield piece.splice(0);
  if (piece.length) yield piece;
}

async function* tableLines(rows: Rows): AsyncIterable<string> {
  let columns: { name: string; width: number; numeric: boolean }[] | undefined;
  for await (const piece of piecesOf(rows)) {
    const first = !columns;
    columns ??= [...new Set(piece.flatMap(Object.keys))].map((name) => ({ name, width: name.length, numeric: true }));
    const padded = columns.map((column) => {
      const cells = piece.map((row) => tableCell(row[column.name]));
      column.width = Math.max(column.width, ...cells.map(displayWidth));
      column.numeric &&= cells.every((cell) => /^((under )?\$?[\d,.]*|unpriced)$/.test(cell));
      const { name, width, numeric } = column;
      const gap = (cell: string) =>
        " ".repeat(Math.max(0, (numeric ? width : Math.min(width, 80)) - displayWidth(cell)));
      return [name.toUpperCase(), ...cells].map((cell) => (numeric ? gap(cell) + cell : cell + gap(cell)));
    });
    const lines = Array.from({ length: piece.length + 1 }, (_, line) => padded.map((cells) => cells[line]).join("  "));
    yield lines
      .slice(first ? 0 : 1)
      .map((line) => line.trimEnd())
      .join("\n");
  }
}

async function* jsonLines(rows: Rows): AsyncIterable<string> {
  for await (const row of rows) yield jsonLine(row);
}

const LINES = { table: tableLines, json: jsonLines, csv: csvLines };

/** Streams the rows, so the first ones decide the columns. Stops quietly if the reader, such as `head`, has left. */
export async function printRows(rows: Rows, format: Format, out: Writable = process.stdout): Promise<void> {
  for await (const line of LINES[format](rows)) {
    if (out.write(`${line}\n`)) continue;
    try {
      await once(out, "drain");
    } catch (error) {
      if (codeOf(error) === "EPIPE") return;
      throw error;
    }
  }
}
