import { z } from "zod";
import { splitRule } from "./rules.ts";

const Rule = z.string().refine(splitRule, {
  error: ({ input }) => `"${input}" is not a rule. Write tool or tool(pattern), as in shell(git push *).`,
});

export const PermissionSettings = z.strictObject({
  mode: z.enum(["ask", "accept-edits", "read-only", "unattended", "bypass"]),
  allow: z.array(Rule),
  ask: z.array(Rule),
  deny: z.array(Rule),
});
export type PermissionSettings = z.infer<typeof PermissionSettings>;
