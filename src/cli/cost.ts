import { SetupError } from "../base/errors.ts";
import { formatDollars, toDollars } from "../base/money.ts";
import { dayOf, PERIODS, type Period, parsePeriod } from "../channels/ledger/calendar.ts";
import type { Row } from "../channels/ledger/entries.ts";
import { Ledger } from "../channels/ledger/ledger.ts";
import { accountsOver, formatSpend, totalOf } from "../channels/ledger/summary.ts";
import { sumTallies, type Tally } from "../channels/ledger/totals.ts";
import { loadSettings } from "../settings.ts";
import { openStore } from "../store/open.ts";
import { formatOf, printRows } from "./table.ts";

interface Options {
  config?: string;
  channel?: string;
  json?: boolean;
  csv?: boolean;
}

/** It only reads, and takes no lock, so it works beside a running bot. */
export async function run(options: Options, words: string | string[] = []): Promise<void> {
  const format = formatOf(options);
  const settings = await loadSettings({ config: options.config, role: "reader" });
  const periodOf = (text: string): Period => {
    const period = parsePeriod(text, dayOf(Date.now(), settings.timezone));
    if (!period) throw new SetupError(`"${text}" is not a period.`, `Try ${PERIODS}.`);
    return period;
  };
  const written = [words].flat().join(" ").trim();
  const asked = written ? periodOf(written) : undefined;

  const store = await openStore(settings);
  try {
    const ledger = new Ledger(store, { timezone: settings.timezone });
    if (format === "table")
      await printSummary(ledger, asked ? [asked] : ["today", "month"].map(periodOf), options.channel);
    else await printRows(calls(ledger, asked?.days ?? (await ledger.dates()), options.channel), format);
  } finally {
    await store.close();
  }
}

function exported({ usage, cost, price, ...row }: Row, day: string) {
  const usd = cost === null ? null : toDollars(cost);
  return {
    at: new Date(row.at).toISOString(),
    channel: row.channel,
    thread: row.thread,
    user: row.user,
    model: row.model,
    input: usage.input,
    cachedInput: usage.cachedInput,
    cacheWrite: usage.cacheWrite,
    output: usage.output,
    // So that a sum over this column is the real bill.
    usd: row.simulated ? 0 : usd,
    estimated: row.estimated,
    simulated: row.simulated,
    simulatedUsd: row.simulated ? usd : 0,
    day,
    userName: row.userName,
    purpose: row.purpose,
    provider: row.provider,
    modelId: row.modelId,
    seconds: usage.seconds ?? 0,
    run: row.run,
    call: row.call,
    price,
  };
}

async function* calls(ledger: Ledger, dates: string[], channel: string | undefined) {
  for (const date of dates) {
    for await (const row of ledger.day(date).rows()) {
      if (channel === undefined || row.channel === channel) yield exported(row, date);
    }
  }
}

const line = (channel: string, tally: Tally) => ({
  channel,
  spend: formatSpend(tally),
  calls: tally.calls,
  estimated: tally.estimated,
  input: tally.input,
  "cache read": tally.cachedInput,
  "cache write": tally.cacheWrite,
  output: tally.output,
  saved: formatDollars(Math.max(0, tally.saved)),
});

async function printSummary(ledger: Ledger, periods: Period[], channel: string | undefined): Promise<void> {
  for (const { title, days } of periods) {
    const accounts = accountsOver(await ledger.read(days), channel).sort((a, b) => totalOf(b).cost - totalOf(a).cost);
    const real = accounts.filter((account) => !account.simulated);
    process.stdout.write(`${title} (${ledger.options.timezone})${accounts.length ? "" : ": no calls"}\n`);
    await printRows(
      [
        ...real.map((account) => line(account.channel, totalOf(account))),
        ...(real.length > 1 ? [line("all channels", sumTallies(real.map(totalOf)))] : []),
        ...accounts.filter((one) => one.simulated).map((one) => line(`${one.channel} (simulated)`, totalOf(one))),
      ],
      "table",
    );
    process.stdout.write("\n");
  }
}
