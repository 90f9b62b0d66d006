import { plural } from "../../base/text.ts";
import type { Event } from "../log/events.ts";
import { optionsOf } from "../log/job.ts";
import { cardsOf, isOpen } from "../log/state.ts";
import type { Purpose, Reservation, Shortfall } from "../meter.ts";
import { likelyUsage, worstCase } from "../models/estimate.ts";
import { costOf, type Model, type ModelRequest } from "../models/model.ts";
import type { Runtime, TaskContext } from "../runtime.ts";

/** If a cap can pay for fewer output tokens than this, the run asks for more money instead of a short answer. */
const SHORTEST_ANSWER = 1024;
/** Past this share of a cap, people have been warned, and the run parks rather than economise. */
const THRIFTY_UNTIL = 0.8;

export interface Funds extends Reservation {
  /** What was reserved for, which may allow a shorter answer than was planned. */
  request: ModelRequest;
  /** What to tell the thread if the answer runs into that shorter limit. */
  ifCutShort?: string;
}

/**
 * Reserves a call's worst case. A cap that is small beside `maxOutputTokens` would park runs while most of it is
 * unspent, so the answer's limit is lowered to what the cap can pay for. Undefined if the run stopped waiting.
 */
export async function reserve(
  context: TaskContext,
  modelCall: { purpose: Purpose; model: Model; request: ModelRequest },
  { call, at }: { call: string; at: number },
): Promise<Funds | { shortfall: Shortfall } | undefined> {
  const { meter, run, waitSignal } = context;
  const { purpose, model } = modelCall;
  const user = { id: run.requester.id, name: run.requester.name };
  const runGranted = await applyTopUps(context);
  const asked = { call, at, run: run.id, user, purpose, model, runGranted, runSpent: () => run.spend.cost };
  let { request } = modelCall;
  let ifCutShort: string | undefined;
  for (;;) {
    const worst = worstCase(request, model);
    const outcome = await meter.reserve({ ...asked, worst, likely: likelyUsage(request, []) }, waitSignal);
    if (!outcome || !("shortfall" in outcome)) return outcome && { ...outcome, request, ifCutShort };
    const { cap, spent, label } = outcome.shortfall;
    const price = model.price(worst);
    if (!price?.output || model.transcribes || spent >= cap * THRIFTY_UNTIL) return outcome;
    const forOutput = cap - spent - costOf({ ...worst, output: 0 }, price);
    const maxOutputTokens = Math.min(worst.output - 1, Math.floor(forOutput / (price.output * 1000)));
    if (maxOutputTokens < SHORTEST_ANSWER) return outcome;
    request = { ...request, maxOutputTokens };
    ifCutShort = `That answer was held to ${plural(maxOutputTokens, "token")}, which is all that ${label} could pay for.`;
  }
}

/** Tells the ledger what approvers have added. Gives what they added to the run's own cap, which the session keeps. */
export async function applyTopUps({ meter, run }: TaskContext): Promise<number> {
  let runGranted = 0;
  for (const { id, request, settlement } of cardsOf(run, "budget")) {
    if (settlement?.result !== "approved") continue;
    const by = settlement.by.map((person) => person.id);
    if (request.shortfall.scope === "run") runGranted += request.shortfall.extra;
    else await meter.topUp(id, request.shortfall, by);
  }
  return runGranted;
}

/**
 * For a run that is parked at a cap: closes its card if more has been allowed in another thread or in the config, so that
 * it tries again. Otherwise the session is woken when that happens. True if it closed the card.
 */
export async function closeCardIfCapRaised({ journal, meter }: Runtime): Promise<boolean> {
  const { active, session } = journal.state;
  const card = active && cardsOf(active, "budget").find(isOpen);
  if (!card) return false;
  if (!(await meter.watch(session, card.request.shortfall))) return false;
  await journal.commit(() => (isOpen(card) ? [{ type: "request.closed", request: card.id, result: "raised" }] : []));
  return true;
}

export function askForMore({ run }: TaskContext, shortfall: Shortfall | undefined): Event[] {
  if (!shortfall || run.halt || cardsOf(run, "budget").some(isOpen)) return [];
  if (optionsOf(run.job).unattended || run.side) {
    return [{ type: "run.halted", reason: "budget", detail: `The run ended at ${shortfall.label}.` }];
  }
  const expiresAt = Date.now() + run.approvalSettings.approvalTimeout;
  return [{ type: "request.opened", request: { kind: "budget", shortfall, expiresAt } }];
}
