import type { Spend } from "../agent/log/state.ts";
import { formatDollars, type Nano } from "../base/money.ts";
import { grouped } from "../base/text.ts";
import type { Share } from "./totals.ts";

/** Calls without a price never read as free. */
export function formatCost({ calls, unpriced, cost }: Share, dollars = formatDollars(cost)): string {
  if (!unpriced) return dollars;
  return unpriced >= calls ? "unpriced" : `${dollars} + ${grouped(unpriced)} unpriced`;
}

/** The cost of a run or a thread, marked where it is an estimate or was never charged. */
export function formatSpend(spend: Share & Partial<Pick<Spend, "estimated" | "simulated">>): string {
  const cost = formatCost(spend);
  if (spend.unpriced && spend.unpriced >= spend.calls) return cost;
  return `${spend.estimated ? "~" : ""}${cost}${spend.simulated ? " simulated" : ""}`;
}

/** Rounds amounts to whole units so that they add up to their rounded sum. The largest remainders are rounded up. */
function roundTogether(amounts: Nano[], unit: Nano): number[] {
  const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
  const floors = amounts.map((amount) => Math.floor(amount / unit));
  const byRemainder = amounts.map((amount, at) => ({ at, rest: amount % unit })).sort((a, b) => b.rest - a.rest);
  const raised = new Set(byRemainder.slice(0, Math.round(sum(amounts) / unit) - sum(floors)).map(({ at }) => at));
  return floors.map((floor, at) => floor + Number(raised.has(at)));
}

/** The costs of a list's lines. They have the decimals of their total, and add up to it as it is shown. */
export function formatCosts(shares: Share[]): string[] {
  const costs = shares.map(({ cost }) => cost);
  const [, { length: decimals } = ""] = formatDollars(costs.reduce((sum, cost) => sum + cost, 0)).split(".");
  const dollars = (units: number) =>
    `$${grouped(Math.floor(units / 10 ** decimals))}.${String(units % 10 ** decimals).padStart(decimals, "0")}`;
  const rounded = roundTogether(costs, 10 ** (9 - decimals));
  return shares.map((share, at) => {
    const units = rounded[at] ?? 0;
    return formatCost(share, share.cost && !units ? `under ${dollars(1)}` : dollars(units));
  });
}
