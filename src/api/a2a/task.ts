import { Artifact, Message, Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import type { Ending } from "../../agent/log/events.ts";
import { acceptsClicks, type Card, callsOf, cardsOf, isKind, type Run } from "../../agent/log/state.ts";
import type { Field } from "../../base/form-text.ts";
import { ruleOf } from "../../base/form-text.ts";
import { summariseCard } from "../../sessions/index/summary.ts";
import { carrierOf, type FoundRun, runDetailOf } from "../runs/read.ts";
import { type RunDetail, timeIfAny, timeOf } from "../shapes.ts";
import { answerIdOf, messageIdIn } from "./message-ids.ts";

export const STATE_AFTER: Record<Ending, TaskState> = {
  completed: TaskState.TASK_STATE_COMPLETED,
  stopped: TaskState.TASK_STATE_CANCELED,
  failed: TaskState.TASK_STATE_FAILED,
  limit: TaskState.TASK_STATE_FAILED,
  budget: TaskState.TASK_STATE_FAILED,
};

/** A task always has a status here, which the SDK's type leaves open. */
export type ServedTask = Task & { status: TaskStatus };

export const hasEnded = ({ status }: ServedTask): boolean => Object.values(STATE_AFTER).includes(status.state);

/** A message, less what all of a task's messages share. Its parts are in the protocol's JSON. */
interface Said {
  messageId: string;
  role?: "ROLE_USER";
  parts: ({ text: string } | { data: object })[];
}

/** The card that the run waits on. A question comes first, since the caller can do something about it. */
export function cardAwaitedBy(run: Run): Card | undefined {
  const open = run.end ? [] : run.cards.filter((card) => acceptsClicks(card, Date.now()));
  return open.find((card) => isKind(card, "question")) ?? open[0];
}

function describeField(field: Field): string {
  const { label, hint, options, required } = field;
  const facts = [hint, options?.join(" | "), ruleOf(field), required ? "required" : "optional"];
  return `${label}: (${facts.filter(Boolean).join("; ")})`;
}

function askedOn(card: Card, link: string | undefined): Said {
  const { id, kind, title } = summariseCard(card);
  const about = { card: id, kind, expiresAt: timeIfAny(card.request.expiresAt) };
  if (!isKind(card, "question")) {
    const text = `Waiting for people to decide in chat: ${title}\nNo message can settle this. Wait, or cancel the task.`;
    return { messageId: id, parts: [{ text }, { data: { ...about, title, link } }] };
  }
  const { question, options, multiple, form } = card.request;
  const fields = form ? ["Answer with a line of `label: value` for each field:", ...form.map(describeField)] : [];
  const text = [question, ...options.map((option) => `- ${option}`), ...fields].join("\n");
  return { messageId: id, parts: [{ text }, { data: { ...about, question, options, multiple, form } }] };
}

/** A task's state, the time since which it holds, and what there is to say of it. */
export function standingOf(run: Run, link?: string): { state: TaskState; at: number; said?: Said } {
  const { id, end, startedAt, queuedAt, cards } = run;
  if (end) {
    const said = end.detail ? { messageId: `${id}:end`, parts: [{ text: end.detail }] } : undefined;
    return { state: STATE_AFTER[end.reason], at: end.at, said };
  }
  if (startedAt === undefined) return { state: TaskState.TASK_STATE_SUBMITTED, at: queuedAt };
  const at = Math.max(startedAt, ...cards.map((each) => each.settledAt ?? each.openedAt));
  const card = cardAwaitedBy(run);
  if (card) {
    const state = isKind(card, "question") ? TaskState.TASK_STATE_INPUT_REQUIRED : TaskState.TASK_STATE_AUTH_REQUIRED;
    return { state, at, said: askedOn(card, link) };
  }
  const call = callsOf(run).findLast((each) => each.startedAt !== undefined && !each.result);
  const said = call && { messageId: `${call.id}:started`, parts: [{ text: `Calling ${call.name}.` }] };
  return { state: TaskState.TASK_STATE_WORKING, at: Math.max(at, call?.startedAt ?? 0), said };
}

/** The request, the bot's questions, and the caller's answers. What people wrote in the thread is not the caller's to read. */
function historyOf({ session, run, where }: FoundRun, { prompt, runbook, inputs }: RunDetail): Said[] {
  const history: Said[] = [];
  const request = prompt === undefined ? runbook && { data: { runbook, inputs } } : { text: prompt };
  if (request) history.push({ messageId: messageIdIn(run.input) ?? run.id, role: "ROLE_USER", parts: [request] });
  for (const card of cardsOf(carrierOf(run), "question")) {
    history.push(askedOn(card, where.link));
    const messageId = answerIdOf(session.state, card);
    const { picks = [], text = [] } = card.settlement ?? {};
    if (messageId) history.push({ messageId, role: "ROLE_USER", parts: [{ text: picks.concat(text).join("\n") }] });
  }
  return history;
}

/** A run as a task, with at most the last `historyLength` messages. */
export function taskOf(found: FoundRun, historyLength = Number.POSITIVE_INFINITY): ServedTask {
  const { run, where, deleted } = found;
  const detail = runDetailOf(run, where, deleted);
  const messageOf = (said: Said) =>
    Message.fromJSON({ role: "ROLE_AGENT", taskId: run.id, contextId: where.thread, ...said });
  const { state, at, said } = standingOf(carrierOf(run), where.link);
  const { status, text, link, usd, steps } = detail;
  const answer = { artifactId: "answer", name: "answer", parts: [{ text, mediaType: "text/markdown" }] };
  return {
    ...Task.fromJSON({ id: run.id, contextId: where.thread, metadata: { status, link, usd, steps } }),
    status: { state, timestamp: timeOf(at), message: said && messageOf(said) },
    artifacts: status === "completed" && text ? [Artifact.fromJSON(answer)] : [],
    history: historyLength ? historyOf(found, detail).slice(-historyLength).map(messageOf) : [],
  };
}
