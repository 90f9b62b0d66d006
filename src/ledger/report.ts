import type { Spend } from "../agent/log/state.ts";
import { dayOf, daysIn, monthOf, PERIODS, type Period, parsePeriod } from "../base/calendar.ts";
import { escapeMarkdown, fence, inlineCode } from "../base/markdown.ts";
import { formatDollars } from "../base/money.ts";
import type { Place } from "../base/place.ts";
import { grouped, oneLine, plural } from "../base/text.ts";
import { isDirect, mayBePrivate } from "../store/directory.ts";
import { capsOn, usageOfCap } from "./caps.ts";
import type { DaySpend } from "./day-spend.ts";
import type { Ledger } from "./ledger.ts";
import type { Budget } from "./settings.ts";
import { formatCost, formatCosts } from "./spend.ts";
import { accountsOver, costliestOver, totalOf, totalOver } from "./summary.ts";
import { type Account, accountOf, costliestFirst, type Share, type Tally } from "./totals.ts";

const LISTED = 5;
const CHART_LINES = 10;
const BAR_WIDTH = 12;

export interface CostQuestion {
  channel: string;
  /** What followed the command. */
  args: string;
  budget: Budget;
  threadTotal?: Share & Partial<Pick<Spend, "estimated">>;
  now: number;
}

const literal = (name: string, length: number): string => escapeMarkdown(oneLine(name, length));

const only = (days: DaySpend[], dates: string[]) => days.filter(({ date }) => dates.includes(date));

function headline(title: string, tally: Tally): string {
  if (!tally.calls) return `**${title}: ${formatDollars(0)}** · no calls`;
  const tokens = `${grouped(tally.input + tally.cachedInput + tally.cacheWrite)} tokens in, ${grouped(tally.output)} out`;
  const estimated = tally.estimated ? ` (${grouped(tally.estimated)} estimated)` : "";
  return `**${title}: ${formatCost(tally)}** · ${plural(tally.calls, "call")}${estimated} · ${tokens}`;
}

function cacheLine({ cachedInput, saved }: Tally): string | undefined {
  if (saved > 0) return `Caching saved ${formatDollars(saved)} on ${plural(cachedInput, "token")}.`;
  return saved < 0 ? `Cache writes have cost ${formatDollars(-saved)} more than reads have saved.` : undefined;
}

/** Its last line holds all that is not listed, so that the lines add up to `total`. */
function ranking(title: string, listed: [string, Share][], size: number, total: Share): string {
  const left = (field: keyof Share) => listed.reduce((rest, [, share]) => rest - share[field], total[field]);
  const rest = { calls: left("calls"), unpriced: left("unpriced"), cost: left("cost") };
  const all = size > listed.length ? [...listed, [`${grouped(size - listed.length)} more`, rest] as const] : listed;
  const costs = formatCosts(all.map(([, share]) => share));
  const lines = all.map(([label, { calls }], at) => `- ${label}: ${costs[at]} · ${plural(calls, "call")}`);
  return `**${title}**\n${lines.join("\n")}`;
}

/** Narrow enough for a phone. A long period leaves out its days without calls. */
function chart(days: { date: string; tally: Tally }[]): string {
  const since = days.slice(days.findIndex(({ tally }) => tally.calls));
  const shown = since.length > CHART_LINES ? since.filter(({ tally }) => tally.calls) : since;
  const most = Math.max(1, ...shown.map(({ tally }) => tally.cost));
  const costs = formatCosts(shown.map(({ tally }) => tally));
  const lines = shown.map(({ date, tally }, at) => {
    const bar = "█".repeat(Math.ceil((tally.cost / most) * BAR_WIDTH));
    return `${date.slice(5)} ${bar.padEnd(BAR_WIDTH, "░")} ${costs[at]}`;
  });
  return fence(lines.join("\n"));
}

async function threadLabel(ledger: Ledger, place: Place): Promise<string> {
  const header = await ledger.headerAt(place);
  if (!header) return `Removed thread ${inlineCode(oneLine(place.thread, 80))}`;
  // Discord shows a thread's mention as its name, and only to those who may see it.
  const name = isDirect(header)
    ? "Direct message"
    : mayBePrivate(header)
      ? `<#${place.thread}>`
      : `“${literal(header.title, 60)}”`;
  return `${name} (${dayOf(header.at, ledger.options.timezone)})`;
}

async function breakdown(ledger: Ledger, account: Account, days: DaySpend[], period: Period): Promise<string[]> {
  const { channel, people, models } = account;
  const total = totalOf(account);
  const top = <T extends Share>(shares: Map<string, T>) => costliestFirst(shares).slice(0, LISTED);
  const costliest = await costliestOver(days, [account], LISTED);
  const threads = await Promise.all(
    costliest.top.map(
      async ([thread, share]): Promise<[string, Share]> => [await threadLabel(ledger, { channel, thread }), share],
    ),
  );
  const byPerson = top(people).map(([user, share]): [string, Share] => [literal(share.name || user, 40), share]);
  const byModel = top(models).map(([id, share]): [string, Share] => [literal(id, 80), share]);
  const byDay = period.days.map((date) => ({ date, tally: totalOver(only(days, [date]), accountOf(account)) }));
  return [
    ...(byDay.length > 1 ? [`**${period.title}, by day**\n${chart(byDay)}`] : []),
    ranking(`${period.title}, by person`, byPerson, people.size, total),
    ranking(`${period.title}, by model`, byModel, models.size, total),
    ranking(`${period.title}, costliest threads`, threads, costliest.count, total),
  ];
}

/** The answer to /cost, in markdown. It tells nothing of any other channel. */
export async function costReport(
  ledger: Ledger,
  { channel, args, budget, threadTotal, now }: CostQuestion,
): Promise<string> {
  const { timezone } = ledger.options;
  const today = dayOf(now, timezone);
  const periods: Period[] = (args.trim() ? [args] : ["today", "month"]).flatMap(
    (text) => parsePeriod(text, today) ?? [],
  );
  const longest = periods.at(-1);
  if (!longest) return `${inlineCode(oneLine(args, 40))} is not a period that I know. Try ${PERIODS}.`;

  const days = await ledger.spendOn(longest.days);
  const accounts = accountsOver(days, channel);
  const account = accounts.find((one) => !one.simulated) ?? accounts[0];
  const simulated = account?.simulated ?? false;
  const month = await ledger.readAround(daysIn(monthOf(today)));
  const budgets = capsOn({ channel, user: "", simulated }, today, { daily: budget.daily, monthly: budget.monthly }).map(
    (one) => {
      const { cap, spent } = usageOfCap(one, month);
      const span = one.period === today ? "today" : "this month";
      return `Budget left ${span}: ${formatDollars(Math.max(0, cap - spent))} of ${formatDollars(cap)}`;
    },
  );
  const aside = accounts.find((one) => one !== account);

  const summary = [
    ...periods.map(({ title, days: dates }) =>
      headline(title, totalOver(only(days, dates), accountOf({ channel, simulated }))),
    ),
    threadTotal?.calls &&
      `This thread, since it began: ${formatCost(threadTotal)} · ${plural(threadTotal.calls, "call")}${threadTotal.estimated ? " (includes an estimate)" : ""}`,
    ...budgets,
    cacheLine(totalOf(account)),
    aside && `Not counted: ${formatCost(totalOf(aside))} of simulated spend by the scripted model.`,
  ];
  return [
    simulated ? "**Simulated spend.** The model is scripted, so nothing was charged." : "**Spend in this channel**",
    summary.flatMap((line) => (line ? `- ${line}` : [])).join("\n"),
    ...(account ? await breakdown(ledger, account, days, longest) : []),
    `Amounts are in US dollars, and days in ${inlineCode(timezone)}.`,
  ].join("\n\n");
}
