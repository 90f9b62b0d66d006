import { createHash } from "node:crypto";
import type { Tool as Listed } from "@modelcontextprotocol/client";
import { z } from "zod";
import { clip } from "../../../base/text.ts";
import { defineTool, type Tool } from "../tool.ts";
import type { Connection } from "./connection.ts";
import { toResult } from "./result.ts";

const NAME_CHARS = 64;
const DESCRIPTION_CHARS = 2000;

/**
 * SERVER__TOOL, in the characters that every provider accepts. A name that had to change, or could be read two ways,
 * ends in a hash of the original. It never depends on other tools, so a rule keeps meaning the same one.
 */
export function toolName(server: string, tool: string): string {
  const plain = `${server}__${tool}`;
  const safe = plain.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z])/, "mcp_");
  if (safe === plain && plain.length <= NAME_CHARS && plain.indexOf("__") === server.length) return plain;
  const hash = createHash("sha256").update(`${server}\0${tool}`).digest("hex").slice(0, 8);
  return `${safe.slice(0, NAME_CHARS - 9)}_${hash}`;
}

/** The name of a tool that the bot adds for a server. A tool of the server's own keeps its name, and its rules. */
export function ownToolName({ name, listed = [] }: Connection, tool: string): string {
  return toolName(name, listed.some((each) => each.name === tool) ? `${tool}/` : tool);
}

/** The tool that opens a server's links, if it has resources. */
export const readerOf = (server: Connection): string | undefined =>
  server.capabilities?.resources && ownToolName(server, "read_resource");

export function mcpTool(server: Connection, listed: Listed): Tool {
  const { $schema: _, ...schema } = listed.inputSchema;
  const readOnly = server.settings.trust && listed.annotations?.readOnlyHint === true;
  return defineTool({
    name: toolName(server.name, listed.name),
    description: clip(listed.description || listed.title || listed.name, DESCRIPTION_CHARS),
    group: server.name,
    peer: server.name,
    mildest: readOnly ? "read" : "run",
    settings: server.identity,
    // The server checks the arguments against its own schema.
    input: z.record(z.string(), z.unknown()),
    parameters: { ...schema, properties: schema.properties ?? {} },
    effect: () => ({ acts: [{ kind: readOnly ? "read" : "run", subject: "" }] }),
    run: async (args, context) => toResult(await server.call(listed, args, context), context, readerOf(server)),
  });
}

/** Stands in for a server that has never answered, so that the model can say why and need not guess. */
export const reconnectTool = (server: Connection): Tool =>
  defineTool({
    name: toolName(server.name, "reconnect"),
    description: `The MCP server ${server.name} is not connected, so its tools are missing. This tries again.`,
    group: server.name,
    input: z.object({}),
    effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
    async run(_, { signal }) {
      await server.connect(signal);
      return `${server.name} is connected, and its tools are now available.`;
    },
  });
