import { clip } from "../../base/text.ts";
import { spoken } from "../context/wording.ts";
import type { Actor, Input, InputOf, Job } from "./inputs.ts";
import {
  type Card,
  cardsOf,
  isKind,
  isOpen,
  neededFor,
  newConversation,
  noSpend,
  type Run,
  type State,
} from "./state.ts";

const MOST_UNHEARD = 200;
const LONGEST_REMARK = 8000;

export function foldInput(state: State, input: Input, at: number): void {
  switch (input.type) {
    case "job":
      state.people.add(input.actor.id);
      if (!answersQuestion(state, input, at)) enqueue(state, input.id, input.actor, input.job, at);
      break;
    case "remark":
      if (input.person) state.people.add(input.actor.id);
      state.unheard.push(spoken(input.actor, clip(input.text, LONGEST_REMARK), input.files));
      // The first remark is often the alert that the thread is about.
      if (state.unheard.length > MOST_UNHEARD) state.unheard.splice(1, 1);
      break;
    case "stop":
      stop(state, input, at);
      break;
    case "notice":
      notice(state, input);
      break;
    case "fork":
      state.conversation = newConversation([...input.messages]);
      break;
    case "fetched":
    case "dismissal":
    case "deletion":
      break;
    default:
      foldClick(state, input, at);
  }
}

function notice({ posts }: State, { text, topic, last }: InputOf<"notice">): void {
  const earlier = topic && posts.findLast((post) => post.type === "notice" && post.topic === topic);
  const post = { type: "notice", text, topic: last ? undefined : topic } as const;
  if (earlier) Object.assign(earlier, post);
  else posts.push(post);
}

function enqueue(state: State, input: string, requester: Actor, job: Job, at: number): void {
  const run: Run = {
    id: `${state.session}-${state.runs.length + 1}`,
    input,
    requester,
    job,
    queuedAt: at,
    terms: { approvals: 1, approvalTimeout: 0 },
    joined: [],
    parked: false,
    crashes: 0,
    workedMs: 0,
    context: "",
    unheardAudio: [],
    frames: new Map(),
    cards: [],
    timeline: [],
    todos: [],
    modelCalls: 0,
    spend: noSpend(),
  };
  state.runs.push(run);
  state.queue.push(run);
  state.posts.push({ type: "reply", run });
}

/** A requester who is asked a question and simply replies has answered it. */
function answersQuestion({ active }: State, { id, actor, job }: InputOf<"job">, at: number): boolean {
  if (!active || active.halt || active.requester.id !== actor.id) return false;
  if (job.type !== "message" || job.plan || job.output || job.files.length || !job.text) return false;
  const [card, ...others] = cardsOf(active, "question").filter((each) => acceptsClicks(each, at));
  if (!card || others.length) return false;
  card.settlement = { result: "answered", by: [actor], picks: [], text: job.text };
  active.joined.push(id);
  return true;
}

/** The unfinished run that a stop means. */
export function runToStop({ active, queue }: State, job: string | undefined): Run | undefined {
  const unfinished = active ? [active, ...queue] : queue;
  return unfinished.find((run) => job === undefined || run.input === job || run.joined.includes(job));
}

function stop(state: State, input: InputOf<"stop">, at: number): void {
  const run = runToStop(state, input.job);
  if (!run) return;
  const halt = { reason: "stopped", detail: `Stopped by ${input.actor.name}.` } as const;
  if (run === state.active) {
    run.halt ??= halt;
  } else {
    state.queue.splice(state.queue.indexOf(run), 1);
    run.end = { ...halt, at };
  }
}

export const acceptsClicks = (card: Card, at: number): boolean =>
  isOpen(card) && at < (card.request.expiresAt ?? Number.POSITIVE_INFINITY) && !(card.run.halt && !card.run.end);

function foldClick(state: State, input: InputOf<"vote" | "answer" | "refusal" | "undelivered">, at: number): void {
  const card = state.cards.get(input.request);
  if (!card) return;
  if (input.type === "refusal") card.refusals.push(input);
  else if (!acceptsClicks(card, at)) return;
  else if (input.type === "vote") vote(state, card, input);
  else if (input.type === "answer") answer(state, card, input, at);
  else card.settlement = { result: "undelivered", by: [], text: input.reason };
}

function vote(state: State, card: Card, { actor, approve, always, reason }: InputOf<"vote">): void {
  if (isKind(card, "question") || isKind(card, "offer")) return;
  if (!approve) {
    card.settlement = { result: "denied", by: [actor], text: reason };
    return;
  }
  const needed = neededFor(card);
  // People, not clicks: neither a double click nor the requester can make up a quorum.
  if (card.approvers.some(({ id }) => id === actor.id) || (needed > 1 && actor.id === card.run.requester.id)) return;
  card.approvers.push(actor);
  if (card.approvers.length < needed) return;
  const granted = always && isKind(card, "approval") ? card.request.grant : undefined;
  card.settlement = { result: "approved", by: card.approvers, granted };
  if (granted && !state.grants.includes(granted)) state.grants.push(granted);
}

function answer(state: State, card: Card, { id, actor, choices, text }: InputOf<"answer">, at: number): void {
  if (isKind(card, "question")) {
    const picks = card.request.options.filter((_, index) => choices.includes(index));
    card.settlement = { result: "answered", by: [actor], picks, text };
  } else if (isKind(card, "offer")) {
    const chosen = card.request.options.find((_, index) => choices.includes(index));
    if (!chosen) return;
    card.settlement = { result: "answered", by: [actor], picks: [chosen.label] };
    enqueue(state, id, actor, chosen.job, at);
  }
}
