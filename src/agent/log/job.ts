import { z } from "zod";
import { FileRef } from "../../workspace/files.ts";
import { Runbook } from "../runbooks/definition.ts";

/** Work that becomes a run. */
export const Job = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("message"),
    text: z.string(),
    files: z.array(FileRef).default([]),
    /** Explore read-only, and act only once the plan is approved. */
    plan: z.boolean().optional(),
    /** Nobody is there to ask, so whatever would ask is refused. */
    unattended: z.boolean().optional(),
    /** JSON Schema that the answer must fit. */
    output: z.record(z.string(), z.unknown()).optional(),
  }),
  /** `id` names a pending follow-up, which holds the prompt. */
  z.object({ type: z.literal("follow-up"), id: z.string(), unattended: z.boolean().optional() }),
  z.object({
    type: z.literal("compact"),
    focus: z.string(),
    forget: z.boolean(),
    /** Also forget what the model has not been told yet. */
    forgetPending: z.boolean().optional(),
  }),
  z.object({
    type: z.literal("runbook"),
    /** The one to run or, with `menu`, those to choose from. */
    runbooks: z.array(Runbook),
    menu: z.boolean().optional(),
    /** A chat command's own call, which shows no checklist and offers no retry. */
    plain: z.boolean().optional(),
    inputs: z.record(z.string(), z.string()),
    /** Steps that an earlier run passed, and what that run knew of the thread. */
    passed: z
      .array(z.object({ result: z.string(), verified: z.boolean(), signedBy: z.array(z.string()).optional() }))
      .optional(),
    context: z.string().optional(),
  }),
]);
export type Job = z.infer<typeof Job>;

export type JobOf<Type extends Job["type"]> = Extract<Job, { type: Type }>;

/** How a job wants its run conducted. A new kind of job does not compile until it has a case here. */
export function optionsOf(job: Job): Pick<JobOf<"message">, "plan" | "unattended" | "output"> {
  switch (job.type) {
    case "message":
    case "follow-up":
      return job;
    case "compact":
    case "runbook":
      return {};
  }
}
