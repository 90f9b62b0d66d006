import { z } from "zod";
import { addDays, dayOf, PERIODS, parsePeriod } from "../base/calendar.ts";
import { toDollars } from "../base/money.ts";
import { accountsOver } from "../ledger/summary.ts";
import { type Account, addShares, costliestFirst, type Share } from "../ledger/totals.ts";
import { BudgetUse, budgetsOf } from "./budgets.ts";
import type { Caller } from "./caller.ts";
import { approvesForBot, nameOfChannel, seenAmong } from "./channels.ts";
import type { ApiDeps } from "./deps.ts";
import { Page, PageQuery, pageOf } from "./paging.ts";
import { Problem } from "./problem.ts";
import { Visibility } from "./visibility.ts";

const NOTHING: Share = { calls: 0, unpriced: 0, cost: 0 };

export const CostQuery = PageQuery.extend({
  days: z.coerce.number().int().min(1).max(92).default(30).describe("So many days, up to today."),
  period: z.string().max(40).optional().describe(`In place of \`days\`: ${PERIODS}.`),
  channel: z.string().max(400).optional(),
});

const Amount = z.object({
  usd: z.number(),
  calls: z.number(),
  unpriced: z.number().describe("How many of the calls have no price, and are missing from `usd`."),
});

const Spender = Amount.extend({
  id: z.string(),
  name: z.string(),
  daily: z.array(z.number()).describe("Its `usd` on each of `days`."),
}).meta({ id: "Spender" });

export const Cost = Page.extend({
  timezone: z.string(),
  simulated: z
    .boolean()
    .describe("The model is scripted, so nothing was charged. Beside real spend, such is left out."),
  total: Amount,
  elsewhere: Amount.optional().describe("For an approver of the whole bot: the spend in places that they cannot see."),
  days: z.array(Amount.extend({ date: z.iso.date() })),
  channels: z.array(Spender),
  people: z.array(Spender),
  models: z.array(Spender),
  budgets: z.array(BudgetUse),
}).meta({ id: "Cost" });

const amountOf = ({ cost, calls, unpriced }: Share) => ({ usd: toDollars(cost), calls, unpriced });
const sumOf = (shares: Iterable<Share>) => [...shares].reduce(addShares, NOTHING);

/** Spend by some id, in all and for each day. */
class Ranking {
  readonly #sums = new Map<string, Share & { name: string; daily: number[] }>();

  constructor(private readonly days: number) {}

  add(id: string, name: string, day: number, share: Share): void {
    const sum = this.#sums.get(id);
    const daily = sum?.daily ?? new Array<number>(this.days).fill(0);
    daily[day] = (daily[day] ?? 0) + share.cost;
    const { calls, unpriced, cost } = addShares(share, sum);
    this.#sums.set(id, { calls, unpriced, cost, name, daily });
  }

  /** The costliest first. */
  page(query: PageQuery) {
    const { items, next } = pageOf(costliestFirst(this.#sums), query);
    return {
      next,
      items: items.map(([id, sum]) => ({ id, name: sum.name, ...amountOf(sum), daily: sum.daily.map(toDollars) })),
    };
  }
}

function datesOf({ days, period }: z.infer<typeof CostQuery>, today: string): string[] {
  const dates = period
    ? parsePeriod(period, today)?.days
    : Array.from({ length: days }, (_, i) => addDays(today, i + 1 - days));
  if (!dates) throw new Problem(400, `That is no period. Write ${PERIODS}.`);
  return dates;
}

/** A person is told what `/cost` would tell them in each channel. A token is told its own spend, which is not kept by model. */
export async function readCost(
  deps: ApiDeps,
  caller: Caller,
  query: z.infer<typeof CostQuery>,
): Promise<z.infer<typeof Cost>> {
  const { timezone } = deps.ledger.options;
  const today = dayOf(Date.now(), timezone);
  const dates = datesOf(query, today);
  const spend = await deps.ledger.spendOn(dates);
  const byDay = dates.map((date) =>
    accountsOver(
      spend.filter((day) => day.date === date),
      query.channel || undefined,
    ),
  );
  const simulated = byDay.some((accounts) => accounts.length) && byDay.flat().every((account) => account.simulated);

  const visibility = new Visibility(deps, caller);
  const configured = query.channel ? [query.channel] : Object.keys(deps.config().channels);
  const seen = await seenAmong(deps, visibility, [...byDay.flat().map(({ channel }) => channel), ...configured]);
  const named = await Promise.all(
    seen.map(
      async (each) =>
        [each.id, (await nameOfChannel(deps, each)) ?? (each.direct ? "Direct message" : each.id)] as const,
    ),
  );
  const names = new Map(named);

  const [channels, people, models] = [new Ranking(dates.length), new Ranking(dates.length), new Ranking(dates.length)];
  let elsewhere = NOTHING;
  function count(account: Account, day: number): Share {
    const name = names.get(account.channel);
    if (account.simulated !== simulated) return NOTHING;
    if (name === undefined) {
      elsewhere = sumOf([elsewhere, ...account.people.values()]);
      return NOTHING;
    }
    const own = [...account.people].filter(([id]) => visibility.counts({ id }));
    for (const [id, share] of own) people.add(id, share.name || id, day, share);
    if (caller.kind === "person") for (const [id, share] of account.models) models.add(id, id, day, share);
    const sum = sumOf(own.map(([, share]) => share));
    if (own.length) channels.add(account.channel, name, day, sum);
    return sum;
  }
  const totals = byDay.map((accounts, day) => sumOf(accounts.map((account) => count(account, day))));

  const approves = await approvesForBot(deps, visibility);
  const pages = { channels: channels.page(query), people: people.page(query), models: models.page(query) };
  return {
    timezone,
    simulated,
    total: amountOf(sumOf(totals)),
    elsewhere: approves && !query.channel ? amountOf(elsewhere) : undefined,
    days: dates.map((date, day) => ({ date, ...amountOf(totals[day] ?? NOTHING) })),
    channels: pages.channels.items,
    people: pages.people.items,
    models: pages.models.items,
    budgets: await budgetsOf(deps, { caller, approves, channels: names, today, simulated }),
    next: pages.channels.next ?? pages.people.next ?? pages.models.next,
    incomplete: visibility.unchecked || undefined,
  };
}
