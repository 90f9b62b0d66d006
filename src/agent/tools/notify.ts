import { z } from "zod";
import { finished } from "../calls.ts";
import { type Call, isPlanning, lineageOf } from "../log/state.ts";
import type { WaitingTool } from "./control.ts";

const MOST_PER_RUN = 3;
const MOST_PEOPLE = 10;
const LONGEST_NAME = 100;
const LONGEST_TEXT = 1000;
const MOST_DESCRIBED = 5;
/** Long enough for a gateway to restart. */
const WAIT_MS = 2 * 60_000;

// The limits are checked below, since in the schema they would cost tokens in every request.
const Input = z.object({ people: z.array(z.string()), text: z.string() });
type Input = z.infer<typeof Input>;

function problemWith({ people, text }: Input, { run, frame }: Call): string | undefined {
  if (!people.length || people.length > MOST_PEOPLE || people.some((name) => name.length > LONGEST_NAME))
    return `Give 1 to ${MOST_PEOPLE} names or ids in \`people\`.`;
  if (!text.trim() || text.length > LONGEST_TEXT) return `Give a \`text\` of 1 to ${LONGEST_TEXT} characters.`;
  if (isPlanning(run) || lineageOf(frame).some(({ role }) => role.reviewer)) return "For now you may only look.";
  const sent = run.timeline.filter(
    (call) => typeof call !== "string" && call.wait?.on.kind === "notifying" && !call.wait.answer?.failed,
  );
  if (sent.length < MOST_PER_RUN) return undefined;
  return `A run may notify ${MOST_PER_RUN} times, and this one has. Say the rest in your answer.`;
}

/** Only the gateway knows people's names, so it decides who is reached. `listed` is the channel's `notify` key. */
export const notifyTool = (listed: string[]): WaitingTool<Input> => ({
  name: "notify",
  description: `Ping people (names or ids) of this thread${listed.length ? `, or ${listed.slice(0, MOST_DESCRIBED).join(", ")},` : ""} with a new message.`,
  input: Input,
  mainRunOnly: true,
  // It changes nothing but the thread, so a read-only triage can call for help.
  effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
  wait(input, call) {
    const problem = problemWith(input, call);
    if (problem) return finished(call, "failed", `Nobody was notified. ${problem}`);
    const on = { kind: "notifying", people: input.people, text: input.text.trim() } as const;
    return { type: "call.waiting", call: call.id, on, expiresAt: Date.now() + WAIT_MS };
  },
});
