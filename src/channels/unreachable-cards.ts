import { SETTLED_BY } from "../agent/log/card-request.ts";
import type { Card } from "../agent/log/state.ts";
import { countsRequester, type Requirement } from "../agent/permissions/requirements.ts";
import { type Place, platformOf } from "../base/place.ts";
import { plural } from "../base/text.ts";
import type { Adapter } from "./adapter.ts";
import type { Access } from "./inbound/access.ts";
import { WORDS } from "./outbound/views/card-status.ts";

/** Of a longer list, somebody is taken to see the card, which saves a look-up for each. */
const MOST_LOOKED_UP = 10;

interface Showing {
  adapter: Adapter;
  access: Access;
  place: Place;
  direct: boolean;
  /** The approval channel, if the card is shown there too. */
  copiedTo?: string;
}

/**
 * Why nobody who can see the card could pass it. It says so only where that is certain: the members of a group, and a
 * platform's admins, are taken to be enough, except in a direct message. It throws if a look-up fails.
 */
export async function whyNobodyCanPass(card: Card, showing: Showing): Promise<string | undefined> {
  const { access, direct, copiedTo } = showing;
  if (SETTLED_BY[card.request.kind] === "answer") return undefined;
  const then = `${WORDS[card.request.kind].no} it, and`;
  if (direct && !copiedTo) {
    return (await access.settlesAlone(card))
      ? undefined
      : `it needs someone else's approval, and nobody else sees a direct message. ${then} ask in a channel.`;
  }
  // The worker has said so already.
  if ("unreachable" in card.request && card.request.unreachable) return undefined;
  for (const requirement of access.requirementsNow(card)) {
    const { needed, approvers = access.policy.approvers } = requirement;
    if (!approvers || (await countWhoSee(card, requirement, approvers, showing)) >= needed) continue;
    const others = countsRequester(requirement) ? "" : " besides the requester";
    return `it needs ${plural(needed, "approver")}${others}, and too few of its approvers can see it. ${then} ask where they are, or add approvers to the config.`;
  }
  return undefined;
}

async function countWhoSee(
  card: Card,
  requirement: Requirement,
  approvers: string[],
  showing: Showing,
): Promise<number> {
  const { adapter, place, direct, copiedTo } = showing;
  const requester = card.run.requester.id;
  const listed = [...new Set(approvers)].filter(
    (id) => platformOf(id) === adapter.platform && (countsRequester(requirement) || id !== requester),
  );
  if (listed.length > MOST_LOOKED_UP) return Number.POSITIVE_INFINITY;
  const mayBeGroup = async (id: string) =>
    !adapter.groupName || (await adapter.groupName(id, place.channel)) !== undefined;
  if ((await Promise.all(listed.map(mayBeGroup))).includes(true)) return Number.POSITIVE_INFINITY;
  const targets = [...(direct ? [] : [place]), ...(copiedTo ? [{ channel: copiedTo }] : [])];
  let count = 0;
  for (const id of listed) {
    if (count >= requirement.needed) break;
    const sees =
      id === requester ? [true] : await Promise.all(targets.map((each) => adapter.canSee?.(id, each) ?? true));
    if (sees.includes(true)) count++;
  }
  return count;
}
