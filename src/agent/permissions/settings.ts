import { z } from "zod";
import { splitRule } from "./rules.ts";

export const Rule = z.string().refine(splitRule, {
  error: ({ input }) => `"${input}" is not a rule. Write tool or tool(pattern), as in shell(git push *).`,
});

/** Who decides, as a tool, a gate or a sign-off says it. */
export const Deciders = z.strictObject({
  approvers: z.array(z.string()).min(1, "List someone, or leave `approvers` out for the channel's.").optional(),
  approvals: z.number().int().positive().optional(),
  selfApproval: z.boolean().optional(),
});
export type Deciders = z.infer<typeof Deciders>;

/** The calls that match `rule` always ask, and these people decide them. */
export const Gate = z.strictObject({ rule: Rule, ...Deciders.shape });
export type Gate = z.infer<typeof Gate>;

export const PermissionSettings = z.strictObject({
  mode: z.enum(["ask", "accept-edits", "read-only", "unattended", "bypass"]),
  allow: z.array(Rule),
  ask: z.array(Rule),
  deny: z.array(Rule),
  gates: z.array(Gate).optional(),
});
export type PermissionSettings = z.infer<typeof PermissionSettings>;
