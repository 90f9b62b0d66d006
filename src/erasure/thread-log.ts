import { isDeepStrictEqual } from "node:util";
import { BORROWED } from "../agent/context/thread-context.ts";
import { type Entry, Event } from "../agent/log/events.ts";
import { fold } from "../agent/log/fold.ts";
import { Input, PARAPHRASE, TRIGGER } from "../agent/log/inputs.ts";
import { emptyState, isOpen, type Run, runOf, type State, unfinishedRuns } from "../agent/log/state.ts";
import type { Part } from "../agent/messages.ts";
import { BOT } from "../sessions/inbox.ts";
import { SEARCH_TOOL } from "../sessions/index/passages.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Header } from "../store/directory.ts";
import type { FileRef } from "../workspace/files.ts";
import { ERASED, type Phrases, type Said } from "./phrases.ts";
import { blank, editTexts } from "./texts.ts";

/** A session as it is stored. */
export interface ThreadLog {
  id: string;
  header: Header;
  entries: Entry[];
}

export async function readThread(sessions: Sessions, id: string): Promise<ThreadLog | undefined> {
  const header = await sessions.headers.get(id);
  const entries: Entry[] = [];
  for await (const entry of header ? sessions.logOf(id).read() : []) entries.push(entry);
  return header && { id, header, entries };
}

export const inputsOf = ({ entries }: ThreadLog): Input[] => entries.flatMap(({ inputs = [] }) => inputs);

/** What an input's author wrote in it. */
export function wordsIn(input: Input): string[] {
  switch (input.type) {
    case "job": {
      const { job } = input;
      if (job.type === "message") return [job.text];
      return job.type === "runbook" ? Object.values(job.inputs) : job.type === "compact" ? [job.focus] : [];
    }
    case "remark":
      // What the voice model said of a question is erased with it, but its stock phrases are nobody's.
      return input.aloud?.requester || input.id.endsWith(PARAPHRASE) ? [] : [input.text];
    case "answer":
      return [input.text ?? ""];
    case "vote":
      return [input.reason ?? ""];
    default:
      return [];
  }
}

export const filesIn = (item: Input | Event): FileRef[] =>
  item.type === "job" ? (item.job.type === "message" ? item.job.files : []) : "files" in item ? item.files : [];

/** Whether it is more than a click or a reaction. */
export const isSpoken = (input: Input): boolean =>
  input.type === "job" || input.type === "remark" || wordsIn(input).some(Boolean);

/** What a person typed, without what they forwarded. */
export function typedIn(input: Input): string[] {
  const { id, name } = input.actor;
  const isQuotedPerson = input.id.startsWith("quote:") && name !== BOT.name;
  if (id.startsWith(TRIGGER) || (input.type === "remark" && !input.person && !isQuotedPerson)) return [];
  return wordsIn(input).map((text) => text.slice(0, BORROWED.exec(text)?.index));
}

/** A person's message as the model reads it, in a fork or in a result of `read_channel`: its heading, then its text. */
export const stampedBy = (user: string): RegExp =>
  new RegExp(`^(\\[[^\\]\\n]*, ${user.replace(/\W/g, "\\$&")}(?:, [^\\]\\n]*)?\\] [^\\n]*?: )(.*(?:\\n  .*)*)`, "gm");

/** The lines that `read_channel` puts below a message. */
const FOOTER = /\n {2}(\((in reply to|files|edited|cut from|replies)\b.*|https?:\S+)$/;

export const stampedIn = (text: string, stamp: RegExp, at: number): Said[] =>
  Array.from(text.matchAll(stamp), ([, , said = ""]) => ({ text: said.replace(FOOTER, ""), at }));

/** Whether the event holds what a call read from one of these files, or what was heard in one. */
function showsFile(event: Event, paths: string[], state: State): boolean {
  if (event.type === "audio.heard") return paths.includes(event.path);
  if (event.type !== "tool.printed" && event.type !== "tool.finished") return false;
  const { path = "", command = "" } = Object(state.calls.get(event.call)?.args);
  return paths.some((each) => `${path} ${command}`.includes(each));
}

/**
 * What of a log is a person's own: their inputs, all that their runs did, and what any run took from their files or answers.
 * Without `user`, all of it is.
 */
export function ownPartOf(thread: ThreadLog, user: string | undefined) {
  const { id, entries } = thread;
  const state = emptyState(id);
  const own = new Set<Input | Event>();
  const paths: string[] = [];
  /** The calls whose result is an answer that they typed. */
  const questions = new Set<string | undefined>();
  const paraphrases = new Set(inputsOf(thread).flatMap(({ id, actor }) => (actor.id === user ? id + PARAPHRASE : [])));
  const isOwn = (run: Run | undefined) => user === undefined || run?.requester.id === user;
  for (const { inputs = [], events = [], ...entry } of entries) {
    fold(state, { ...entry, inputs });
    for (const input of inputs) {
      const answered =
        input.type === "outcome"
          ? state.calls.get(input.call)?.run
          : input.type === "fetched"
            ? state.runs.find((run) => run.input === input.job)
            : undefined;
      const isSaidToThem =
        input.type === "remark" && (input.aloud?.requester?.id === user || paraphrases.has(input.id));
      // A fork holds everybody's words, whoever made it.
      if (isOwn(answered) || isSaidToThem || (input.actor.id === user && input.type !== "fork")) own.add(input);
      if (own.has(input)) paths.push(...filesIn(input).map(({ path }) => path));
      const asked = own.has(input) && input.type === "answer" && input.text && state.cards.get(input.request)?.request;
      if (asked && asked.kind === "question") questions.add(asked.call);
    }
    for (const event of events) {
      // The start of a side run tells of the main run.
      if (isOwn(event.type === "run.started" ? state.active : runOf(state, event))) own.add(event);
      if (event.type === "tool.finished" && questions.has(event.call)) own.add(event);
      if (showsFile(event, paths, state)) {
        own.add(event);
        if (event.type === "tool.finished" && event.traces?.speech) paths.push(event.traces.speech.path);
      }
      fold(state, { ...entry, events: [event] });
    }
  }
  return { state, own, runs: state.runs.filter(isOwn) };
}

/** Reasoning may be sealed, so that nobody can say what it holds. Its signatures would no longer fit either. */
const withoutReasoning = (parts: Part[]): Part[] =>
  parts.flatMap(({ meta: _, ...part }) => (part.type === "reasoning" ? [] : [part]));

/** What to take out of one log. */
export interface Scope {
  /** Undefined if the whole thread goes. */
  user: string | undefined;
  /** The first entry at which the thread could know the words. */
  from: number;
  phrases: Phrases;
}

/**
 * A log without the words. Every entry keeps its place and its shape, so ids, amounts and the screen stay as they are, and
 * a message that was answered is never taken for a new one.
 */
export function erasedFrom(thread: ThreadLog, { user, from, phrases }: Scope) {
  const { state, own, runs } = ownPartOf(thread, user);
  const stamp = user === undefined ? undefined : stampedBy(user);
  const withoutCopies = (text: string) => phrases.removeFrom(stamp ? text.replace(stamp, `$1${ERASED}`) : text);

  function erasedInput(original: Input): Input {
    if (original.type === "feedback") return original;
    const input = editTexts(Input, original, own.has(original) ? blank : withoutCopies);
    const quoted = input.type === "job" ? input.toFetch?.repliesTo : undefined;
    if (quoted && quoted.author.id === user) Object.assign(quoted, { text: blank(quoted.text), files: [] });
    for (const message of input.type === "fork" ? input.messages : []) {
      if (message.role === "assistant") message.parts = withoutReasoning(message.parts);
    }
    return input;
  }

  function erasedEvent(original: Event): Event {
    const event = editTexts(Event, original, own.has(original) ? blank : withoutCopies);
    if (event.type === "model.finished") event.parts = withoutReasoning(event.parts);
    // Excerpts of a thread also hold the answers in it, which retell the words. They can be searched for again.
    const isSearch = original.type === "tool.finished" && state.calls.get(original.call)?.name === SEARCH_TOOL;
    if (isSearch && event.type === "tool.finished" && phrases.areQuotedIn(original.output)) event.output = ERASED;
    // A summary retells everybody in its own words.
    if (event.type === "context.compacted") event.summary = blank(event.summary);
    // A rule with a gap in it must allow nothing.
    if (event.type === "request.opened" && event.request.kind === "approval" && event.request.grant?.includes(ERASED))
      delete event.request.grant;
    return event;
  }

  const entries = thread.entries.map((entry, position): Entry => {
    if (position < from) return entry;
    const { inputs, events } = entry;
    return {
      ...entry,
      ...(inputs && { inputs: inputs.map(erasedInput) }),
      ...(events && { events: events.map(erasedEvent) }),
    };
  });
  const changed = [...entries.entries()].filter(([at, entry]) => !isDeepStrictEqual(entry, thread.entries[at]));
  const first = inputsOf(thread).find(({ type }) => type === "job");
  const isOwnTitle = user === undefined || (first && own.has(first));
  const title = isOwnTitle ? ERASED : withoutCopies(thread.header.title);
  const after = emptyState(thread.id);
  for (const entry of entries) fold(after, entry);
  return { state, own, runs, changed, title, endings: endingsOf(state, after, runs) };
}
export type ErasedLog = ReturnType<typeof erasedFrom>;

/** What a run may yet act on. */
const plansOf = ({ job, frames, cards, end }: Run) => [
  cards.filter(isOpen).map(({ request }) => (request.kind === "offer" ? request.options : undefined)),
  !end && job.type === "runbook" && [job, [...frames.values()].map((frame) => frame.end?.text)],
  !end &&
    [...frames.values()].map(({ batch }) =>
      batch.map(({ startedAt, result, args }) => startedAt ?? result?.at ?? args),
    ),
];

/** Ends the person's runs, offers and follow-ups, and any other run that would act on text with a gap in it. */
function endingsOf(before: State, after: State, own: Run[]): Input[] {
  const unfinished = unfinishedRuns(before);
  return before.runs.flatMap((run, i): Input[] => {
    const erased = after.runs[i];
    if (!own.includes(run) && erased && isDeepStrictEqual(plansOf(run), plansOf(erased))) return [];
    const isPending = run.cards.some(isOpen) || before.followUps.some((followUp) => followUp.run === run);
    const type = unfinished.includes(run) ? "stop" : isPending ? "dismissal" : undefined;
    const id = `erasure:${type}:${run.id}`;
    return type && !before.seen.has(id) ? [{ type, id, actor: BOT, job: run.input }] : [];
  });
}
