import { pendingMessages, requestOf } from "../context/thread-context.ts";
import { saidSoFar } from "../runbooks/briefs.ts";
import type { Event, EventOf } from "./events.ts";
import { foldInformed } from "./fold-informed.ts";
import { attachSideNotes, endSideRun, snapshotOf } from "./fold-side-runs.ts";
import { chargeTo, foldCompaction, foldModelFinished, foldToolFinished, openBatch, openInner } from "./fold-turns.ts";
import { withdrawIfOvertaken } from "./fold-withdrawal.ts";
import { followUpMessage } from "./follow-ups.ts";
import { dequeue } from "./queue.ts";
import { moveReplyDown } from "./reply-parts.ts";
import {
  type Card,
  type Frame,
  isKind,
  newConversation,
  newFrame,
  ROOT,
  type Run,
  runOf,
  type State,
} from "./state.ts";

export function foldEvent(state: State, event: Event, at: number): void {
  if (event.type === "run.started") start(state, event, at);
  // A Retry card outlives its run, so it may close while no run is active.
  if (event.type === "request.closed") closeCard(state, event);
  const run = runOf(state, event);
  if (!run) return;
  if (event.type !== "tool.printed") run.waiting = event.type === "run.waiting" ? event.reason : undefined;
  const frame = "frame" in event ? run.frames.get(event.frame ?? "") : undefined;

  switch (event.type) {
    case "run.joined": {
      const joining = dequeue(state, event.run);
      if (!joining) break;
      joining.joinedTo = run;
      run.joined.push(joining.input);
      addUserMessage(state, run, joining);
      reopenPlan(run);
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
    case "frame.informed":
      if (frame) foldInformed(frame, event);
      break;
    case "frame.ended":
      if (frame) frame.end = { reason: event.reason, text: event.text };
      break;
    case "model.started":
      run.modelCalls++;
      if (frame?.id === ROOT) frame.interrupted = false;
      if (frame)
        frame.pending = { call: event.call, at, purpose: event.purpose, model: event.model, modelId: event.modelId };
      break;
    case "model.finished":
      if (frame) foldModelFinished(state, run, frame, event);
      break;
    case "audio.heard":
      if (frame) {
        frame.speech = frame.speech?.slice(1);
        frame.conversation.messages.push({ role: "user", text: `[The sound in ${event.path}] ${event.text}` });
        break;
      }
      run.pendingAudio = run.pendingAudio.filter(({ path }) => path !== event.path);
      run.frames
        .get(ROOT)
        ?.conversation.messages.push({ role: "user", text: `[Voice note ${event.path}] ${event.text}` });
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
    case "call.opened":
      openInner(state, event);
      break;
    case "call.charged":
      chargeTo(state, run, state.calls.get(event.call)?.frame, event.charge);
      break;
    case "call.saved": {
      const call = state.calls.get(event.call);
      if (call) call.saved = { peer: event.peer, checkpoint: event.checkpoint, resumable: event.resumable };
      break;
    }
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
    case "call.waiting": {
      const call = state.calls.get(event.call);
      if (call) call.wait = { on: event.on, expiresAt: event.expiresAt };
      break;
    }
    case "tool.finished":
      foldToolFinished(state, event, at);
      afterCalls(state, run, state.calls.get(event.call)?.frame);
      break;
    case "request.opened":
      openCard(state, run, event, at);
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
      if (frame) frame.checkStartedAt = at;
      break;
    default:
      event satisfies never;
  }
}

function start(state: State, event: EventOf<"run.started">, at: number): void {
  const run = dequeue(state, event.run);
  if (!run) return;
  run.startedAt = at;
  run.approvalSettings = event.terms;
  run.config = event.versions.config;
  run.threadModel = state.model;
  if (event.side) {
    startSideRun(state, run, event.side);
    return;
  }
  state.active = run;
  const { job } = run;
  switch (job.type) {
    case "message":
      run.frames.set(ROOT, newFrame(ROOT, { output: job.output }, state.conversation));
      addUserMessage(state, run, run);
      break;
    case "follow-up":
      run.frames.set(ROOT, newFrame(ROOT, {}, state.conversation));
      state.conversation.messages.push(...pendingMessages(state), {
        role: "user",
        text: followUpMessage(run, state.timezone),
      });
      state.pendingContext = [];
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

function startSideRun(state: State, run: Run, { brief, joins }: NonNullable<EventOf<"run.started">["side"]>): void {
  const conversation = snapshotOf(state);
  conversation.messages.push(...pendingMessages(state, run.requester), { role: "user", text: brief });
  run.side = { joins };
  run.frames.set(ROOT, newFrame(ROOT, {}, conversation));
  state.sideRuns.push(run);
  if (joins) state.active?.unread.push(run);
  addUserMessage(state, run, run);
}

/** Catches up with the thread once a frame has all of its turn's results. A runbook has no leader, so any frame counts. */
function afterCalls(state: State, run: Run, frame: Frame | undefined): void {
  if (!frame || frame.batch.some(({ result }) => !result)) return;
  if (frame.id === ROOT || run.job.type === "runbook") moveReplyDown(state, run);
  if (frame.id === ROOT) hearOfSideRuns(state, run, frame);
}

/** The leader learns what side runs have said, and what its requester wrote to them. */
function hearOfSideRuns(state: State, run: Run, { conversation }: Frame): void {
  attachSideNotes(run, conversation);
  const unread = run.unread.splice(0).filter(({ halt, deleted }) => halt?.reason !== "stopped" && !deleted);
  for (const message of unread) addUserMessage(state, run, message);
  if (unread.length) conversation.messages.push({ role: "user", text: ANSWERED_ASIDE });
}

/** A leader that has given its plan, and then gets a message, has to answer again. */
function reopenPlan(run: Run): void {
  const leader = run.frames.get(ROOT);
  if (leader?.answer === undefined) return;
  leader.answer = undefined;
  leader.conversation.messages.push({ role: "user", text: PLAN_AGAIN });
}

const ANSWERED_ASIDE =
  "[That was written while you waited for your calls, and a read-only side run replies to it. " +
  "Do what it asks of your work, if anything, and otherwise go on.]";

const QUEUED_FROM_SIDE =
  "[A side run could only read, so the next message has been queued for you. Now do what it left undone.]";

const PLAN_AGAIN =
  "[Your plan is not approved, and only read-only tools work. Take that message in, then answer with the whole plan again.]";

const PLAN_FIRST =
  "[Plan first. Only read-only tools work for now. Explore, then answer with the plan alone, as numbered steps.]";

/** Puts a message into the thread's conversation, after whatever was said since the last one. */
function addUserMessage(state: State, run: Run, asking: Run): void {
  const { job, requester } = asking;
  if (job.type !== "message") return;
  const { messages } = run.frames.get(ROOT)?.conversation ?? state.conversation;
  // A side run has only a copy of the conversation, so the pending context stays for the next ordinary run.
  if (!run.side) {
    messages.push(...pendingMessages(state, requester));
    state.pendingContext = [];
  }
  // The model has been told not to answer this message again.
  if (asking.offer?.run.side && !run.side) messages.push({ role: "user", text: QUEUED_FROM_SIDE });
  const text = requestOf(state, asking, job.text, job.files);
  const files = job.files.filter(({ mediaType }) => mediaType.startsWith("image/"));
  messages.push({ role: "user", text: job.plan ? `${text}\n${PLAN_FIRST}` : text, ...(files.length && { files }) });
  run.pendingAudio.push(...job.files.filter(({ mediaType }) => mediaType.startsWith("audio/")));
}

function end(state: State, run: Run, { reason, detail }: EventOf<"run.ended">, at: number): void {
  run.end = { reason, detail, at };
  if (run.side) {
    endSideRun(state, run);
    return;
  }
  state.active = undefined;
  state.pendingContext.push(...run.sideNotes.splice(0));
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

function openCard(state: State, run: Run, { request, replyBelow }: EventOf<"request.opened">, at: number): void {
  const card: Card = {
    id: `${state.session}-c${state.cards.size + 1}`,
    request,
    run,
    openedAt: at,
    approvers: [],
    refusals: [],
  };
  state.cards.set(card.id, card);
  run.cards.push(card);
  if (replyBelow) run.cardsBelow = [...(run.cardsBelow ?? []), card];
  state.posts.push({ type: "card", card });
  const call = "call" in request && request.call !== undefined ? state.calls.get(request.call) : undefined;
  // A call waits for the card that is linked to it here.
  if (call && isKind(card, "approval")) call.approval = card;
  if (call && isKind(card, "question")) call.question = card;
  withdrawIfOvertaken(state, card);
}

function closeCard(state: State, { request, result }: EventOf<"request.closed">): void {
  const card = state.cards.get(request);
  if (card) card.settlement ??= { result, by: [] };
}
