import { z } from "zod";
import { formatTime } from "../../base/calendar.ts";
import { parseMoment } from "../../base/moment.ts";
import { Duration } from "../../base/units.ts";
import { finished } from "../calls.ts";
import { chainOf } from "../log/follow-ups.ts";
import { isPlanning, type Run, type State } from "../log/state.ts";
import type { WaitingTool } from "./control.ts";
import { optional } from "./optional.ts";

const MOST_PENDING = 5;
/** Counts all that stem from one request, so it bounds a chain's depth and its branches alike. */
const MOST_PER_REQUEST = 10;
const FARTHEST_DAYS = 30;
const LONGEST_PROMPT = 2000;

const When = optional(z.string().trim().min(1));
const Input = z.object({ after: When, at: When, prompt: z.string() });
type Input = z.infer<typeof Input>;

/** The time, or what is wrong with it. */
function dueAtOf({ after, at }: Input, timezone: string, now: number): number | string {
  if (!after === !at) return "Give either `after` or `at`.";
  const dueAt = at ? parseMoment(at, timezone, now) : now + (Duration.safeParse(after).data ?? Number.NaN);
  if (!dueAt) return at ? `Write \`at\` like ${formatTime(now, timezone)}.` : "Write `after` like 90s, 10m, 2h or 1d.";
  if (dueAt <= now) return `That time has passed. It is ${formatTime(now, timezone)}.`;
  return dueAt - now > FARTHEST_DAYS * 86_400_000 ? `It can be at most ${FARTHEST_DAYS} days away.` : dueAt;
}

function problemWith(prompt: string, run: Run, state: State): string | undefined {
  if (!prompt.trim() || prompt.length > LONGEST_PROMPT)
    return `Give a \`prompt\` of 1 to ${LONGEST_PROMPT} characters.`;
  // The later run would be an ordinary one, so a run that may only look must not set it.
  if (isPlanning(run)) return "The plan is not approved yet. Make the follow-up one of its steps.";
  if (state.followUps.length >= MOST_PENDING) return `This thread has ${MOST_PENDING} pending, which is its limit.`;
  const first = chainOf(run).at(-1);
  const earlier = [...state.calls.values()].filter((call) => call.followUp && chainOf(call.run).at(-1) === first);
  if (earlier.length < MOST_PER_REQUEST) return undefined;
  return `One request may lead to ${MOST_PER_REQUEST} follow-ups, which is the limit. Say that a person must ask again.`;
}

/** Its intent and its result are one entry, so a crash cannot leave it in doubt, nor parallel calls pass a limit. */
export const followUpTool: WaitingTool<Input> = {
  name: "follow_up",
  description: "Come back to this thread once to do `prompt`, `after` 10m or `at` 15:04 ZONE. Use it, not sleep.",
  input: Input,
  leaderOnly: true,
  mainRunOnly: true,
  effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
  wait(input, call, state) {
    const { prompt } = input;
    const dueAt = problemWith(prompt, call.run, state) ?? dueAtOf(input, state.timezone ?? "UTC", Date.now());
    if (typeof dueAt === "string") return finished(call, "failed", `No follow-up was set. ${dueAt}`);
    const output = `Set for ${formatTime(dueAt, state.timezone)}.`;
    const traces = { note: "[Do not wait for it. Finish your answer, and say when you will be back.]" };
    return { type: "tool.finished", call: call.id, outcome: "ok", output, traces, followUp: { prompt, dueAt } };
  },
};
