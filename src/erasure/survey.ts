import { z } from "zod";
import type { Entry, Event } from "../agent/log/events.ts";
import type { Input } from "../agent/log/inputs.ts";
import { BOT } from "../sessions/inbox.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { isDirect } from "../store/directory.ts";
import { UnreadableRecord } from "../store/log.ts";
import { Phrases, Said } from "./phrases.ts";
import { isAt, type Subject } from "./subject.ts";
import { textsOf } from "./texts.ts";
import {
  filesIn,
  inputsOf,
  isSpoken,
  ownPartOf,
  readThread,
  stampedBy,
  stampedIn,
  type ThreadLog,
  typedIn,
  wordsIn,
} from "./thread-log.ts";

/** What an erasure has found. It is stored until the erasure is done, since the words are the only way to their copies. */
export const Findings = z.object({
  said: z.array(Said),
  /** By session. `whole`: nobody else has written there. `from`: the first entry at which it could know the words. */
  threads: z.record(z.string(), z.object({ whole: z.boolean(), from: z.number() })),
  /** The channels of the person's direct messages. */
  directChannels: z.array(z.string()),
});
export type Findings = z.infer<typeof Findings>;

/** The text that reaches a thread from outside it. */
const receivedIn = ({ inputs = [], events = [] }: Entry): string[] => [
  ...inputs.flatMap(textsOf),
  ...events.flatMap((event) => (event.type === "tool.finished" ? event.output : [])),
];

/** What is somebody's without their having typed it: the names of files, a voice note, and what the bot was to remember. */
function keptIn(item: Input | Event): string[] {
  if (item.type === "audio.heard") return [item.text];
  if (item.type !== "model.finished") return filesIn(item).map(({ name }) => name);
  return item.parts.flatMap((part) => (part.type === "call" && part.name === "memory_save" ? textsOf(part) : []));
}

/** A note of the bot's, or one of its own messages in a thread's history. */
const isBots = (input: Input) => input.type === "remark" && !input.person && input.actor.name === BOT.name;

const authorsOf = (input: Input) => [
  isSpoken(input) && input.actor.id,
  input.type === "job" && input.toFetch?.repliesTo?.author.id,
];

/**
 * Reads every log three times: for the subject's words, for those among them that are not theirs alone, and for copies.
 * The index is no shortcut, since it lacks tool results and may be behind. It changes nothing.
 */
export async function survey(sessions: Sessions, subject: Subject, known: Findings) {
  const { user } = subject;
  const stamp = user === undefined ? undefined : stampedBy(user);
  const said = new Map(known.said.map((each) => [JSON.stringify(each), each]));
  const directChannels = new Set(known.directChannels);
  const unreadable = new Set<string>();
  async function eachThread(visit: (thread: ThreadLog) => void) {
    for await (const id of sessions.headers.ids()) {
      const thread = await readThread(sessions, id).catch((error) => {
        if (!(error instanceof UnreadableRecord)) throw error;
        unreadable.add(error.problem);
      });
      if (thread) visit(thread);
    }
  }
  const takesPart = (thread: ThreadLog) => inputsOf(thread).some((input) => input.actor.id === user && isSpoken(input));

  await eachThread((thread) => {
    const whole = isAt(subject, thread.header);
    const isIn = takesPart(thread);
    if (isIn && isDirect(thread.header)) directChannels.add(thread.header.channel);
    const own = whole || isIn ? ownPartOf(thread, user).own : undefined;
    const found: Said[][] = [];
    for (const entry of thread.entries) {
      const { at, inputs = [], events = [] } = entry;
      for (const input of inputs.filter((each) => own?.has(each))) {
        const writtenAt = Math.min(at, ("at" in input && input.at) || at);
        found.push(wordsIn(input).map((text) => ({ text, name: input.actor.name, at: writtenAt })));
      }
      for (const item of [...inputs, ...events])
        if (own?.has(item)) found.push(keptIn(item).map((text) => ({ text, at })));
      if (stamp) for (const text of receivedIn(entry)) found.push(stampedIn(text, stamp, at));
    }
    for (const each of found.flat()) said.set(JSON.stringify(each), each);
  });

  const phrases = new Phrases();
  for (const each of said.values()) phrases.add(each);
  await eachThread((thread) => {
    if (isAt(subject, thread.header)) return;
    const own = takesPart(thread) ? ownPartOf(thread, user).own : undefined;
    for (const { at, inputs = [], events = [] } of thread.entries) {
      for (const item of [...inputs, ...events].filter((each) => !own?.has(each))) {
        for (const text of textsOf(item)) phrases.disown(text, at);
        for (const text of "actor" in item ? typedIn(item) : []) phrases.disown(text);
      }
    }
  });

  const threads = { ...known.threads };
  await eachThread((thread) => {
    const others = inputsOf(thread).some(
      (input) => input.type === "fork" || (isSpoken(input) && input.actor.id !== user && !isBots(input)),
    );
    const isAlone = !others && (takesPart(thread) || directChannels.has(thread.header.channel));
    const whole = isAlone || isAt(subject, thread.header);
    const knows = (entry: Entry) =>
      entry.inputs?.some((input) => user !== undefined && authorsOf(input).includes(user)) ||
      receivedIn(entry).some((text) => (stamp && text.search(stamp) >= 0) || phrases.areQuotedIn(text));
    const from = whole ? 0 : thread.entries.findIndex(knows);
    if (from >= 0) threads[thread.id] = { whole, from: Math.min(from, threads[thread.id]?.from ?? from) };
  });
  const findings: Findings = { said: [...said.values()], threads, directChannels: [...directChannels] };
  return { findings, phrases, unreadable: [...unreadable] };
}
