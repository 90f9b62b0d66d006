import { asData, spoken } from "../context/wording.ts";
import type { Message } from "../messages.ts";
import { saidSoFar } from "../runbooks/briefs.ts";
import type { Event, EventOf } from "./events.ts";
import { foldCompaction, foldModelFinished, foldToolFinished, openBatch } from "./fold-turns.ts";
import { dequeue } from "./queue.ts";
import { type Card, isKind, newConversation, newFrame, ROOT, type Run, type State } from "./state.ts";

export function foldEvent(state: State, event: Event, at: number): void {
  if (event.type === "run.started") start(state, event, at);
  // A Retry card outlives its run, so it may close while no run is active.
  if (event.type === "request.closed") closeCard(state, event);
  const run = state.active;
  if (!run) return;
  if (event.type !== "tool.printed") run.waiting = event.type === "run.waiting" ? event.reason : undefined;
  const frame = "frame" in event ? run.frames.get(event.frame) : undefined;

  switch (event.type) {
    case "run.joined": {
      const joining = dequeue(state, event.run);
      if (!joining) break;
      joining.joinedTo = run;
      run.joined.push(joining.input);
      addUserMessage(state, run, joining);
      break;
    }
    case "run.parked":
      run.parked = true;
      break;
    case "run.resumed":
      run.parked = false;
      if (event.crashed) run.crashes++;
      break;
    case "run.routed":
      run.route = { model: event.model };
      break;
    case "run.halted":
      run.halt ??= { reason: event.reason, detail: event.detail };
      break;
    case "run.ended":
      end(state, run, event, at);
      break;
    case "frame.opened":
      openFrame(state, run, event);
      break;
    case "frame.told":
      if (!frame) break;
      frame.conversation.messages.push({ role: "user", text: event.text });
      frame.answer = undefined;
      frame.followUps++;
      break;
    case "frame.ended":
      if (frame) frame.end = { reason: event.reason, text: event.text };
      break;
    case "model.started":
      run.modelCalls++;
      if (frame)
        frame.pending = { call: event.call, at, purpose: event.purpose, model: event.model, modelId: event.modelId };
      break;
    case "model.finished":
      if (frame) foldModelFinished(state, run, frame, event);
      break;
    case "audio.heard":
      run.pendingAudio = run.pendingAudio.filter(({ path }) => path !== event.path);
      state.conversation.messages.push({ role: "user", text: `[Voice note ${event.path}] ${event.text}` });
      break;
    case "context.compacted":
      if (frame) foldCompaction(frame, event);
      break;
    case "compaction.failed":
      frame?.compactionFailures.push(event.reason);
      break;
    case "calls.planned":
      if (!frame) break;
      frame.lookedAhead = true;
      for (const call of frame.batch) call.parallel = event.parallel.includes(call.id);
      break;
    case "tool.started": {
      const call = state.calls.get(event.call);
      if (!call) break;
      call.startedAt = at;
      call.ruling = event.ruling;
      break;
    }
    case "tool.printed": {
      const call = state.calls.get(event.call);
      if (call && !call.result) call.progress = { output: event.output, at, private: event.private };
      break;
    }
    case "tool.finished":
      foldToolFinished(state, event, at);
      break;
    case "request.opened":
      openCard(state, run, event);
      break;
    case "step.checked":
      if (frame) frame.check = event;
      break;
    case "notice.given":
      state.posts.push({ type: "notice", text: event.text });
      break;
    case "run.started":
    case "run.waiting":
    case "request.closed":
      // Folded above.
      break;
    case "check.started":
      // Only the audit trail reads it.
      break;
    default:
      event satisfies never;
  }
}

function start(state: State, event: EventOf<"run.started">, at: number): void {
  const run = dequeue(state, event.run);
  if (!run) return;
  state.active = run;
  run.startedAt = at;
  run.approvalSettings = event.terms;
  run.config = event.versions.config;
  const { job } = run;
  switch (job.type) {
    case "message":
      run.frames.set(ROOT, newFrame(ROOT, { output: job.output }, state.conversation));
      addUserMessage(state, run, run);
      break;
    case "compact":
      if (job.forgetPending) state.pendingContext = [];
      run.frames.set(ROOT, { ...newFrame(ROOT, {}, state.conversation), mustCompact: true });
      break;
    case "runbook":
      // A runbook has no leader. `next` opens a frame for each step.
      run.context = job.context ?? saidSoFar(state);
      break;
    default:
      job satisfies never;
  }
}

const PLAN_FIRST =
  "[Plan first. Only read-only tools work for now. Explore, then answer with the plan alone, as numbered steps.]";

/** What was said in the thread since the model's last message, in the form that the model gets it. */
export const pendingMessages = ({ pendingContext }: State): Message[] =>
  pendingContext.length ? [{ role: "user", text: asData("thread", pendingContext.join("\n")) }] : [];

/** Puts a message into the thread's conversation, after whatever was said since the last one. */
function addUserMessage(state: State, run: Run, { job, requester }: Run): void {
  if (job.type !== "message") return;
  const { messages } = state.conversation;
  messages.push(...pendingMessages(state));
  state.pendingContext = [];
  const text = spoken(requester, job.text, job.files);
  const files = job.files.filter(({ mediaType }) => mediaType.startsWith("image/"));
  messages.push({ role: "user", text: job.plan ? `${text}\n${PLAN_FIRST}` : text, ...(files.length && { files }) });
  run.pendingAudio.push(...job.files.filter(({ mediaType }) => mediaType.startsWith("audio/")));
}

function end(state: State, run: Run, { reason, detail }: EventOf<"run.ended">, at: number): void {
  run.end = { reason, detail, at };
  state.active = undefined;
  const { job } = run;
  if (job.type === "runbook") {
    const results = [...run.frames.values()].filter((frame) => frame.check).map((frame) => frame.end?.text);
    const name = job.menu ? "" : ` ${job.runbooks[0]?.name}`;
    state.pendingContext.push(
      [`[${run.requester.name} ran the runbook${name}: ${reason}. ${detail ?? ""}]`, ...results.slice(-5)].join("\n"),
    );
  } else if (reason === "stopped") {
    state.pendingContext.push(`[${detail}]`);
  }
}

function openFrame(state: State, run: Run, event: EventOf<"frame.opened">): void {
  const frame = newFrame(event.frame, event.role, newConversation([{ role: "user", text: event.prompt }]));
  run.frames.set(frame.id, frame);
  frame.brief = event.prompt;
  frame.caller = event.caller === undefined ? undefined : state.calls.get(event.caller);
  if (frame.caller) frame.caller.member = frame;
  if (!event.fixed) return;
  frame.fixed = true;
  openBatch(state, run, frame, `${run.id}-${frame.id}`, [{ type: "call", id: "fixed", ...event.fixed }]);
}

function openCard(state: State, run: Run, { request }: EventOf<"request.opened">): void {
  const card: Card = { id: `${state.session}-c${state.cards.size + 1}`, request, run, approvers: [], refusals: [] };
  state.cards.set(card.id, card);
  run.cards.push(card);
  state.posts.push({ type: "card", card });
  const call = "call" in request && request.call !== undefined ? state.calls.get(request.call) : undefined;
  // A call waits for the card that is linked to it here.
  if (call && isKind(card, "approval")) call.approval = card;
  if (call && isKind(card, "question")) call.question = card;
}

function closeCard(state: State, { request, result }: EventOf<"request.closed">): void {
  const card = state.cards.get(request);
  if (card) card.settlement ??= { result, by: [] };
}
