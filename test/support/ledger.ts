import type { App } from "../../src/app/start.ts";
import type { Row } from "../../src/ledger/entries.ts";

/** Every call in a running bot's ledger. */
export async function ledgerOf({ app }: { app?: App }): Promise<Row[]> {
  const rows: Row[] = [];
  for (const date of await app.ledger.dates()) {
    for await (const row of app.ledger.day(date).rows()) rows.push(row);
  }
  return rows;
}

export const dollarsIn = (rows: Row[]) => rows.reduce((sum, { cost }) => sum + cost, 0) / 1e9;
