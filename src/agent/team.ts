import { z } from "zod";
import { A2aSettings } from "./peers/a2a/settings.ts";
import { AcpSettings } from "./peers/acp/settings.ts";

/** An entry has exactly one of these. With `prompt` the bot runs the agent itself, and otherwise it is a peer. */
const KINDS = ["prompt", "a2a", "acp"] as const;
const NOT_FOR_PEERS = ["model", "tools", "maxSteps"] as const;

/** One entry of `agents:`. */
export const MemberSettings = z
  .strictObject({
    description: z.string(),
    prompt: z.string().optional(),
    model: z.string().optional(),
    /** Without it, the member has all that its leader has. */
    tools: z.array(z.string()).optional(),
    maxSteps: z.number().int().positive().optional(),
    a2a: A2aSettings.optional().describe("A remote agent that speaks A2A 1.0."),
    acp: AcpSettings.optional().describe("A coding agent that speaks the Agent Client Protocol."),
  })
  .superRefine((member, context) => {
    const refuse = (message: string, ...path: string[]) => context.addIssue({ code: "custom", message, path });
    const kinds = KINDS.filter((kind) => member[kind] !== undefined);
    if (kinds.length !== 1) return refuse(`Give exactly one of ${KINDS.map((kind) => `\`${kind}\``).join(", ")}.`);
    for (const key of kinds[0] === "prompt" ? [] : NOT_FOR_PEERS) {
      if (member[key] !== undefined) refuse(`\`${key}\` only applies to an agent with \`prompt\`.`, key);
    }
  });
export type MemberSettings = z.infer<typeof MemberSettings>;

export const isPeer = ({ prompt }: MemberSettings): boolean => prompt === undefined;
