import { type Card, namesOf, neededFor } from "../../../agent/log/state.ts";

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

export function statusOf(card: Card): string | undefined {
  const { settlement, approvers, request } = card;
  const words = WORDS[request.kind];
  const needed = neededFor(card);
  if (!settlement) {
    const votes = approvers.length ? `: ${namesOf(approvers)}` : "";
    if ("unreachable" in request && request.unreachable) {
      return `⚠ This can never pass: it needs ${needed} approvers besides the requester, and there are not so many. ${words.no} it, or add approvers to the config and ask again.`;
    }
    return needed > 1 ? `${approvers.length} of ${needed} approvals${votes} · the requester does not count` : undefined;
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
      return `⊘ ${words.expired}`;
    case "raised":
      return "✓ More was allowed in another thread, so this run tries again";
    case "withdrawn":
      return by.length ? `⊘ Dismissed by ${namesOf(by)}` : "⊘ Withdrawn";
    case "undelivered":
      return "⚠ Undelivered, so nobody was asked";
  }
}
