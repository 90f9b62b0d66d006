import { escapeMarkdown } from "../../base/markdown.ts";
import { heardIn } from "../context/thread-context.ts";
import { describeFile, LEFT_OUT, spoken } from "../context/wording.ts";
import { foldFeedback } from "./feedback.ts";
import { foldClick } from "./fold-clicks.ts";
import { interrupt, runInterruptedBy } from "./fold-withdrawal.ts";
import { cancelFollowUps, dropFollowUp, laterRunsOf, startFollowUp } from "./follow-ups.ts";
import { type Input, type InputOf, TRIGGER } from "./inputs.ts";
import { dequeue, enqueue } from "./queue.ts";
import {
  acceptsClicks,
  type CardOf,
  cardsOf,
  isOpen,
  newConversation,
  type Run,
  type State,
  unfinishedRuns,
} from "./state.ts";

const MOST_PENDING = 200;

export function foldInput(state: State, input: Input, at: number): void {
  switch (input.type) {
    case "job":
      if (input.job.type === "follow-up") startFollowUp(state, input, at);
      else job(state, input, at);
      break;
    case "unstarted":
      dropFollowUp(state, input.call, "⚠", input.reason);
      break;
    case "fetched":
      fetched(state, input, at);
      break;
    case "remark":
      if (input.person) state.people.add(input.actor.id);
      if (input.aloud) state.posts.push({ type: "notice", text: transcriptLineOf(input) });
      state.pendingContext.push(...heardIn(state, input, at));
      // The first remark is often the alert that the thread is about.
      while (state.pendingContext.length > MOST_PENDING) state.pendingContext.splice(1, 2, LEFT_OUT);
      break;
    case "stop":
      stopFollowUps(state, input.job, `Stopped by ${input.actor.name}.`, at);
      stop(state, runToStop(state, input.job), `Stopped by ${input.actor.name}.`, at, input.actor.id);
      break;
    case "outcome":
      outcome(state, input);
      break;
    case "dismissal":
      dismiss(state, input);
      stopFollowUps(state, input.job, `Stopped by ${input.actor.name}.`, at);
      break;
    case "deletion":
      deletion(state, input, at);
      stopFollowUps(state, input.job, DELETED, at);
      break;
    case "notice":
      notice(state, input);
      break;
    case "erasure":
      break;
    case "feedback":
      foldFeedback(state, input);
      break;
    case "fork":
      state.conversation = newConversation([...input.messages]);
      break;
    case "vote":
    case "answer":
    case "refusal":
    case "warning":
    case "undelivered":
      foldClick(state, input, at);
      break;
    default:
      input satisfies never;
  }
}

const transcriptLineOf = ({ actor, person, text }: InputOf<"remark">): string =>
  `${person ? "🎙" : "🔊"} **${escapeMarkdown(actor.name)}:** ${escapeMarkdown(text)}`;

function outcome({ calls, posts }: State, { call: id, output, failed, notify }: InputOf<"outcome">): void {
  const call = calls.get(id);
  if (!call?.wait || call.wait.answer || call.result) return;
  call.wait.answer = { output, failed };
  const { on } = call.wait;
  if (notify && on.kind === "notifying") posts.push({ type: "notification", run: call.run, notify, text: on.text });
}

function notice({ posts }: State, { text, topic, last }: InputOf<"notice">): void {
  const earlier = topic && posts.findLast((post) => post.type === "notice" && post.topic === topic);
  const post = { type: "notice", text, topic: last ? undefined : topic } as const;
  if (earlier) Object.assign(earlier, post);
  else posts.push(post);
}

function job(state: State, input: InputOf<"job">, at: number): void {
  const { id, actor, job, toFetch } = input;
  state.people.add(actor.id);
  const interrupted = input.aloud ? undefined : runInterruptedBy(state, input, at);
  const question = interrupted || input.aloud ? undefined : questionAnswered(state, input, at);
  if (question && !toFetch && job.type === "message" && job.text && !job.files.length) {
    question.settlement = { result: "answered", by: [actor], picks: [], text: job.text };
    question.run.joined.push(id);
    return;
  }
  const run = enqueue(state, id, actor, job, at);
  run.askedAt = input.at;
  if (toFetch) Object.assign(run, { toFetch, answers: question });
  if (input.whileBusy) Object.assign(run, { whileBusy: true, interrupts: interrupted });
  if (interrupted) interrupt(interrupted);
}

/** A requester who is asked a question and simply replies has answered it. */
function questionAnswered(
  { active }: State,
  { actor, job }: InputOf<"job">,
  at: number,
): CardOf<"question"> | undefined {
  if (!active || active.halt || active.requester.id !== actor.id) return undefined;
  // A trigger's next job is a new alert, never an answer.
  if (job.type !== "message" || job.plan || job.output || actor.id.startsWith(TRIGGER)) return undefined;
  const [card, ...others] = cardsOf(active, "question").filter((each) => acceptsClicks(each, at));
  return others.length ? undefined : card;
}

function fetched(state: State, { job, files, problems }: InputOf<"fetched">, at: number): void {
  const run = state.queue.find(({ input }) => input === job);
  if (!run) return;
  run.toFetch = undefined;
  if (run.job.type !== "message") {
    if (files.length) state.pendingContext.push(spoken(run.requester, "", files));
    return;
  }
  const text = [run.job.text, ...problems.map((problem) => `[${problem}]`)].join("\n");
  const question = run.answers;
  if (!question || !acceptsClicks(question, at)) {
    run.job = { ...run.job, text, files };
    return;
  }
  // A runbook's input is a bare value, so there a file stands for its path.
  const answer = question.request.call
    ? [text, ...files.map(describeFile)].join("\n").trim()
    : run.job.text || (files[0]?.path ?? "");
  question.settlement = { result: "answered", by: [run.requester], picks: [], text: answer };
  dequeue(state, run.id);
  run.joinedTo = question.run;
  question.run.joined.push(job);
  question.run.pendingAudio.push(...files.filter(({ mediaType }) => mediaType.startsWith("audio/")));
}

/** Whether the input `job` asked for this run, or became part of it. */
export const belongsTo = (run: Run, job: string): boolean =>
  !run.joinedTo && (run.input === job || run.joined.includes(job));

/** The unfinished run that a stop means. */
export const runToStop = (state: State, job: string | undefined): Run | undefined =>
  unfinishedRuns(state).find((run) => job === undefined || belongsTo(run, job));

function stop(state: State, run: Run | undefined, detail: string, at: number, by?: string): void {
  if (!run) return;
  if (run.startedAt !== undefined) {
    run.halt ??= { reason: "stopped", detail, by };
  } else {
    dequeue(state, run.id);
    run.end = { reason: "stopped", detail, at };
  }
}

/** Ends what a run has left for later, also a follow-up that has begun just now. */
function stopFollowUps(state: State, job: string | undefined, detail: string, at: number): void {
  const run = job === undefined ? state.active : state.runs.findLast((each) => belongsTo(each, job));
  if (!run) return;
  cancelFollowUps(state, run, detail);
  for (const later of laterRunsOf(state, run)) stop(state, later, detail, at);
}

function dismiss(state: State, { job, actor }: InputOf<"dismissal">): void {
  const run = state.runs.findLast((each) => each.end && belongsTo(each, job));
  if (!run) return;
  run.silencedBy ??= actor;
  for (const card of run.cards.filter(isOpen)) card.settlement = { result: "withdrawn", by: [actor] };
}

export const DELETED = "Stopped: the request was deleted.";
const JOINED_DELETED = "A message that was part of this run was deleted, so the run stops. Say “continue” to go on.";

/** A run that has begun is ended by `next`, which first lets a command that has started run to its end. */
function deletion(state: State, { job }: InputOf<"deletion">, at: number): void {
  const run = runToStop(state, job);
  if (!run || run.deleted) return;
  run.deleted = true;
  // The model has read a message that joined the run, so only stopping the run takes it back.
  if (run.input !== job) state.posts.push({ type: "notice", text: JOINED_DELETED });
  if (run.startedAt === undefined) stop(state, run, DELETED, at);
}
