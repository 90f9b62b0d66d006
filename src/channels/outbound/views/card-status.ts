import { type Card, namesOf, neededFor } from "../../../agent/log/state.ts";

const VERBS: Partial<Record<Card["request"]["kind"], [yes: string, no: string]>> = {
  "sign-off": ["Signed off", "Rejected"],
  budget: ["More allowed", "Ended"],
};

export function statusOf(card: Card): string | undefined {
  const { settlement, approvers, request } = card;
  const needed = neededFor(card);
  if (!settlement) {
    const votes = approvers.length ? `: ${namesOf(approvers)}` : "";
    if ("unreachable" in request && request.unreachable) {
      const refuse = request.kind === "sign-off" ? "Reject" : "Deny";
      return `⚠ This can never pass: it needs ${needed} approvers besides the requester, and there are not so many. ${refuse} it, or add approvers to the config and ask again.`;
    }
    return needed > 1 ? `${approvers.length} of ${needed} approvals${votes} · the requester does not count` : undefined;
  }
  const { result, by, picks = [], text, granted } = settlement;
  const [yes, no] = VERBS[request.kind] ?? ["Approved", "Denied"];
  switch (result) {
    case "approved":
      return `✓ ${yes} by ${namesOf(by)}${granted ? ` · allowed for this thread: ${granted}` : ""}`;
    case "denied":
      return `⊘ ${no} by ${namesOf(by)}${text ? `: ${text}` : ""}`;
    case "answered":
      return `✓ Answered by ${namesOf(by)}: ${[...picks, ...(text ? [text] : [])].join(", ")}`;
    case "expired":
      return request.kind === "offer"
        ? "⊘ Expired. To try again, start the runbook anew."
        : "⊘ Expired with no decision";
    case "raised":
      return "✓ More was allowed in another thread, so this run tries again";
    case "withdrawn":
      return by.length ? `⊘ Dismissed by ${namesOf(by)}` : "⊘ Withdrawn";
    case "undelivered":
      return "⚠ Undelivered, so nobody was asked";
  }
}
