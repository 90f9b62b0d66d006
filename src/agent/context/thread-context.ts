import { formatTime } from "../../base/calendar.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { FileRef } from "../../workspace/files.ts";
import { type Actor, type InputOf, TRIGGER } from "../log/inputs.ts";
import type { Heard, Run, State } from "../log/state.ts";
import type { Message } from "../messages.ts";
import { asData, spoken } from "./wording.ts";

const LONGEST_REMARK = 8000;
/** Where the adapters begin what a message carries of other people's words. */
export const BORROWED = /^\[(Forwarded|Email:)/m;
export const NOT_TO_YOU = "[The requester wrote this earlier, without addressing you:]";

/** A chat message as the model reads it: "[2026-12-25 15:04 UTC, slack:U0123] ana: text". */
function stamped({ timezone }: State, at: number, actor: Actor, text: string, files?: FileRef[]): string {
  const said = spoken(actor, text, files);
  if (!timezone) return said;
  const ownZone = actor.timezone && actor.timezone !== timezone ? `, who is in ${oneLine(actor.timezone, 40)}` : "";
  return `[${formatTime(at, timezone)}, ${oneLine(actor.id, 80)}${ownZone}] ${said}`;
}

/** The message that asked for a run. */
export const requestOf = (state: State, { requester, askedAt, queuedAt }: Run, text: string, files?: FileRef[]) =>
  stamped(state, askedAt ?? queuedAt, requester, text, files);

/** A remark, as it waits for the next request. What it quotes or forwards is not its author's, and nor is a payload. */
export function heardIn(state: State, remark: InputOf<"remark">, storedAt: number): Heard[] {
  const { actor, files, quote, at } = remark;
  const said = clip(remark.text, LONGEST_REMARK);
  if (actor.id.startsWith(TRIGGER)) return [stamped(state, at ?? storedAt, actor, said, files)];
  // A quoted message, or a note of the bot's own, has no time on record. When it was stored would only mislead.
  const word = (text: string) =>
    at === undefined ? spoken(actor, text, files) : stamped(state, at, actor, text, files);
  if (!state.timezone) return [word(said)];
  const borrowed = BORROWED.exec(said)?.index;
  return [
    ...(quote === undefined ? [] : [`[The next message is in reply to: ${quote}]`]),
    { by: actor.id, text: word(said.slice(0, borrowed).trimEnd()) },
    ...(borrowed === undefined ? [] : [said.slice(borrowed)]),
  ];
}

export const textOfHeard = (heard: Heard): string => (typeof heard === "string" ? heard : heard.text);

/** What was said in the thread since the model's last message. It is data, but for the requester's own words. */
export function pendingMessages({ pendingContext }: State, requester?: Actor): Message[] {
  const blocks: (string | string[])[] = [];
  for (const heard of pendingContext) {
    const last = blocks.at(-1);
    if (typeof heard !== "string" && heard.by === requester?.id) blocks.push(`${NOT_TO_YOU}\n${heard.text}`);
    else if (Array.isArray(last)) last.push(textOfHeard(heard));
    else blocks.push([textOfHeard(heard)]);
  }
  const text = blocks.map((block) => (Array.isArray(block) ? asData("thread", block.join("\n")) : block)).join("\n");
  return text ? [{ role: "user", text }] : [];
}
