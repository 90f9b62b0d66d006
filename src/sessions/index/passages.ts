import type { Entry, Event } from "../../agent/log/events.ts";
import { TURN_PURPOSES } from "../../agent/log/fold-turns.ts";
import type { Input } from "../../agent/log/inputs.ts";
import { ROOT } from "../../agent/log/state.ts";
import { textOf } from "../../agent/messages.ts";
import { isStepFrame } from "../../agent/runbooks/progress.ts";
import { head, oneLine } from "../../base/text.ts";
import { BOT } from "../inbox.ts";
import { factTerm } from "./terms.ts";

export const SEARCH_TOOL = "search_threads";
const LONGEST_PASSAGE = 50_000;
const LONGEST_ARGUMENTS = 200;

/** One thing that was said or asked for in a thread. */
export interface Passage {
  at: number;
  by: string;
  text: string;
  /** The id of its input, by which a deletion names it. */
  input?: string;
  /** It is a call that the model asked for. That says nothing of whether it ran. */
  call?: true;
}

/** The terms for who asks for a run in this entry, and for how one ends. */
export const factTermsOf = ({ inputs = [], events = [] }: Entry): number[] => [
  ...inputs.flatMap(({ type, actor }) => (type === "job" ? factTerm("requester", actor.id) : [])),
  ...events.flatMap((event) => (event.type === "run.ended" ? factTerm("ending", event.reason) : [])),
  // A run that is stopped while it is queued ends without an event.
  ...inputs.flatMap(({ type }) => (type === "stop" ? factTerm("ending", "stopped") : [])),
];

function saidIn(input: Input): string | undefined {
  switch (input.type) {
    case "job": {
      const { job } = input;
      if (job.type === "message") return job.text;
      if (job.type !== "runbook" || job.menu || job.plain) return undefined;
      return `[started the runbook ${job.runbooks[0]?.name}] ${Object.values(job.inputs).join(" ")}`;
    }
    case "remark":
    case "answer":
      return input.text;
    case "vote":
      return input.reason && `[${input.approve ? "approved" : "denied"} a card] ${input.reason}`;
    default:
      return undefined;
  }
}

const valuesOf = (args: unknown): string =>
  Object.values(args && typeof args === "object" ? args : [args])
    .map((value) => (typeof value === "string" ? head(value, LONGEST_ARGUMENTS) : JSON.stringify(value)))
    .join(" ");

const isVoiceNote = ({ type }: Event) => type === "audio.heard";

function passagesOfEvent(event: Event): Omit<Passage, "at">[] {
  if (event.type === "audio.heard") return [{ by: "A voice note", text: event.text }];
  if (event.type !== "model.finished" || event.failure || !(event.frame === ROOT || isStepFrame(event.frame)))
    return [];
  const calls = event.parts.flatMap((part) =>
    part.type === "call" && part.name !== SEARCH_TOOL
      ? { by: BOT.name, text: `${part.name} ${oneLine(valuesOf(part.args), LONGEST_ARGUMENTS)}`, call: true as const }
      : [],
  );
  return [{ by: BOT.name, text: textOf(event.parts) }, ...calls];
}

/** What can be searched of an entry. Tools' output is not, since it may hold what only its own thread was allowed to read. */
export const passagesOf = ({ at, inputs = [], events = [] }: Entry): Passage[] =>
  [
    ...inputs.map((input) => ({ by: input.actor.name, text: saidIn(input) ?? "", input: input.id })),
    // A voice note's words are also in the reply of the model that transcribed it.
    ...(events.some(isVoiceNote) ? events.filter(isVoiceNote) : events).flatMap(passagesOfEvent),
  ].flatMap((passage) => (passage.text.trim() ? { ...passage, at, text: head(passage.text, LONGEST_PASSAGE) } : []));

/**
 * Whether an entry is only the reply to a model call that is no turn, such as a compaction, which repeats tools' output.
 * Only a call's start says what it is for, so give it every entry in order, with the same list of such calls under way.
 */
export function isNoTurn({ events = [] }: Entry, underWay: string[]): boolean {
  for (const event of events) {
    if (event.type === "model.started" && !TURN_PURPOSES.includes(event.purpose)) underWay.push(event.call);
    if (event.type !== "model.finished" || !underWay.includes(event.call)) continue;
    underWay.splice(underWay.indexOf(event.call), 1);
    return !events.some(isVoiceNote);
  }
  return false;
}
