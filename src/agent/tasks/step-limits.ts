import { plural } from "../../base/text.ts";
import type { Event } from "../log/events.ts";
import { TURN_PURPOSES } from "../log/fold-turns.ts";
import { type Frame, lineageOf, ROOT } from "../log/state.ts";
import type { TaskContext } from "../runtime.ts";

const MOST_CUT_OFF_CALLS = 3;

/** A call under way counts, so that members who work at once cannot pass the limit together. */
const stepsOf = ({ turns, pending }: Frame) => turns + (pending && TURN_PURPOSES.includes(pending.purpose) ? 1 : 0);

/** A frame's steps are its own and those of every member below it. A runbook's step is a frame with none above it. */
function reachedSteps({ setup, run }: TaskContext, frame: Frame): number | undefined {
  for (const above of lineageOf(frame)) {
    const own = setup.members[above.role.member ?? ""]?.maxSteps;
    const limit = own ?? (above.caller ? undefined : setup.policy.maxSteps);
    if (limit === undefined) continue;
    const team = [...run.frames.values()].filter((other) => lineageOf(other).includes(above));
    if (team.reduce((sum, member) => sum + stepsOf(member), 0) >= limit) return limit;
  }
  return undefined;
}

/** The arguments of a call that was cut off are kept as raw text. */
function repeatsCutOffCalls({ truncated, turns, batch, conversation }: Frame): boolean {
  if (!truncated || !batch.some(({ args }) => typeof args === "string")) return false;
  const own = conversation.messages.filter((message) => message.role === "assistant").slice(-turns);
  const broken = own.filter(({ parts }) => parts.some((part) => part.type === "call" && typeof part.args === "string"));
  return broken.length >= MOST_CUT_OFF_CALLS;
}

/** The event that ends a frame which may take no further step. */
export function endAtLimit(context: TaskContext, frame: Frame): Event | undefined {
  const limit = reachedSteps(context, frame);
  if (limit !== undefined) {
    const advice = frame.id === ROOT ? " Say “continue” to go on, or raise maxSteps." : "";
    const text = `Reached the limit of ${plural(limit, "step")}.${advice}`;
    return { type: "frame.ended", frame: frame.id, reason: "limit", text };
  }
  if (!repeatsCutOffCalls(frame)) return undefined;
  const text = `The model's tool calls were cut off at its output limit ${MOST_CUT_OFF_CALLS} times. Ask for smaller pieces, or raise maxOutputTokens.`;
  return { type: "frame.ended", frame: frame.id, reason: "failed", text };
}
