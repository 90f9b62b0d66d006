import { asData } from "./context/wording.ts";
import type { Event, Outcome } from "./log/events.ts";
import { type Call, namesOf, type Settlement } from "./log/state.ts";

export const finished = (call: Call, outcome: Outcome, output: string): Event => ({
  type: "tool.finished",
  call: call.id,
  outcome,
  output,
});

export const unknownOutcome = (call: Call): Event[] => [
  finished(
    call,
    "unknown",
    "Outcome unknown: the bot was interrupted while this call ran, so it may or may not have taken effect. " +
      "It was not run again. Check the real state before you do anything more." +
      (call.progress
        ? `\nIts output so far, as last recorded; more may have followed:\n${asData("tool", call.progress.output)}`
        : ""),
  ),
  // A message of its own, because an edit notifies nobody.
  {
    type: "notice.given",
    text: `⚠ The bot was interrupted while a ${call.name} call ran, so its outcome is unknown. It was not run again.`,
  },
];

/** The result of a call that people or a team member have decided, with nothing left to run. */
export function resultOfClosedCall(call: Call): Event | undefined {
  const end = call.member?.end;
  if (end?.reason === "completed") return finished(call, "ok", end.text || "The member gave no answer.");
  if (end) return finished(call, "failed", `The member did not finish (${end.reason}). ${end.text}`);
  const settlement = call.question?.settlement ?? call.approval?.settlement;
  return settlement && resultOfSettlement(call, settlement);
}

function resultOfSettlement(call: Call, { result, by, picks = [], text }: Settlement): Event | undefined {
  switch (result) {
    case "answered":
      return finished(call, "ok", `${namesOf(by)} answered: ${[...picks, ...(text ? [text] : [])].join("\n")}`);
    case "denied":
      return finished(call, "denied", `Denied by ${namesOf(by)}; it did not run.${text ? ` Reason: ${text}` : ""}`);
    case "expired":
      return finished(call, "expired", "Nobody responded before the card expired, so nothing was done.");
    case "undelivered":
      return finished(
        call,
        "undelivered",
        `The card was undelivered, so nobody was asked and nothing was done. ${text}`,
      );
    default:
      return undefined;
  }
}
