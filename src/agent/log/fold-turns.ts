import { isDeepStrictEqual } from "node:util";
import { approvalNote } from "../context/approval-note.ts";
import { asData } from "../context/wording.ts";
import { type Part, textOf } from "../messages.ts";
import type { Charge, Purpose } from "../meter.ts";
import type { ModelFailure } from "../models/model.ts";
import type { EventOf } from "./events.ts";
import { setFollowUp } from "./follow-ups.ts";
import { type Call, type Frame, lineageOf, ROOT, type Run, type Spend, type State } from "./state.ts";

/** The tool by which a frame hands in structured output. */
export const SUBMIT = "submit";

/** The purposes of the model calls that count as a frame's turns. */
export const TURN_PURPOSES: Purpose[] = ["answer", "member", "review"];

/** After these failures a summary is simply asked for again. They do not count as failed compactions. */
export const isTriedAgain = ({ cause }: ModelFailure): boolean => cause === "throttle" || cause === "adapted";

const tokensOf = ({ usage }: Charge) => usage.input + usage.cachedInput + usage.cacheWrite + usage.output;

function addCharge(spend: Spend, charge: Charge): void {
  spend.calls++;
  spend.tokens += tokensOf(charge);
  spend.cost += charge.cost ?? 0;
  if (charge.cost === null) spend.unpriced++;
  spend.estimated ||= charge.estimated;
  spend.simulated ||= charge.simulated;
}

export function chargeTo(state: State, run: Run, frame: Frame | undefined, charge: Charge): void {
  addCharge(state.spend, charge);
  addCharge(run.spend, charge);
  for (const above of frame ? lineageOf(frame) : []) above.cost += charge.cost ?? 0;
}

export function foldModelFinished(state: State, run: Run, frame: Frame, event: EventOf<"model.finished">): void {
  const { pending, conversation } = frame;
  const { charge, failure } = event;
  frame.pending = undefined;
  if (charge) chargeTo(state, run, frame, charge);
  if (pending?.purpose === "compaction" && failure && isTriedAgain(failure)) frame.failures.push(failure);
  if (!pending || !TURN_PURPOSES.includes(pending.purpose)) return;

  if (pending.purpose === "answer" && (charge || !failure)) run.model = { name: pending.model, id: pending.modelId };
  const text = textOf(event.parts);
  const say = (parts: Part[]) => {
    conversation.messages.push({ role: "assistant", parts, model: pending.model, prefix: event.prefix ?? "" });
    if (frame.id === ROOT && text.trim()) run.timeline.push(text);
  };
  if (failure) {
    if (failure.kind !== "aborted") frame.failures.push(failure);
    if (failure.kind === "overflow") frame.mustCompact = true;
    // Text that people saw before a stop is kept. Text of a failed try is not, since the next try would repeat it.
    if (run.halt && text.trim()) say([{ type: "text", text }]);
    return;
  }

  frame.turns++;
  frame.failures = [];
  // Failures are forgotten only after a compaction worked, so a failing summariser is not paid at every step.
  if (frame.compactions) frame.compactionFailures = [];
  frame.compactions = 0;
  frame.model = pending.model;
  frame.truncated = event.truncated;
  const calls = event.parts.some((part) => part.type === "call");
  const shownAt = run.timeline.length;
  const parts = calls ? openBatch(state, run, frame, event.call, event.parts) : event.parts;
  // The turn's words go before its calls.
  const lines = run.timeline.splice(shownAt);
  if (calls || text.trim()) say(parts);
  run.timeline.push(...lines);
  if (!calls) frame.answer = text;
  if (charge && !charge.estimated) {
    conversation.measured = { messages: conversation.messages.length, tokens: tokensOf(charge) };
  }
}

/** Registers a turn's calls, and returns its parts with ids that are unique in the conversation. */
export function openBatch(state: State, run: Run, frame: Frame, turn: string, parts: Part[]): Part[] {
  const previous = frame.batch;
  const taken = new Set(
    frame.conversation.messages.flatMap((message) =>
      message.role === "tool" ? message.results.map(({ id }) => id) : [],
    ),
  );
  const inTurn = new Set<string>();
  frame.batch = [];
  frame.lookedAhead = false;
  return parts.map((part) => {
    if (part.type !== "call") return part;
    const { name, args } = part;
    const id = `${turn}-${frame.batch.length + 1}`;
    // Some servers number calls from zero in every turn, so an old id alone is not a repeat.
    const replayed = previous.some(
      (call) => call.wireId === part.id && call.name === name && isDeepStrictEqual(call.args, args),
    );
    const repeated = part.id !== "" && (inTurn.has(part.id) || replayed);
    const wireId = part.id && !taken.has(part.id) && !inTurn.has(part.id) ? part.id : `call_${id.replace(/\W/g, "_")}`;
    inTurn.add(part.id);
    const call: Call = { id, wireId, name, args, run, frame, repeated, parallel: false };
    frame.batch.push(call);
    state.calls.set(id, call);
    run.timeline.push(call);
    return { ...part, id: wireId };
  });
}

export function openInner(
  state: State,
  { call: id, caller: callerId, peer, name, args }: EventOf<"call.opened">,
): void {
  const caller = state.calls.get(callerId);
  if (!caller) return;
  const { run, frame } = caller;
  const call: Call = { id, wireId: id, name, args, run, frame, repeated: false, parallel: false, caller, peer };
  caller.inner = [...(caller.inner ?? []), call];
  state.calls.set(id, call);
  run.timeline.push(call);
}

export function foldToolFinished(state: State, event: EventOf<"tool.finished">, at: number): void {
  const call = state.calls.get(event.call);
  if (!call || call.result) return;
  const { run, frame } = call;
  const { outcome, output, traces: extras = {} } = event;
  const note = [extras.note, state.timezone && approvalNote(call, state.timezone)].filter(Boolean).join("\n");
  call.result = {
    outcome,
    output,
    at,
    image: extras.image,
    ...(note && { note }),
    ...(extras.moreImages && { moreImages: extras.moreImages }),
  };
  call.progress = undefined;
  call.ruling = event.ruling ?? call.ruling;

  // Only its caller reads an inner call's result.
  if (call.caller) return;

  if (event.followUp) setFollowUp(state, call, event.followUp);
  if (event.switched) state.model = event.switched.model;
  if (extras.read) frame.conversation.reads.set(extras.read.path, extras.read.version);
  for (const name of extras.loaded ?? []) frame.conversation.loadedTools.add(name);
  if (extras.speech) frame.speech = [...(frame.speech ?? []), extras.speech];
  if (extras.send) state.posts.push({ type: "file", file: extras.send, ...(event.replyBelow && { run }) });
  if (extras.todos) run.todos = extras.todos;
  if (call.name === SUBMIT && frame.role.output && outcome === "ok") frame.value = call.args;

  // Providers want a turn's results together and in the order of its calls.
  const results = frame.batch.flatMap(resultOf);
  if (results.length === frame.batch.length) frame.conversation.messages.push({ role: "tool", results });
}

export function resultOf({ wireId, name, result, startedAt, question }: Call) {
  if (!result) return [];
  const { outcome, output, note, image, moreImages } = result;
  // A skill is the operator's own instructions, and an answer is the requester's, so neither is marked as data.
  // The skill tool is known by its name here, because the fold has only the log to go by.
  const fromTheWorld =
    startedAt !== undefined && !question && name !== "load_skill" && ["ok", "failed"].includes(outcome);
  const shown = fromTheWorld ? asData("tool", output) : output;
  return [
    {
      id: wireId,
      name,
      output: note ? `${shown}\n${note}` : shown,
      failed: outcome !== "ok",
      ...(image && { image }),
      ...(moreImages && { moreImages }),
    },
  ];
}

export function foldCompaction(frame: Frame, { upTo, summary }: EventOf<"context.compacted">): void {
  const { conversation } = frame;
  const kept = conversation.messages.slice(upTo);
  conversation.messages = summary ? [{ role: "user", text: summary }, ...kept] : kept;
  conversation.compactions++;
  conversation.measured = undefined;
  // What the model no longer sees, it has not read.
  conversation.reads.clear();
  if (!summary) conversation.loadedTools.clear();
  frame.compactions++;
  frame.mustCompact = false;
}
