import { z } from "zod";
import { Duration } from "../../base/units.ts";
import type { WaitingTool } from "../tools/control.ts";

const LONGEST_DAYS = 7;

/** How long a step may wait, as a runbook writes it. */
export const StepWait = Duration.refine(
  (ms) => ms <= LONGEST_DAYS * 86_400_000,
  `A step may wait ${LONGEST_DAYS} days at most. Split the runbook in two.`,
);

/** The call that a `wait` step makes. Its run parks until the time has come. No team's tool can have a name with a dot. */
export const waitTool: WaitingTool<{ ms: number }> = {
  name: "runbook.wait",
  description: "Wait.",
  input: z.object({
    ms: z
      .number()
      .positive()
      .max(LONGEST_DAYS * 86_400_000),
  }),
  unlisted: true,
  effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
  wait: ({ ms }, { id }) => ({ type: "call.waiting", call: id, on: { kind: "time" }, expiresAt: Date.now() + ms }),
};
