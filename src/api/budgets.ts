import { z } from "zod";
import { daysIn, monthOf } from "../base/calendar.ts";
import { toDollars } from "../base/money.ts";
import { policyOf } from "../channels/policy.ts";
import { type Cap, capsOn, usageOfCap } from "../ledger/caps.ts";
import { accountsOver } from "../ledger/summary.ts";
import type { Caller } from "./caller.ts";
import type { ApiDeps } from "./deps.ts";

export const BudgetUse = z
  .object({
    scope: z.enum(["bot", "channel", "person"]),
    id: z.string().optional(),
    name: z.string().optional(),
    span: z.enum(["daily", "monthly"]),
    limitUsd: z.number().describe("With what approvers have added."),
    spentUsd: z.number(),
  })
  .meta({ id: "Budget" });

interface Question {
  caller: Caller;
  /** The caller is an approver of the whole bot. */
  approves: boolean;
  /** The names of the channels that they may see, by id. */
  channels: Map<string, string>;
  today: string;
  simulated: boolean;
}

/**
 * Where the budgets stand today. The bot's and other people's count spend in places that the caller may not see, so
 * only an approver of the whole bot gets those.
 */
export async function budgetsOf({ ledger, config }: ApiDeps, question: Question): Promise<z.infer<typeof BudgetUse>[]> {
  const { caller, approves, channels, today, simulated } = question;
  const dates = daysIn(monthOf(today)).filter((date) => date <= today);
  const month = await ledger.readAround(dates);
  const accounts = accountsOver(await ledger.spendOn(dates)).filter((account) => account.simulated === simulated);
  const found = new Map<string, { cap: Cap; id?: string; name?: string }>();
  const add = (caps: Cap[], id?: string, name?: string) => {
    for (const cap of caps) found.set(`${cap.scope} ${cap.amount}`, { cap, id, name });
  };

  if (approves) add(capsOn({ channel: "", user: "", simulated }, today, {}, ledger.options.botBudget));
  for (const [channel, name] of channels) {
    const { daily, monthly, perPerson } = policyOf(config(), channel).budget;
    if (caller.kind === "person")
      add(capsOn({ channel, user: "", simulated }, today, { daily, monthly }), channel, name);
    for (const [user, share] of (perPerson && accounts.find((each) => each.channel === channel)?.people) ?? []) {
      if (approves || user === caller.id)
        add(capsOn({ channel, user, simulated }, today, { perPerson }), user, share.name);
    }
  }
  return Array.from(found.values(), ({ cap, id, name }) => {
    const usage = usageOfCap(cap, month);
    const span = cap.period === today ? "daily" : "monthly";
    return { scope: cap.kind, id, name, span, limitUsd: toDollars(usage.cap), spentUsd: toDollars(usage.spent) };
  });
}
