import { z } from "zod";

const Rules = z.array(z.string());

export const PermissionSettings = z.strictObject({
  mode: z.enum(["ask", "accept-edits", "read-only", "unattended", "bypass"]),
  allow: Rules,
  ask: Rules,
  deny: Rules,
});
export type PermissionSettings = z.infer<typeof PermissionSettings>;
