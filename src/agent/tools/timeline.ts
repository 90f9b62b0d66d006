import { z } from "zod";
import { localTime } from "../../base/calendar.ts";
import { clip, plural } from "../../base/text.ts";
import type { Entry } from "../log/events.ts";
import { optional } from "./optional.ts";
import { defineTool } from "./tool.ts";

/** Kept free for the line that heads a page. */
const HEADING_CHARS = 120;

/** A page's size follows the model's window and the number of calls in its turn, so it is asked for by line. */
export const timelineTool = (entriesOf: (session: string) => AsyncIterable<Entry>, teamTools: string[] = []) =>
  defineTool({
    name: "timeline",
    description:
      "This thread's messages, calls, decisions and outcomes, with times and people. Use it for a postmortem.",
    input: z.object({ offset: optional(z.number().int().min(0)) }),
    effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
    async run({ offset = 0 }, { session, timezone = "UTC", outputChars }) {
      const { timelineOf } = await import("../context/timeline.ts");
      const moments = await timelineOf(session, entriesOf(session), teamTools);
      if (offset >= moments.length) throw new Error(`The timeline has only ${plural(moments.length, "line")}.`);
      const lines: string[] = [];
      let room = outputChars - HEADING_CHARS;
      for (const { at, text } of moments.slice(offset)) {
        const line = `${localTime(at, timezone)} ${text}`;
        if (lines.length && line.length >= room) break;
        lines.push(clip(line, room));
        room -= line.length + 1;
      }
      const next = offset + lines.length;
      return {
        output: [`Lines ${offset + 1} to ${next} of ${moments.length}. Times are in ${timezone}.`, ...lines].join("\n"),
        note: next < moments.length ? `[There is more. Call timeline with offset ${next}.]` : undefined,
      };
    },
  });
