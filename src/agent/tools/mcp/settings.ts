import { z } from "zod";
import { Duration } from "../../../base/units.ts";
import { OAuthSettings } from "./oauth/settings.ts";

const Strings = z.record(z.string(), z.string());

export const hasOwnAuthorization = ({ headers = {} }: { headers?: Record<string, string> }): boolean =>
  Object.keys(headers).some((name) => name.toLowerCase() === "authorization");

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
    oauth: OAuthSettings.optional().describe("How the bot gets tokens for `url`."),
    timeout: Duration.prefault("60s").describe("How long a call may go without an answer or a report of progress."),
    maxDuration: Duration.optional().describe("How long a call that reports progress may take in all. Default: 30m."),
    trust: z
      .boolean()
      .default(false)
      .describe("Let reading run without asking: resources, prompts, and tools that the server marks read-only."),
  })
  .superRefine((server, context) => {
    const refuse = (message: string, ...path: string[]) => context.addIssue({ code: "custom", message, path });
    if (!server.command === !server.url) return refuse("Give either `command` (with `args`) or `url`.");
    const [kind, foreign] = server.url
      ? (["command", ["args", "env"]] as const)
      : (["url", ["headers", "oauth"]] as const);
    for (const key of foreign) if (server[key]) refuse(`\`${key}\` only applies to a server with \`${kind}\`.`, key);
    if (server.oauth && hasOwnAuthorization(server)) refuse("Give either `oauth` or an Authorization header.", "oauth");
  });
export type McpSettings = z.infer<typeof McpSettings>;
