import { countsRequester, isPlain, type Requirement, requirementsFrom } from "../permissions/requirements.ts";
import type { Deciders } from "../permissions/settings.ts";
import { SETTLED_BY } from "./card-request.ts";
import type { Actor } from "./inputs.ts";
import { type Card, neededFor, type Run } from "./state.ts";

/** Who must approve a card. There are none for a card that takes an answer. */
export function requirementsOf(card: Card): Requirement[] {
  const { request } = card;
  if (SETTLED_BY[request.kind] === "answer") return [];
  return ("requirements" in request && request.requirements) || [{ needed: neededFor(card) }];
}

/** Those whose approval counts for the requirement at this position. */
export const votersFor = (card: Card, position: number): Actor[] =>
  card.approvers.filter(({ id }) => card.countedFor?.get(id)?.includes(position) ?? true);

/** The requirements that still lack an approval. */
export const unmetRequirements = (card: Card): Requirement[] =>
  requirementsOf(card).filter(({ needed }, position) => votersFor(card, position).length < needed);

/** Whether the card's approvals are enough for these requirements, which may be newer than the card. */
export function satisfies(card: Card | undefined, requirements: Requirement[]): boolean {
  if (card?.settlement?.result !== "approved") return false;
  return requirements.every((wanted) => {
    // Who is in a group is known only at the click, so a vote carries over only from a list within the wanted one.
    const isWithin = ({ approvers }: Requirement) =>
      approvers && wanted.approvers
        ? approvers.every((id) => wanted.approvers?.includes(id))
        : approvers === wanted.approvers;
    const carried = requirementsOf(card).flatMap((asked, position) =>
      votersFor(card, position).filter(({ id }) => isWithin(card.checkedAgainst?.get(id)?.[position] ?? asked)),
    );
    const voters = card.approvers
      .filter((voter) => carried.includes(voter) || wanted.approvers?.includes(voter.id))
      .filter(({ id }) => countsRequester(wanted) || id !== card.run.requester.id);
    return voters.length >= wanted.needed;
  });
}

/** The part of a new card that says who must approve it. */
export function quorumFor(otherApprovers: number | undefined, requirements: Requirement[]) {
  const lacksPeople = (each: Requirement) =>
    !each.approvers && !countsRequester(each) && each.needed > (otherApprovers ?? each.needed);
  return {
    needed: Math.max(...requirements.map(({ needed }) => needed)),
    ...(requirements.some(lacksPeople) && { unreachable: true }),
    ...(!isPlain(requirements) && { requirements }),
  };
}

/** The same for a plan or a sign-off, under the settings that its run started with. */
export const quorumOf = (run: Run, deciders: Deciders = {}) =>
  quorumFor(run.approvalSettings.otherApprovers, requirementsFrom(run.approvalSettings, [deciders]));
