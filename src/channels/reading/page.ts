import type { Reading } from "../../agent/log/wait.ts";
import { cursorBefore } from "../../agent/tools/read-chat.ts";
import { formatTime } from "../../base/calendar.ts";
import { clip, oneLine, plural } from "../../base/text.ts";
import type { ChatMessage } from "../adapter.ts";

/** A channel's messages are cut sooner, since `read_thread` has the rest. */
const LONGEST = { inChannel: 1500, inThread: 8000 };
const LONGEST_PAGE = 24_000;
/** Kept free for the heading, and for the line that leads to the next page. */
const FRAME_CHARS = 500;

export interface PageSource {
  /** Such as "#ops (slack:C0123)". */
  channel: string;
  /** Set if the messages are one thread's. */
  thread?: string;
  /** Oldest first. */
  messages: ChatMessage[];
  nameOf(author: ChatMessage["author"]): string;
  linkTo(message: ChatMessage): string | undefined;
  redact(text: string): string;
}

function entryOf(message: ChatMessage, source: PageSource, timezone: string, longest: number): string {
  const { at, author, files, replies, editedAt, repliesTo } = message;
  // Redacted before it is cut, since half a secret would not be recognised.
  const short = (text: string, length: number) => oneLine(source.redact(text), length);
  const whole = source.redact(message.text);
  const kind = { person: "", bot: " (a bot)", self: " (you)" }[author.kind];
  const notes = [
    repliesTo && `in reply to: ${short(repliesTo.text, 80)}`,
    files.length && `files: ${short(files.map(({ name }) => name).join(", "), 200)}`,
    editedAt && "edited",
    whole.length > longest && `cut from ${plural(whole.length, "character")}`,
    !source.thread && replies && `replies: ${replies}`,
  ].filter(Boolean);
  const footer = [notes.length && `(${notes.join("; ")})`, source.linkTo(message)].filter(Boolean).join(" ");
  const said = `[${formatTime(at, timezone)}, ${author.id}] ${short(source.nameOf(author), 80)}${kind}: ${clip(whole, longest)}`;
  // Only an entry's first line starts at the margin, so no text can pass for another person's message.
  return [...said.split(/\r\n|[\n\v\f\r\u0085\u2028\u2029]/), ...(footer ? [footer] : [])].join("\n  ");
}

/** The newest messages that fit, oldest first, and how to get those before them. A thread's root leads every page. */
export function pageOf(source: PageSource, { timezone, chars, since, until }: Reading): string {
  const { channel, thread, messages } = source;
  let room = Math.min(chars, LONGEST_PAGE) - FRAME_CHARS;
  const longest = Math.max(50, Math.min(thread ? LONGEST.inThread : LONGEST.inChannel, Math.floor(room / 4)));
  const entry = (message: ChatMessage) => entryOf(message, source, timezone, longest);
  const roots = messages.filter(({ id }) => id === thread).map(entry);
  const rest = messages.filter(({ id }) => id !== thread);
  room -= roots.join().length;

  const entries: string[] = [];
  for (const message of rest.toReversed()) {
    const text = entry(message);
    room -= text.length + 1;
    if (room < 0 && entries.length) break;
    entries.unshift(text);
  }
  const oldest = rest[rest.length - entries.length];
  const more = oldest && (entries.length < rest.length || rest.some(({ afterGap }) => afterGap));
  const heading = [
    thread ? `A thread in ${channel}` : `Top-level messages in ${channel}`,
    since !== undefined && `since ${formatTime(since, timezone)}`,
    until && "at" in until && `until ${formatTime(until.at, timezone)}`,
  ];
  return [
    `${heading.filter(Boolean).join(" ")}${messages.length ? ", oldest first:" : ": none."}`,
    ...roots,
    ...(more
      ? [
          `[Earlier messages are left out. For the next page, repeat the call with until: "${cursorBefore(oldest.id)}".]`,
        ]
      : []),
    ...entries,
  ].join("\n");
}
