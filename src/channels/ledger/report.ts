import { formatDollars, type Nano } from "../../base/money.ts";
import { oneLine, plural } from "../../base/text.ts";
import { escapeMarkdown, fence, inlineCode } from "../outbound/markdown/literal.ts";
import { dayOf, daysIn, monthOf, PERIODS, type Period, parsePeriod } from "./calendar.ts";
import { type Budget, capsOn, standingOf } from "./caps.ts";
import type { Day } from "./day.ts";
import type { Ledger } from "./ledger.ts";
import { accountsOver, formatSpend, totalOf, totalOn } from "./summary.ts";
import { costliestThreads } from "./threads.ts";
import { type Account, accountOf, type Share, sumTallies, type Tally } from "./totals.ts";

const LISTED = 5;
const CHART_LINES = 10;
const BAR_WIDTH = 12;

export interface CostQuestion {
  channel: string;
  /** What followed the command. */
  args: string;
  budget: Budget;
  threadTotal?: { cost: Nano; calls: number; unpriced: number };
  now: number;
}

const count = (number: number): string => number.toLocaleString("en-US");
const literal = (name: string): string => escapeMarkdown(oneLine(name, 40));

function headline(title: string, tally: Tally): string {
  if (!tally.calls) return `**${title}: ${formatDollars(0)}** · no calls`;
  const tokens = `${count(tally.input + tally.cachedInput + tally.cacheWrite)} tokens in, ${count(tally.output)} out`;
  const estimated = tally.estimated ? ` (${count(tally.estimated)} estimated)` : "";
  return `**${title}: ${formatSpend(tally)}** · ${plural(tally.calls, "call")}${estimated} · ${tokens}`;
}

function cacheLine({ cachedInput, saved }: Tally): string | undefined {
  if (saved > 0) return `Caching saved ${formatDollars(saved)} on ${plural(cachedInput, "token")}.`;
  return saved < 0 ? `Cache writes have cost ${formatDollars(-saved)} more than reads have saved.` : undefined;
}

function ranking<T extends Share>(
  title: string,
  shares: Map<string, T>,
  label: (key: string, share: T) => string,
  size = shares.size,
): string {
  const lines = [...shares]
    .sort(([, one], [, other]) => other.cost - one.cost || other.calls - one.calls)
    .slice(0, LISTED)
    .map(([key, share]) => `- ${label(key, share)}: ${formatSpend(share)} · ${plural(share.calls, "call")}`);
  if (size > LISTED) lines.push(`- and ${count(size - LISTED)} more`);
  return `**${title}**\n${lines.join("\n")}`;
}

/** Narrow enough for a phone. A long period leaves out its days without calls. */
function chart(days: { date: string; tally: Tally }[]): string {
  const since = days.slice(days.findIndex(({ tally }) => tally.calls));
  const shown = since.length > CHART_LINES ? since.filter(({ tally }) => tally.calls) : since;
  const most = Math.max(1, ...shown.map(({ tally }) => tally.cost));
  const lines = shown.map(({ date, tally }) => {
    const bar = "█".repeat(Math.ceil((tally.cost / most) * BAR_WIDTH));
    return `${date.slice(5)} ${bar.padEnd(BAR_WIDTH, "░")} ${formatSpend(tally)}`;
  });
  return fence(lines.join("\n"));
}

async function breakdown(account: Account, days: Day[]): Promise<string[]> {
  const key = accountOf(account);
  const threads = costliestThreads((await Promise.all(days.map((day) => day.threads(key)))).flat(), LISTED);
  return [
    ...(days.length > 1 ? [chart(days.map((day) => ({ date: day.date, tally: totalOn(day, key) })))] : []),
    ranking("By person", account.people, (user, { name }) => literal(name || user)),
    ranking("By model", account.models, literal),
    ranking("Costliest threads", threads.top, (thread) => inlineCode(oneLine(thread, 80)), threads.count),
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

  const days = await ledger.read(longest.days);
  const accounts = accountsOver(days, channel);
  const account = accounts.find((one) => !one.simulated) ?? accounts[0];
  const simulated = account?.simulated ?? false;
  const tallyOver = (some: Day[]) => sumTallies(some.map((day) => totalOn(day, accountOf({ channel, simulated }))));
  const month = await ledger.read(daysIn(monthOf(today)));
  const budgets = capsOn({ channel, user: "", simulated }, today, { daily: budget.daily, monthly: budget.monthly }).map(
    (one) => {
      const { cap, spent } = standingOf(one, month);
      const span = one.period === today ? "today" : "this month";
      return `Budget left ${span}: ${formatDollars(Math.max(0, cap - spent))} of ${formatDollars(cap)}`;
    },
  );
  const aside = accounts.find((one) => one !== account);

  const summary = [
    ...periods.map(({ title, days: dates }) =>
      headline(title, tallyOver(days.filter(({ date }) => dates.includes(date)))),
    ),
    threadTotal?.calls && `This thread: ${formatSpend(threadTotal)} · ${plural(threadTotal.calls, "call")}`,
    ...budgets,
    cacheLine(totalOf(account)),
    aside && `Not counted: ${formatSpend(totalOf(aside))} of simulated spend by the scripted model.`,
  ];
  return [
    simulated ? "**Simulated spend.** The model is scripted, so nothing was charged." : "**Spend in this channel**",
    summary.flatMap((line) => (line ? `- ${line}` : [])).join("\n"),
    ...(account ? await breakdown(account, days) : []),
    `Days are in ${inlineCode(timezone)}.`,
  ].join("\n\n");
}
