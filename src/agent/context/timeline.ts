import { oneLine, tail } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { Entry, Event } from "../log/events.ts";
import { fold } from "../log/fold.ts";
import type { Actor, Input } from "../log/inputs.ts";
import { type Call, type Card, emptyState, isOpen, ROOT, type Run, runOf, type State } from "../log/state.ts";
import { textOf } from "../messages.ts";

const LONGEST_MESSAGE = 400;
const LONGEST_DETAIL = 160;
/** What these give is no event of this thread, and the times in it would pass for the timeline's own. */
const LOOK_UPS = ["read_channel", "read_thread", "search_threads", "memory_search", "current_time"];

/** One thing that happened in a thread. */
export interface Moment {
  at: number;
  text: string;
}

const who = ({ id, name }: Actor) => `${oneLine(name, 80)} (${id})`;
const brief = (text = "") => oneLine(text, LONGEST_DETAIL);
const quoted = (text: string, files: { name: string }[] = []) =>
  [oneLine(text, LONGEST_MESSAGE), ...files.map(({ name }) => `[file ${brief(name)}]`)].join(" ");
const because = (reason?: string) => (reason ? `: ${brief(reason)}` : "");
const callOf = ({ name, args }: Call) => `${name} ${brief(JSON.stringify(args ?? {}))}`;

function subjectOf({ request }: Card, { calls }: State): string {
  switch (request.kind) {
    case "approval": {
      const call = calls.get(request.call);
      return call ? callOf(call) : brief(request.preview.title);
    }
    case "question":
      return `the question "${brief(request.question)}"`;
    case "sign-off":
      return `the sign-off of "${brief(request.name)}"`;
    case "plan":
      return "the plan";
    case "budget":
      return "more budget";
    case "offer":
      return `the offer "${brief(request.text)}"`;
  }
}

function ofInput(input: Input, state: State): string | undefined {
  const actor = who(input.actor);
  switch (input.type) {
    case "job": {
      const { job } = input;
      if (job.type === "message") return `${actor} asked: ${quoted(job.text, job.files)}`;
      if (job.type === "runbook")
        return job.plain
          ? undefined
          : `${actor} started ${job.menu ? "a runbook" : `the runbook ${job.runbooks[0]?.name}`}`;
      return job.type === "follow-up" ? `A follow-up for ${actor} came due` : undefined;
    }
    case "remark":
      // A quoted message was not written in this thread, or is listed at its own time.
      return input.id.startsWith("quote:") || input.actor.id === "bot"
        ? undefined
        : `${actor} wrote: ${quoted(input.text, input.files)}`;
    case "refusal": {
      const card = state.cards.get(input.request);
      return card && `${actor} was not allowed to decide ${subjectOf(card, state)}`;
    }
    case "stop":
      return `${actor} asked to stop`;
    case "notice":
      return `Notice: ${quoted(input.text)}`;
    default:
      return undefined;
  }
}

/** What the leader said to the thread. Ask before the event is folded, which forgets the model call's purpose. */
function answerIn(event: Event, run: Run | undefined): string | undefined {
  if (event.type !== "model.finished" || event.frame !== ROOT || event.failure) return undefined;
  const text = textOf(event.parts).trim();
  return text && run?.frames.get(ROOT)?.pending?.purpose === "answer" ? `You wrote: ${quoted(text)}` : undefined;
}

function ofEvent(event: Event, state: State, lookUps: string[]): string | undefined {
  switch (event.type) {
    case "tool.started":
    case "tool.finished": {
      const call = state.calls.get(event.call);
      if (!call || call.name === "timeline" || call.name === "todo") return undefined;
      return event.type === "tool.finished" && event.outcome === "ok" && lookUps.includes(call.name)
        ? undefined
        : ofCall(call, event);
    }
    case "step.checked":
      return `A runbook step ${event.passed ? "passed" : "failed"} its check${because(event.notes)}`;
    case "notice.given":
      return `Notice: ${quoted(event.text)}`;
    case "run.ended":
      return event.reason === "completed" ? undefined : `The run ended (${event.reason})${because(event.detail)}`;
    default:
      return undefined;
  }
}

function ofCall(call: Call, event: Extract<Event, { type: "tool.started" | "tool.finished" }>): string {
  const { name, run, frame, approval, startedAt, result } = call;
  if (event.type === "tool.started") {
    const by = approval?.settlement?.result === "approved" ? approval.settlement.by.map(who).join(" and ") : "";
    const member = frame.role.member ? ` by the team member ${frame.role.member}` : "";
    return `Started ${callOf(call)}${member} for ${who(run.requester)}, ${by ? `approved by ${by}` : "unasked"}`;
  }
  if (startedAt === undefined) return `Not run (${event.outcome}): ${callOf(call)}${because(event.ruling?.reason)}`;
  // A command's verdict is usually at the end of its output.
  const output = event.output.replace(/<\/?data\d*\b[^>]*>/g, "").trim();
  const end = output.length > LONGEST_DETAIL ? `…${tail(output, LONGEST_DETAIL - 1)}` : output;
  const ms = (result?.at ?? startedAt) - startedAt;
  return `${name} ended${ms >= 1000 ? ` after ${formatDuration(ms)}` : ""} with outcome ${event.outcome}${because(end)}`;
}

/** What an entry did to a card, which had `voters` approvals before it. */
function ofCard(card: Card, voters: number, state: State): string[] {
  const subject = subjectOf(card, state);
  const lines = card.approvers.slice(voters).map((person) => `${who(person)} approved ${subject}`);
  const { result, by = [], picks = [], text } = card.settlement ?? {};
  if (!result || result === "approved") return lines;
  const detail = because([...picks, text].filter(Boolean).join(", "));
  const people = by.map(who).join(" and ");
  const isChoice = result === "denied" || result === "answered";
  return [
    ...lines,
    isChoice ? `${people} ${result} ${subject}${detail}` : `The card for ${subject} closed (${result})${detail}`,
  ];
}

/**
 * All that a session's log says has happened, oldest first. Unlike the model's history, it is never summarised.
 * The names in `teamTools` are no look-ups, even if a built-in one has the same.
 */
export async function timelineOf(
  session: string,
  entries: AsyncIterable<Entry>,
  teamTools: string[],
): Promise<Moment[]> {
  const lookUps = LOOK_UPS.filter((name) => !teamTools.includes(name));
  const state = emptyState(session);
  const moments: (Moment & { input?: string })[] = [];
  const deleted = new Set<string | undefined>();
  let open: Card[] = [];
  for await (const entry of entries) {
    const { at, inputs = [], events = [] } = entry;
    for (const input of inputs.filter(({ id }) => !state.seen.has(id))) {
      if (input.type === "deletion") deleted.add(input.job);
      const text = ofInput(input, state);
      if (text) moments.push({ at: ("at" in input ? input.at : undefined) ?? at, text, input: input.id });
    }
    const voters = open.map(({ approvers }) => approvers.length);
    const known = state.cards.size;
    const answers = events.flatMap((event) => answerIn(event, runOf(state, event)) ?? []);
    fold(state, entry);
    const opened = state.cards.size > known ? [...state.cards.values()].slice(known) : [];
    const texts = [
      ...open.flatMap((card, index) => ofCard(card, voters[index] ?? 0, state)),
      ...answers,
      ...events.flatMap((event) => ofEvent(event, state, lookUps) ?? []),
      ...opened.map((card) => `A card opened for ${subjectOf(card, state)}`),
    ];
    moments.push(...texts.map((text) => ({ at, text })));
    open = [...open, ...opened].filter(isOpen);
  }
  return moments
    .map(({ at, text, input }) => ({ at, text: deleted.has(input) ? "A request came, and was deleted later" : text }))
    .sort((a, b) => a.at - b.at);
}
