import { z } from "zod";
import type { Entry, EventOf } from "../agent/log/events.ts";
import type { Actor, InputOf } from "../agent/log/inputs.ts";
import { type Call, type Card, isKind, type Run, type State } from "../agent/log/state.ts";
import { formatDollars } from "../base/money.ts";
import { clip } from "../base/text.ts";

/** One line of the audit trail. People are given as `name (id)`. */
export const AuditRecord = z.object({
  at: z.number(),
  /** "tool" closes a call, or starts or ends a runbook's check; "vote" is a click that counted; "refused" is one that did not. */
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

/** A record that is due, by the slot of the session's log that caused it. */
export interface Auditable {
  slot: number;
  record: AuditRecord;
}

const who = ({ name, id }: Actor) => `${name} (${id})`;

/** Who asked, decided or was refused. The id comes last in `who`, so no name can pass for one. */
export const peopleIn = ({ requester, by, refused = [] }: AuditRecord): Actor[] =>
  [requester, ...by, ...refused].map((written) => {
    const [, name = written, id = ""] = /^(.*) \(([^()]*)\)(?:: \w+)?$/s.exec(written) ?? [];
    return { name, id };
  });

const about = (run: Run) => ({ run: run.id, requester: who(run.requester) });

/** Call it right after the entry is folded. */
export function auditablesOf({ at, inputs = [], events = [] }: Entry, slot: number, state: State): Auditable[] {
  const records: AuditRecord[] = [];
  for (const input of inputs) {
    if (input.type !== "vote" && input.type !== "refusal") continue;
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
  return records.map((record) => ({ slot, record }));
}

const describeCall = ({ name, id, args, frame }: Call) => ({
  subject: name,
  call: id,
  member: frame.role.member,
  args,
});

function describeCard(card: Card, state: State) {
  const call = isKind(card, "approval") ? state.calls.get(card.request.call) : undefined;
  if (call) return describeCall(call);
  if (isKind(card, "sign-off")) return { subject: "sign-off", args: { step: card.request.name } };
  if (isKind(card, "plan")) return { subject: "plan", args: { plan: card.request.text } };
  if (!isKind(card, "budget")) return { subject: card.request.kind };
  const { label, extra } = card.request.shortfall;
  return { subject: "budget", args: { cap: label, extra: formatDollars(extra) } };
}

function clickRecord(at: number, input: InputOf<"vote" | "refusal">, card: Card, state: State): AuditRecord {
  const shared = { at, ...about(card.run), ...describeCard(card, state), by: [who(input.actor)], reason: input.reason };
  if (input.type === "refusal") return { ...shared, kind: "refused", outcome: `${input.action} refused` };
  // Two clicks can both pass the gateway's check. The fold keeps the very actor of the one that counted.
  const counted = [...card.approvers, ...(card.settlement?.by ?? [])].includes(input.actor);
  if (!counted) {
    const reason = "It came too late, or repeated an earlier click.";
    return { ...shared, kind: "refused", reason, outcome: `${input.approve ? "approve" : "deny"} refused` };
  }
  return { ...shared, kind: "vote", rule: card.settlement?.granted, outcome: input.approve ? "approved" : "denied" };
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
    by: (cards.at(-1)?.settlement?.by ?? []).map(who),
    rule: ruling?.rule,
    reason: approval?.settlement?.text ?? ruling?.reason ?? (result && clip(result.output, 300)),
    refused: cards.flatMap(({ refusals }) => refusals.map(({ actor, action }) => `${who(actor)}: ${action}`)),
    outcome: result?.outcome ?? "unknown",
    durationMs: startedAt === undefined || result?.outcome === "unknown" ? undefined : at - startedAt,
  };
}
