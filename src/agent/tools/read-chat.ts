import { z } from "zod";
import { addDays, dayOf } from "../../base/calendar.ts";
import { parseMoment } from "../../base/moment.ts";
import { platformOf } from "../../base/place.ts";
import { Duration, TimeZone } from "../../base/units.ts";
import type { Reading } from "../log/wait.ts";
import type { WaitingTool } from "./control.ts";
import { optional } from "./optional.ts";
import type { ToolContext } from "./tool.ts";

/** Long enough for a gateway to restart, or for a rate limit's minute to pass. */
const READING_MS = 2 * 60_000;
const DAY_MS = 86_400_000;
const CURSOR = /^before:([\w.-]{1,64})$/;

/** The `until` that gives the messages before this one. Unlike a time, it tells apart those of one millisecond. */
export const cursorBefore = (message: string): string => `before:${message}`;

const Text = z
  .string()
  .trim()
  .refine((text) => text.length > 0 && text.length <= 500, "Give 1 to 500 characters.");
const Range = z.object({ since: optional(Text), until: optional(Text) });
type Range = z.infer<typeof Range>;

/** A time of day without a date is the first such time after `after`. */
function timeOf(written: string, timezone: string, now: number, after = now - DAY_MS): number {
  const today = dayOf(now, timezone);
  const text = written
    .replace(/^today\b/i, today)
    .replace(/^yesterday\b/i, addDays(today, -1))
    .replace(/^\d{4}-\d\d-\d\d$/, "$& 00:00");
  const ago = /^now$/i.test(text) ? 0 : Duration.safeParse(text.replace(/^-|\s+ago$/i, "")).data;
  const time = ago === undefined ? parseMoment(text, timezone, after) : now - ago;
  if (time !== undefined) return time;
  throw new Error(
    `"${written}" is not a time. Write 02:00, ${today} 02:00 or, for so long ago, 90m. A zone such as UTC may follow; otherwise it is ${timezone}.`,
  );
}

function boundsOf(range: Range, { requester, timezone: botZone }: ToolContext) {
  const timezone = TimeZone.safeParse(requester.timezone).data ?? botZone ?? "UTC";
  const now = Date.now();
  const since = range.since === undefined ? undefined : timeOf(range.since, timezone, now);
  if (since !== undefined && since > now) throw new Error(`\`since\` is in the future, as read in ${timezone}.`);
  const message = range.until?.match(CURSOR)?.[1];
  if (message || range.until === undefined) return { timezone, since, until: message ? { message } : undefined };
  const at = timeOf(range.until, timezone, now, since);
  if (at <= (since ?? 0)) throw new Error("`until` must be later than `since`.");
  return { timezone, since, until: { at } };
}

function readingTool<Input extends Range>(
  tool: Pick<WaitingTool<Input>, "name" | "description" | "input">,
  whereOf: (input: Input, context: ToolContext) => Pick<Reading, "link" | "channel">,
): WaitingTool<Input> {
  return {
    ...tool,
    effect(input, context) {
      // A time that cannot be read fails the call here, before it starts.
      boundsOf(input, context);
      const { link, channel } = whereOf(input, context);
      return { acts: [{ kind: "read", subject: link ?? channel ?? context.channel }] };
    },
    wait: (input, call, _, context) => ({
      type: "call.waiting",
      call: call.id,
      on: { kind: "reading", ...whereOf(input, context), ...boundsOf(input, context), chars: context.outputChars },
      expiresAt: Date.now() + READING_MS,
    }),
  };
}

/** A bare id gets this channel's platform. A name stays as it is, for the gateway to look up. */
const qualified = (named: string, here: string) =>
  /^([A-Z][A-Z\d]+|\d{17,})$/.test(named) ? `${platformOf(here)}:${named}` : named;

export const readChatTools: WaitingTool[] = [
  readingTool(
    {
      name: "read_channel",
      description:
        "Read this channel's recent top-level messages, or another's (#name or id). Times: 02:00, 2026-12-25 02:00 (the asker's zone), or 2h (ago).",
      input: Range.extend({ channel: optional(Text) }),
    },
    ({ channel }, context) => ({ channel: channel && qualified(channel, context.channel) }),
  ),
  readingTool(
    {
      name: "read_thread",
      description: "Read a chat thread, by a link to any of its messages.",
      input: z.object({ link: Text, until: optional(Text) }),
    },
    ({ link }) => ({ link: link.replace(/^<|>$/g, "").replaceAll("&amp;", "&") }),
  ),
];
