import { z } from "zod";
import { Form } from "../../base/form.ts";
import { Shortfall } from "../meter.ts";
import { Requirement } from "../permissions/requirements.ts";
import { Preview } from "../tools/tool.ts";
import { Job } from "./job.ts";

const request = <Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) =>
  z.object({ kind: z.literal(kind), expiresAt: z.number().optional(), ...shape });

const quorum = {
  /** The number of distinct approvers. With `requirements`, it is the largest of theirs. */
  needed: z.number(),
  /** The channel does not have so many approvers. */
  unreachable: z.boolean().optional(),
  /** Who must approve, where a number of the channel's approvers does not say it all. */
  requirements: z.array(Requirement).optional(),
};

/** What a card asks of people. */
export const CardRequest = z.discriminatedUnion("kind", [
  request("approval", {
    call: z.string(),
    preview: Preview,
    reason: z.string(),
    ...quorum,
    fingerprint: z.string().optional(),
    /** A digest of the settings that the call would run under. */
    settings: z.string().optional(),
    /** The rule that "Allow for this thread" would add. */
    grant: z.string().optional(),
    /** A freeze would refuse the call. */
    freezable: z.boolean().optional(),
  }),
  request("question", {
    question: z.string(),
    options: z.array(z.string()),
    multiple: z.boolean(),
    /** What a typed answer must fill in. */
    form: Form.optional(),
    /** Who wants the answer: a tool call, or a runbook that lacks an input. With neither, it is the runbook menu. */
    call: z.string().optional(),
    input: z.string().optional(),
  }),
  request("plan", { text: z.string(), ...quorum }),
  request("sign-off", { step: z.number(), name: z.string(), text: z.string(), ...quorum }),
  request("budget", { shortfall: Shortfall }),
  /** The Retry card. It outlives its run, and an answer starts the chosen job as a new run. */
  request("offer", { text: z.string(), options: z.array(z.object({ label: z.string(), job: Job })) }),
]);
export type CardRequest = z.infer<typeof CardRequest>;

/**
 * How each kind of card is settled. "quorum" is a vote that needs the channel's `approvals` as they are at the click.
 * An approval is a plain vote here, because its call is checked against the policy again before it runs.
 */
export const SETTLED_BY = {
  question: "answer",
  offer: "answer",
  approval: "vote",
  budget: "vote",
  plan: "quorum",
  "sign-off": "quorum",
} as const satisfies Record<CardRequest["kind"], "answer" | "vote" | "quorum">;
