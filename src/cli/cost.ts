import { dayOf, daysIn, monthOf, PERIODS, type Period, parsePeriod } from "../base/calendar.ts";
import { SetupError } from "../base/errors.ts";
import { formatDollars, toDollars } from "../base/money.ts";
import { matchesId } from "../base/place.ts";
import { policyOf } from "../channels/policy.ts";
import { capsOn, usageOfCap } from "../ledger/caps.ts";
import type { DaySpend } from "../ledger/day-spend.ts";
import type { Row } from "../ledger/entries.ts";
import { Ledger } from "../ledger/ledger.ts";
import type { BotBudget, Budget } from "../ledger/settings.ts";
import { formatCost, formatCosts } from "../ledger/spend.ts";
import { accountsOver, channelsOver, costliestOver, totalOf } from "../ledger/summary.ts";
import { type Account, costliestFirst, type Share, sumTallies, type Tally, Totals } from "../ledger/totals.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { type Header, isDirect, mayBePrivate } from "../store/directory.ts";
import { openStore } from "../store/open.ts";
import { formatOf, printRows } from "./table.ts";

const THREADS_LISTED = 10;

interface Options {
  config?: string;
  channel?: string;
  json?: boolean;
  csv?: boolean;
}

/** `threadhand cost` only reads and takes no lock, so it works beside a running bot. */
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
    if (format === "table") {
      await printSummary(ledger, asked ? [asked] : ["today", "month"].map(periodOf), options.channel);
      await printBudgets(ledger, settings, options.channel);
    } else await printRows(calls(ledger, asked?.days, options.channel), format);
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
    // Simulated calls count as zero, so that the sum of this column is the real bill.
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
    audio: usage.audio ?? null,
    transcription: usage.transcription ?? null,
    messages: usage.messages ?? 0,
  };
}

/** Without `dates`, every call in the ledger. */
async function* calls(ledger: Ledger, dates: string[] | undefined, channel: string | undefined) {
  const wanted = (date: string) => !dates || dates.includes(date);
  const around = dates && (await ledger.readAround(dates));
  const logs = around?.filter((log) => log.byDay().some(({ date }) => wanted(date))).map(({ date }) => date);
  for (const log of logs ?? (await ledger.dates())) {
    for await (const row of ledger.day(log).rows()) {
      if (channel !== undefined && !matchesId(row.channel, channel)) continue;
      const date = dayOf(row.at, ledger.options.timezone);
      if (wanted(date)) yield exported(row, date);
    }
  }
}

const figures = (share: Share) => ({ spend: formatCost(share), calls: share.calls });

/** The rows of a table that lists all of a total, with `spend` rounded so that the column adds up to it. */
function addingUp<T extends Share>(shares: [string, T][], rowOf: (key: string, share: T) => object) {
  const costs = formatCosts(shares.map(([, share]) => share));
  return shares.map(([key, share], at) => ({ ...rowOf(key, share), spend: costs[at] }));
}

const details = (tally: Tally) => ({
  ...figures(tally),
  estimated: tally.estimated,
  input: tally.input,
  "cache read": tally.cachedInput,
  "cache write": tally.cacheWrite,
  output: tally.output,
  saved: formatDollars(Math.max(0, tally.saved)),
});

async function printTable(title: string, rows: Record<string, unknown>[]): Promise<void> {
  if (!rows.length) return;
  process.stdout.write(`${title}\n`);
  await printRows(rows, "table");
  process.stdout.write("\n");
}

async function printSummary(ledger: Ledger, periods: Period[], channel: string | undefined): Promise<void> {
  for (const period of periods) {
    const days = await ledger.spendOn(period.days);
    const accounts = accountsOver(days, channel).sort((a, b) => totalOf(b).cost - totalOf(a).cost);
    const real = accounts.filter((account) => !account.simulated);
    const title = `${period.title} (${ledger.options.timezone})`;
    const line = (name: string, tally: Tally) => ({ channel: name, ...details(tally) });
    const hint =
      channel === undefined || channel.includes(":") ? "" : ". If that is a name, give its id, such as slack:C0123.";
    if (!accounts.length) process.stdout.write(`${title}: no calls${hint}\n\n`);
    await printTable(title, [
      ...addingUp(
        real.map((account) => [account.channel, totalOf(account)]),
        line,
      ),
      ...(real.length > 1 ? [line("all channels", sumTallies(real.map(totalOf)))] : []),
      ...accounts.filter((one) => one.simulated).map((one) => line(`${one.channel} (simulated)`, totalOf(one))),
    ]);
    if (period === periods.at(-1)) await printSplits(ledger, period, days, real);
  }
}

/** A title is the thread's first words, which not every reader of a report may see. */
const titleOf = (header: Header) =>
  isDirect(header) ? "(direct message)" : mayBePrivate(header) ? "(private)" : header.title;

async function printSplits(ledger: Ledger, { title }: Period, days: DaySpend[], accounts: Account[]): Promise<void> {
  const together = new Totals();
  for (const account of accounts) together.merge({ ...account, channel: "" });
  const [all] = together.accounts.values();
  if (!all) return;
  await printTable(
    `${title}, by model`,
    addingUp(costliestFirst(all.models), (model, tally) => ({ model, ...details(tally) })),
  );
  await printTable(
    `${title}, by person`,
    addingUp(costliestFirst(all.people), (user, share) => ({ name: share.name, user, ...figures(share) })),
  );
  const { top } = await costliestOver(days, accounts, THREADS_LISTED);
  const rows = top.map(async ([thread, { channel, ...share }]) => {
    const known = await ledger.headerAt({ channel, thread });
    return { channel, thread, ...figures(share), title: known ? titleOf(known) : "(removed)" };
  });
  await printTable(`${title}, costliest threads`, await Promise.all(rows));
}

/** Prints the budgets of the whole bot, and of each channel that has spent this month. */
async function printBudgets(ledger: Ledger, settings: Settings, only: string | undefined): Promise<void> {
  const today = dayOf(Date.now(), settings.timezone);
  const dates = daysIn(monthOf(today));
  const month = await ledger.readAround(dates);
  const lines = (name: string, channel: string, budget: Budget, botBudget?: BotBudget) =>
    capsOn({ channel, user: "", simulated: false }, today, budget, botBudget).map((one) => {
      const { cap, spent } = usageOfCap(one, month);
      const amounts = { cap: formatDollars(cap), spent: formatDollars(spent) };
      return { of: name, period: one.period, ...amounts, left: formatDollars(Math.max(0, cap - spent)) };
    });
  const channels = channelsOver(await ledger.spendOn(dates)).flatMap((channel) => {
    if (only !== undefined && !matchesId(channel, only)) return [];
    const { daily, monthly } = policyOf(settings, channel).budget;
    return lines(channel, channel, { daily, monthly });
  });
  await printTable("Budgets now", [...lines("the whole bot", "", {}, settings.budget), ...channels]);
}
