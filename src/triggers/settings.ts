import { z } from "zod";
import { TimeZone } from "../base/units.ts";
import { usesBody } from "./body-inputs.ts";

/** One entry of `triggers:`. */
export const TriggerSettings = z
  .strictObject({
    webhook: z.strictObject({ token: z.string().trim().min(1) }).optional(),
    cron: z.string().optional(),
    from: z.string().optional(),
    timezone: TimeZone.optional(),
    channel: z.string(),
    prompt: z.string().optional(),
    runbook: z.string().optional(),
    inputs: z.record(z.string(), z.string()).optional(),
  })
  .refine(
    ({ webhook, cron, from }) => [webhook, cron, from].filter(Boolean).length === 1,
    "Give either `webhook` or `cron`, or else `from`.",
  )
  .refine((trigger) => !trigger.prompt !== !trigger.runbook, "Give either `prompt` or `runbook`.")
  .refine((trigger) => !(trigger.prompt && trigger.inputs), "`inputs` belongs to `runbook`.")
  .refine(
    ({ webhook, inputs = {} }) => webhook || !Object.values(inputs).some(usesBody),
    "Only a `webhook` has a body to take inputs from.",
  );
export type TriggerSettings = z.infer<typeof TriggerSettings>;
