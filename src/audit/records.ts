import { z } from "zod";
import type { Entry, EventOf } from "../agent/log/events.ts";
import type { InputOf } from "../agent/log/inputs.ts";
import { type Call, type Card, memberOf, type Run, type State } from "../agent/log/state.ts";
import { unescapeMarkdown } from "../base/markdown.ts";
import { formatDollars } from "../base/money.ts";
import { clip } from "../base/text.ts";
import { formatPerson } from "./people.ts";

/** One line of the audit trail. People are written by `formatPerson`. */
export const AuditRecord = z.object({
  at: z.number(),
  /**
   * "tool" ends a call, or starts or ends a runbook's check. "vote" is a click that counted, an answer included, and
   * "refused" is one that did not. Older releases read the trail too, and would refuse another kind.
   */
  kind: z.enum(["tool", "vote", "refused"]),
  run: z.string(),
  requester: z.string(),
  /** The tool's name, or the kind of card. */
  subject: z.string(),
  call: z.string().optional(),
  member: z.string().optional(),
  args: z.unknown().optional(),
  /** Who clicked or, for a call, who decided. */
  by: z.array(z.string()),
  rule: z.string().optional(),
  reason: z.string().optional(),
  refused: z.array(z.string()).optional(),
  outcome: z.string(),
  durationMs: z.number().optional(),
});
export type AuditRecord = z.infer<typeof AuditRecord>;

/** A record that is due, by the position of the session's log that caused it. */
export interface Auditable {
  position: number;
  record: AuditRecord;
}

const about = (run: Run) => ({ run: run.id, requester: formatPerson(run.requester) });

/** The records that one entry of a session's log causes. `state` must be from just after that entry was folded. */
export function auditablesOf({ at, inputs = [], events = [] }: Entry, position: number, state: State): Auditable[] {
  const records: AuditRecord[] = [];
  for (const input of inputs) {
    if (input.type === "notice" && input.voice) records.push(voiceRecord(at, input.voice, input.text));
    if (input.type !== "vote" && input.type !== "answer" && input.type !== "refusal") continue;
    const card = state.cards.get(input.request);
    if (card) records.push(clickRecord(at, input, card, state));
  }
  for (const event of events) {
    const call = event.type === "tool.finished" ? state.calls.get(event.call) : undefined;
    if (call) records.push(callRecord(at, call));
    if (
      (event.type === "check.started" || event.type === "step.checked") &&
      state.active &&
      event.command !== undefined
    )
      records.push(checkRecord(at, event, state.active));
  }
  return records.map((record) => ({ position, record }));
}

const voiceRecord = (at: number, voice: NonNullable<InputOf<"notice">["voice"]>, text: string): AuditRecord => ({
  at,
  kind: "tool",
  run: "",
  requester: formatPerson(voice.requester),
  subject: "/voice",
  args: { room: voice.id },
  by: [],
  reason: unescapeMarkdown(text),
  outcome: voice.outcome,
});

const describeCall = (call: Call) => ({
  subject: call.name,
  call: call.id,
  member: memberOf(call),
  args: call.args,
});

function describeCard({ request }: Card, state: State): Pick<AuditRecord, "subject" | "call" | "member" | "args"> {
  const subject = request.kind;
  switch (request.kind) {
    case "approval": {
      const call = state.calls.get(request.call);
      return call ? describeCall(call) : { subject };
    }
    case "sign-off":
      return { subject, args: { step: request.name } };
    case "plan":
      return { subject, args: { plan: request.text } };
    case "budget":
      return { subject, args: { cap: request.shortfall.label, extra: formatDollars(request.shortfall.extra) } };
    case "question":
      return { subject, args: { question: request.question } };
    case "offer":
      return { subject, args: { offer: request.text } };
  }
}

function clickRecord(at: number, input: InputOf<"vote" | "answer" | "refusal">, card: Card, state: State): AuditRecord {
  const shared = { at, ...about(card.run), ...describeCard(card, state), by: [formatPerson(input.actor)] };
  const refused = (action: string, reason: string): AuditRecord => ({
    ...shared,
    kind: "refused",
    reason,
    outcome: `${action} refused`,
  });
  if (input.type === "refusal") return refused(input.action, input.reason);
  const { by = [], picks = [], text, granted } = card.settlement ?? {};
  // Two clicks can both pass the gateway's check. The fold keeps the actor object of the one that counted.
  if (![...card.approvers, ...by].includes(input.actor)) {
    const action = input.type === "answer" ? "answer" : input.approve ? "approve" : "deny";
    return refused(action, "It came too late, or repeated an earlier click.");
  }
  return input.type === "answer"
    ? { ...shared, kind: "vote", reason: [...picks, text].filter(Boolean).join(", "), outcome: "answered" }
    : { ...shared, kind: "vote", reason: input.reason, rule: granted, outcome: input.approve ? "approved" : "denied" };
}

/** A check has a record for its start too, since one that a crash cuts short has no end. */
function checkRecord(at: number, event: EventOf<"check.started" | "step.checked">, run: Run): AuditRecord {
  const outcome = event.type === "check.started" ? "started" : (event.outcome ?? (event.passed ? "ok" : "failed"));
  const reason = "The runbook checks this step with a command.";
  return {
    at,
    kind: "tool",
    ...about(run),
    subject: "verify.run",
    args: { command: event.command },
    by: [],
    reason,
    outcome,
  };
}

function callRecord(at: number, call: Call): AuditRecord {
  const { approval, ruling, result, startedAt } = call;
  // A call has a second card if the policy came to need more people than its first had.
  const cards = call.run.cards.filter(({ request }) => "call" in request && request.call === call.id);
  return {
    at,
    kind: "tool",
    ...about(call.run),
    ...describeCall(call),
    by: (cards.at(-1)?.settlement?.by ?? []).map((actor) => formatPerson(actor)),
    rule: ruling?.rule,
    reason: approval?.settlement?.text ?? ruling?.reason ?? (result && clip(result.output, 300)),
    refused: cards.flatMap(({ refusals }) => refusals.map(({ actor, action }) => formatPerson(actor, action))),
    outcome: result?.outcome ?? "unknown",
    durationMs: startedAt === undefined || result?.outcome === "unknown" ? undefined : at - startedAt,
  };
}
