import { type Card, namesOf } from "../../../agent/log/state.ts";
import { requirementsOf, votersFor } from "../../../agent/log/votes.ts";
import { countsRequester } from "../../../agent/permissions/requirements.ts";
import { oneLine, plural } from "../../../base/text.ts";

const APPROVE = {
  yes: "Approve",
  no: "Deny",
  approved: "Approved",
  denied: "Denied",
  expired: "Expired with no decision",
};

/** What each kind of card calls its two buttons and its outcomes. A question or an offer can only use `expired`. */
export const WORDS: Record<Card["request"]["kind"], typeof APPROVE> = {
  approval: APPROVE,
  plan: APPROVE,
  "sign-off": { ...APPROVE, yes: "Sign off", no: "Reject", approved: "Signed off", denied: "Rejected" },
  budget: { ...APPROVE, yes: "Allow more", no: "End run", approved: "More allowed", denied: "Ended" },
  question: APPROVE,
  offer: { ...APPROVE, expired: "Expired. To try again, start the runbook anew." },
};

/** Why nobody who sees the card could pass it, if that is known. */
export function whyUnreachable(card: Card): string | undefined {
  const { request, warnings } = card;
  if (warnings?.unreachable || !("unreachable" in request && request.unreachable)) return warnings?.unreachable;
  const needed = requirementsOf(card).find(({ approvers }) => !approvers)?.needed ?? 1;
  return `it needs ${plural(needed, "approver")} besides the requester, and there are not so many. ${WORDS[request.kind].no} it, or add approvers to the config and ask again.`;
}

/** How far the vote is, where one click of one approver is not all that it takes. */
function tallyOf(card: Card): string | undefined {
  const requirements = requirementsOf(card);
  const isSeveral = requirements.length > 1;
  const counts = requirements.flatMap(({ needed, approvers, rule }, position) => {
    if (!isSeveral && needed === 1) return [];
    const voters = votersFor(card, position);
    const what = isSeveral ? ` ${approvers && rule ? `for ${oneLine(rule, 50)}` : "from the channel's approvers"}` : "";
    return `${voters.length} of ${plural(needed, "approval")}${what}${voters.length ? `: ${namesOf(voters)}` : ""}`;
  });
  const isBarred = requirements.length > 0 && !requirements.some(countsRequester);
  if (!counts.length) return isBarred ? "The requester's own approval does not count" : undefined;
  return [...counts, ...(isBarred ? ["the requester does not count"] : [])].join(" · ");
}

export function statusOf(card: Card): string | undefined {
  const { settlement, request, warnings } = card;
  const words = WORDS[request.kind];
  if (!settlement) {
    const unreachable = whyUnreachable(card);
    return unreachable ? `⚠ This can never pass: ${unreachable}` : (warnings?.freeze ?? tallyOf(card));
  }
  const { result, by, picks = [], text, granted } = settlement;
  switch (result) {
    case "approved":
      return `✓ ${words.approved} by ${namesOf(by)}${granted ? ` · allowed for this thread: ${granted}` : ""}`;
    case "denied":
      return `⊘ ${words.denied} by ${namesOf(by)}${text ? `: ${text}` : ""}`;
    case "answered":
      return `✓ Answered by ${namesOf(by)}: ${[...picks, ...(text ? [text] : [])].join(", ")}`;
    case "expired":
      return `⊘ ${card.run.side ? "Expired. If you still need it, ask again." : words.expired}`;
    case "raised":
      return "✓ More was allowed in another thread or in the config, so this run tries again";
    case "withdrawn":
      if (text) return `⊘ Withdrawn: ${text}`;
      return by.length ? `⊘ Dismissed by ${namesOf(by)}` : "⊘ Withdrawn";
    case "undelivered":
      return "⚠ Undelivered, so nobody was asked";
  }
}
