import { z } from "zod";
import { plural } from "../../base/text.ts";
import type { Deciders } from "./settings.ts";

/** One group's say in a decision. A card passes once each of its requirements is met. */
export const Requirement = z.object({
  /** Ids of people and groups. Without them, the channel's approvers decide. */
  approvers: z.array(z.string()).optional(),
  /** How many distinct people must approve. */
  needed: z.number(),
  selfApproval: z.literal(false).optional(),
  /** The gate's rule, or the tool's name, that calls for it. */
  rule: z.string().optional(),
});
export type Requirement = z.infer<typeof Requirement>;

/** What a channel asks of every decision. */
export interface ChannelTerms {
  approvals: number;
  selfApproval?: boolean;
}

/**
 * What these deciders require in a channel; `{}` stands for the channel's own approvers. The channel's number is the
 * least that any of them needs, and if one of them rules out the requester, all do.
 */
export function requirementsFrom(channel: ChannelTerms, all: (Deciders & { rule?: string })[]): Requirement[] {
  const barred = [channel, ...all].some(({ selfApproval }) => selfApproval === false);
  const byGroup = new Map<string, Requirement>();
  for (const { approvers: listed, approvals = 1, rule } of all) {
    const approvers = listed && [...new Set(listed)];
    const key = approvers?.toSorted().join(" ") ?? "";
    const needed = Math.max(approvals, channel.approvals);
    if (needed <= (byGroup.get(key)?.needed ?? 0)) continue;
    byGroup.set(key, {
      needed,
      ...(approvers && { approvers }),
      ...(barred && { selfApproval: false }),
      ...(rule !== undefined && { rule }),
    });
  }
  return [...byGroup.values()];
}

export const countsRequester = ({ needed, selfApproval }: Requirement): boolean =>
  needed === 1 && selfApproval !== false;

/** Whether a number of the channel's approvers says it all, which is what format 1 can store. */
export const isPlain = (requirements: Requirement[]): boolean =>
  requirements.every(({ approvers, selfApproval, rule }) => !approvers && selfApproval !== false && !rule);

/** Such as "2 approvals from slack:S1, not the requester's". `nameOf` words an id. */
export function describeRequirement(requirement: Requirement, nameOf = (id: string) => id): string {
  const from = requirement.approvers?.map((id) => nameOf(id)).join(" or ") ?? "the channel's approvers";
  const own = countsRequester(requirement) ? "" : ", not the requester's";
  return `${plural(requirement.needed, "approval")} from ${from}${own}`;
}
