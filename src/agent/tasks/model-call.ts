import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import type { Redactor } from "../../base/redact.ts";
import { readBytes } from "../../workspace/workspace.ts";
import { runHooks } from "../hooks.ts";
import type { Event } from "../log/events.ts";
import { type Frame, ROOT } from "../log/state.ts";
import { Part, textOf } from "../messages.ts";
import type { Purpose } from "../meter.ts";
import { likelyUsage } from "../models/estimate.ts";
import { type Model, ModelFailure, type ModelReply, type ModelRequest } from "../models/model.ts";
import { commit, commitIntent, infoOf, type TaskContext } from "../runtime.ts";
import { askForMore, type Funds, reserve } from "./funds.ts";
import { newNotices } from "./model-notices.ts";

const LONGEST_PAUSE_MS = 10 * 60_000;
/** A shorter Retry-After is waited out, since a fallback starts with a cold cache. */
const LONG_PAUSE_MS = 10_000;

/** What a hook returns must be fit for the log. */
const Reply = z.object({ parts: z.array(Part), failure: ModelFailure.optional(), truncated: z.boolean().optional() });

// Calls wait on the first key. The second is paused only for a long time, which tells runs to use a fallback instead.
const keyOf = ({ name }: Model) => `model:${name}`;
const pauseKeyOf = ({ name }: Model) => `resting:${name}`;

export interface ModelCall {
  frame: Frame;
  purpose: Purpose;
  model: Model;
  request: ModelRequest;
  /** Asked just as the call begins. An event that it gives is recorded, and the call is not made. */
  instead?(): Event | undefined;
  /** Events that belong in the same entry as the reply. Not asked after an abort. */
  eventsAfter?(reply: ModelReply): Event[];
}

/**
 * The one way to a model: wait for its limit, record the intent, reserve the worst case, call, settle, record the reply.
 * Undefined if there is no reply to act on, because the run was halted or is out of money.
 */
export async function callModel(context: TaskContext, modelCall: ModelCall): Promise<ModelReply | undefined> {
  const { limiter, run, waitSignal } = context;
  const { frame, purpose, model } = modelCall;
  const key = keyOf(model);
  let permit = await limiter.tryAcquire(key, model.limit);
  if (!permit) {
    await commitIntent(context, () => [{ type: "run.waiting", reason: `Waiting for ${model.name}'s rate limit` }]);
    permit = await limiter.acquire(key, model.limit, waitSignal);
  }
  try {
    const started = await commitIntent(context, () => [
      modelCall.instead?.() ?? {
        type: "model.started",
        frame: frame.id,
        call: `${run.id}-m${run.modelCalls + 1}`,
        purpose,
        model: model.name,
        modelId: model.id,
      },
    ]);
    if (!started || !frame.pending) return undefined;
    const { call } = frame.pending;
    const funds = await reserve(context, modelCall, frame.pending);
    if (!funds || "shortfall" in funds) {
      await context.journal.commit(() => [cutOff(frame, call), ...askForMore(context, funds?.shortfall)]);
      return undefined;
    }
    // A process that froze just after its intent must not spend once another has taken over.
    await context.journal.sync().catch(async (error) => {
      await funds.release();
      throw error;
    });
    return await invokeAndSettle(context, { ...modelCall, request: funds.request }, call, funds);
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

/** Whether the provider has asked for a long pause that is not over. */
export async function isPaused({ limiter }: TaskContext, model: Model): Promise<boolean> {
  const permit = await limiter.tryAcquire(pauseKeyOf(model), {});
  await permit?.release();
  return !permit;
}

/** Makes the model's calls wait, in every thread, for as long as the provider asked. */
async function pauseModel({ limiter }: TaskContext, model: Model, asked: number): Promise<void> {
  const keys = asked > LONG_PAUSE_MS ? [keyOf(model), pauseKeyOf(model)] : [keyOf(model)];
  await Promise.all(keys.map((key) => limiter.pause(key, Math.min(asked, LONGEST_PAUSE_MS))));
}

/** The log redacts part by part, which would miss a secret that runs from one text part into the next. */
function redactAcrossParts(parts: Part[], redactor: Redactor): Part[] {
  const texts = parts.filter((part) => part.type === "text");
  if (texts.length < 2) return parts;
  const whole = redactor.text(textOf(texts));
  if (whole === texts.map(({ text }) => redactor.text(text)).join("")) return parts;
  return parts.flatMap((part): Part[] => {
    if (part.type !== "text") return [part];
    return part === texts[0] ? [{ type: "text", text: whole }] : [];
  });
}

function settle(funds: Funds, { model, request }: ModelCall, { usage, parts, discarded = [] }: ModelReply) {
  if (usage) return funds.settle(usage, model.isPriceEstimated?.(usage) ?? false);
  return funds.settle(likelyUsage(request, [...parts, ...discarded]), true);
}

async function invokeAndSettle(context: TaskContext, modelCall: ModelCall, call: string, funds: Funds) {
  const { frame, model, request, eventsAfter } = modelCall;
  const { reply, actual, shown } = await invoke(context, modelCall, call);
  const wait = actual?.failure?.retryAfterMs;
  if (wait)
    await pauseModel(context, model, wait).catch((err) => context.log.warn({ err }, "a pause could not be set"));
  // Billing follows what the provider did, whatever a hook made of it.
  const settled = actual?.billed ? await settle(funds, modelCall, actual) : await funds.release().then(() => undefined);
  const { failure, truncated } = reply;
  const aborted = failure?.kind === "aborted";
  if (failure && !aborted)
    context.log.warn({ call, kind: failure.kind, problem: failure.message }, "a model call failed");
  // Of a reply that broke off, only the text already shown is kept: the rest could be half a secret.
  const parts = failure ? [{ type: "text" as const, text: shown }] : redactAcrossParts(reply.parts, context.redactor);
  const notices = [
    ...newNotices(context, modelCall, actual),
    ...(settled?.warnings ?? []),
    ...(truncated && funds.ifCutShort ? [funds.ifCutShort] : []),
  ];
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
    ...notices.map((text): Event => ({ type: "notice.given", text })),
    ...(aborted ? [] : (eventsAfter?.(reply) ?? [])),
  );
  return aborted ? undefined : reply;
}

async function invoke(context: TaskContext, { frame, purpose, model, request }: ModelCall, call: string) {
  const { run, setup, workSignal: signal, middleware } = context;
  const safe = context.redactor.stream();
  let shown = "";
  const onText = (delta: string) => {
    const text = frame.id === ROOT && purpose === "answer" ? safe.push(delta) : "";
    if (text) context.draft(call, shown.length, text);
    shown += text;
  };
  const readFile = ({ path }: { path: string }) => readBytes(setup.workspace, path).catch(() => undefined);
  const info = { ...infoOf(context, run, frame), call, purpose, provider: model.provider, model: model.id, request };
  let actual: ModelReply | undefined;
  const reply = await runHooks(middleware, "modelCall", info, async () => {
    actual = await model.call(info.request, { signal, onText, readFile });
    return actual;
  })
    .then((given) => {
      if (!Reply.safeParse(given).success) throw new Error("it returned no reply.");
      return given;
    })
    .catch((error): ModelReply => {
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
