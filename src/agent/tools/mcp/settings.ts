import { z } from "zod";
import { Duration } from "../../../base/units.ts";

const Strings = z.record(z.string(), z.string());

/** One entry of `mcp:`: a program to start, or a streamable HTTP endpoint. */
export const McpSettings = z
  .strictObject({
    command: z.string().min(1).optional().describe("The program that serves MCP over stdio."),
    args: z.array(z.string()).optional(),
    env: Strings.optional().describe("Variables that only this server gets."),
    url: z
      .url({ protocol: /^https?$/, error: "Write an http:// or https:// address." })
      .optional()
      .describe("A streamable HTTP endpoint."),
    headers: Strings.optional(),
    timeout: Duration.prefault("60s").describe("How long a call may go without an answer or a report of progress."),
    maxDuration: Duration.optional().describe("How long a call that reports progress may take in all. Default: 30m."),
    trust: z.boolean().default(false).describe("Let tools that the server marks read-only run without asking."),
  })
  .superRefine((server, context) => {
    const refuse = (message: string, ...path: string[]) => context.addIssue({ code: "custom", message, path });
    if (!server.command === !server.url) return refuse("Give either `command` (with `args`) or `url`.");
    const [kind, foreign] = server.url ? (["command", ["args", "env"]] as const) : (["url", ["headers"]] as const);
    for (const key of foreign) if (server[key]) refuse(`\`${key}\` only applies to a server with \`${kind}\`.`, key);
  });
export type McpSettings = z.infer<typeof McpSettings>;
