import { messageOf } from "../../base/errors.ts";
import { through } from "../hooks.ts";
import type { Event } from "../log/events.ts";
import { cardsOf, type Frame, isOpen, ROOT } from "../log/state.ts";
import type { Purpose, Reservation, Shortfall } from "../meter.ts";
import { likelyUsage, worstCase } from "../models/estimate.ts";
import type { Model, ModelReply, ModelRequest } from "../models/model.ts";
import { begin, commit, infoOf, type TaskContext } from "../runtime.ts";

const LONGEST_PAUSE_MS = 60_000;

export interface ModelCall {
  frame: Frame;
  purpose: Purpose;
  model: Model;
  request: ModelRequest;
  /** Events that belong in the same entry as the reply. Not asked after an abort. */
  conclude?(reply: ModelReply): Event[];
}

/**
 * The one way to a model: wait for its limit, record the intent, reserve the worst case, call, settle, record the reply.
 * Undefined if there is no reply to act on, because the run was halted or is out of money.
 */
export async function callModel(context: TaskContext, planned: ModelCall): Promise<ModelReply | undefined> {
  const { limiter, run, patience } = context;
  const { frame, purpose, model } = planned;
  const key = `model:${model.name}`;
  let permit = await limiter.tryAcquire(key, model.limit);
  if (!permit) {
    await begin(context, () => [{ type: "run.waiting", reason: `Waiting for ${model.name}'s rate limit` }]);
    permit = await limiter.acquire(key, model.limit, patience);
  }
  try {
    const started = await begin(context, () => [
      {
        type: "model.started",
        frame: frame.id,
        call: `${run.id}-m${run.modelCalls + 1}`,
        purpose,
        model: model.name,
        modelId: model.id,
      },
    ]);
    if (!started || !frame.pending) return undefined;
    const { call, at } = frame.pending;
    const funds = await reserve(context, planned, call, at);
    if (!funds || "shortfall" in funds) {
      await context.journal.commit(() => [cutOff(frame, call), ...askForMore(context, funds?.shortfall)]);
      return undefined;
    }
    const reply = await spend(context, planned, call, funds);
    const wait = reply?.failure?.retryAfterMs;
    if (wait) await limiter.pause(key, Math.min(wait, LONGEST_PAUSE_MS));
    return reply;
  } finally {
    await permit?.release();
  }
}

const cutOff = (frame: Frame, call: string): Extract<Event, { type: "model.finished" }> => ({
  type: "model.finished",
  frame: frame.id,
  call,
  parts: [],
  failure: { kind: "aborted", message: "The call did not finish." },
});

async function reserve({ meter, run, patience }: TaskContext, planned: ModelCall, call: string, at: number) {
  const { purpose, model, request } = planned;
  let runGranted = 0;
  for (const { id, request: asked, settlement } of cardsOf(run, "budget")) {
    if (settlement?.result !== "approved") continue;
    if (asked.shortfall.scope === "run") runGranted += asked.shortfall.extra;
    else
      await meter.grant(
        id,
        asked.shortfall,
        settlement.by.map((person) => person.id),
      );
  }
  const [worst, likely] = [worstCase(request, model), likelyUsage(request, [])];
  const user = { id: run.requester.id, name: run.requester.name };
  return meter.reserve(
    { call, at, run: run.id, user, purpose, model, worst, likely, runGranted, runSpent: () => run.spend.cost },
    patience,
  );
}

function askForMore({ run }: TaskContext, shortfall: Shortfall | undefined): Event[] {
  if (!shortfall || run.halt || cardsOf(run, "budget").some(isOpen)) return [];
  if (run.job.type === "message" && run.job.unattended) {
    return [{ type: "run.halted", reason: "budget", detail: `The run ended at ${shortfall.label}.` }];
  }
  const expiresAt = Date.now() + run.terms.approvalTimeout;
  return [{ type: "request.opened", request: { kind: "budget", shortfall, expiresAt } }];
}

async function spend(context: TaskContext, planned: ModelCall, call: string, funds: Reservation) {
  const { frame, request, conclude } = planned;
  const { reply, actual, shown } = await converse(context, planned, call);
  // Billing follows what the provider did, whatever a hook made of it.
  const settled = actual?.billed
    ? await funds.settle(actual.usage ?? likelyUsage(request, actual.parts), !actual.usage)
    : await funds.release().then(() => undefined);
  const { failure, truncated } = reply;
  const aborted = failure?.kind === "aborted";
  if (failure && !aborted)
    context.log.warn({ call, kind: failure.kind, problem: failure.message }, "a model call failed");
  // Of a reply that broke off, only the text already shown is kept: the rest could be half a secret.
  const parts = failure ? [{ type: "text" as const, text: shown }] : reply.parts;
  await commit(
    context,
    {
      type: "model.finished",
      frame: frame.id,
      call,
      parts,
      prefix: request.prefix,
      charge: settled?.charge,
      failure,
      truncated,
    },
    ...(settled?.warnings ?? []).map((text): Event => ({ type: "notice.given", text })),
    ...(aborted ? [] : (conclude?.(reply) ?? [])),
  );
  return aborted ? undefined : reply;
}

async function converse(context: TaskContext, { frame, purpose, model, request }: ModelCall, call: string) {
  const { run, kit, signal, middleware } = context;
  const safe = context.redactor.stream();
  let shown = "";
  const onText = (delta: string) => {
    const text = frame.id === ROOT && purpose === "answer" ? safe.push(delta) : "";
    if (text) context.draft(call, shown.length, text);
    shown += text;
  };
  const readFile = ({ path }: { path: string }) => kit.workspace.readBytes(path).catch(() => undefined);
  const info = { ...infoOf(context, run, frame), call, purpose, provider: model.provider, model: model.id, request };
  let actual: ModelReply | undefined;
  const reply = await through(middleware, "modelCall", info, async () => {
    actual = await model.call(info.request, { signal, onText, readFile });
    return actual;
  }).catch((error): ModelReply => {
    const message = `A model-call hook failed: ${messageOf(error)}`;
    return { parts: [], billed: false, failure: { kind: "permanent", message } };
  });
  return { reply, actual, shown };
}

/** Closes a call whose runner died. It may have been billed, so the ledger enters it as an estimate. */
export async function recoverModelCall(context: TaskContext, frame: Frame): Promise<void> {
  if (!frame.pending) return;
  const { call, at } = frame.pending;
  const charge = await context.meter.recover(call, at).catch((error) => {
    // A halted run must be able to end, and the open reservation still counts.
    if (!context.run.halt) throw error;
    return undefined;
  });
  await commit(context, { ...cutOff(frame, call), charge });
}
