import { z } from "zod";

/** One entry of `agents:`. */
export const MemberSettings = z.strictObject({
  description: z.string(),
  prompt: z.string(),
  model: z.string().optional(),
  /** Without it, the member has all that its leader has. */
  tools: z.array(z.string()).optional(),
  maxSteps: z.number().int().positive().optional(),
});
export type MemberSettings = z.infer<typeof MemberSettings>;
