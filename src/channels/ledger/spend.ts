import type { Spend } from "../../agent/log/state.ts";
import { formatDollars } from "../../base/money.ts";
import { grouped } from "../../base/text.ts";
import type { Share } from "./totals.ts";

/** Calls without a price never read as free. */
export function formatCost({ calls, unpriced, cost }: Share): string {
  if (!unpriced) return formatDollars(cost);
  return unpriced >= calls ? "unpriced" : `${formatDollars(cost)} + ${grouped(unpriced)} unpriced`;
}

/** The cost of a run or a thread, marked where it is an estimate or was never charged. */
export function formatSpend(spend: Spend): string {
  const cost = formatCost(spend);
  if (spend.unpriced && spend.unpriced >= spend.calls) return cost;
  return `${spend.estimated ? "~" : ""}${cost}${spend.simulated ? " simulated" : ""}`;
}
