import { oneLine } from "../base/text.ts";
import { finished } from "./calls.ts";
import type { Event } from "./log/events.ts";
import type { Call, Frame, Run } from "./log/state.ts";

const MOST_LISTED = 10;

/** The results of the calls that a message from the requester keeps from running. */
export const skippedCalls = (unfinished: Call[]): Event[] =>
  unfinished
    .filter(({ startedAt, question }) => startedAt === undefined || question?.settlement?.result === "withdrawn")
    .map((call) => {
      const { name } = call.run.requester;
      const output = call.frame.fixed
        ? `Not run: ${name} wrote to the bot while its card was open.`
        : `Not run: ${name} wrote to you first, so the open cards were withdrawn. Read that message. ` +
          "If this call is still wanted, make it again.";
      return finished(call, "stopped", output);
    });

/** Only the leader can read the message, so a member hands back to it, and a runbook's step fails for good. */
export function endInterruptedFrame({ requester, timeline }: Run, frame: Frame): Event {
  const made = timeline
    .filter((item): item is Call => typeof item !== "string" && item.frame === frame && item.startedAt !== undefined)
    .slice(-MOST_LISTED)
    .map(({ name, args, result }) => `- ${name} ${oneLine(JSON.stringify(args ?? {}), 120)}: ${result?.outcome}`);
  const why = `${requester.name} wrote to the bot while a card was open, so the card was withdrawn.`;
  const text = [why, ...(made.length ? ["The last calls before that:", ...made] : [])].join("\n");
  return { type: "frame.ended", frame: frame.id, reason: frame.caller ? "stopped" : "failed", text };
}
