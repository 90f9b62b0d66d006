import type { App } from "../../src/app/start.ts";
import type { Row } from "../../src/ledger/entries.ts";
import type { Platform } from "./platform.ts";
import { until } from "./thread.ts";

/** Every call in a running bot's ledger. */
export async function ledgerOf({ app }: { app?: App }): Promise<Row[]> {
  const rows: Row[] = [];
  for (const date of await app.ledger.dates()) {
    for await (const row of app.ledger.day(date).rows()) rows.push(row);
  }
  return rows;
}

export const dollarsIn = (rows: Row[]) => rows.reduce((sum, { cost }) => sum + cost, 0) / 1e9;

/** The private answer to a native slash command. */
export async function answerTo(chat: Platform, ...command: Parameters<Platform["slash"]>): Promise<string> {
  const before = chat.messages.length;
  await chat.slash(...command);
  return until(() => chat.messages.slice(before).find(({ privateTo, text }) => privateTo && text)?.text);
}
