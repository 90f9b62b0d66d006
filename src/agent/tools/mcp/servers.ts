import { isDeepStrictEqual } from "node:util";
import type { Tool as Listed } from "@modelcontextprotocol/client";
import { type Finding, messageOf } from "../../../base/errors.ts";
import { clip, oneLine, plural } from "../../../base/text.ts";
import type { Tool } from "../tool.ts";
import { Connection, type ConnectionDeps } from "./connection.ts";
import { promptTools, resourceTools } from "./resources.ts";
import type { McpSettings } from "./settings.ts";
import { mcpTool, reconnectTool } from "./tool.ts";

/** Past any of these, schemas would crowd out the conversation, so they load on demand. */
const EAGER = { tools: 30, chars: 16_000, charsPerWindowToken: 0.5 };

const INSTRUCTION_CHARS = 4000;

/** Whether a tool runs only as an MCP task, and so refuses an ordinary call. */
const needsTasks = (tool: Listed): boolean => tool.execution?.taskSupport === "required";

interface McpServersDeps extends ConnectionDeps {
  /** How long model calls wait for a server's first start. */
  firstStartMs?: number;
}

/** All configured MCP servers. Channels share them, and each starts when a channel first needs it. */
export class McpServers {
  #servers: Connection[] = [];
  /** Those that have left the config, and may have calls under way. */
  readonly #retired = new Set<Connection>();
  readonly #deps: ConnectionDeps;
  readonly #firstStartMs: number;
  /** The tools made from each listing, so that an unchanged server gives the same objects. */
  readonly #built = new WeakMap<object, { tool: Tool; onDemand: Tool; chars: number; isListed: boolean }[]>();

  constructor(settings: Record<string, McpSettings>, { firstStartMs = 10_000, ...deps }: McpServersDeps) {
    this.#deps = deps;
    this.#firstStartMs = firstStartMs;
    this.reconfigure(settings);
  }

  /** A server whose settings are the same keeps its connection. Any other is closed once its calls have ended. */
  reconfigure(settings: Record<string, McpSettings>): void {
    const earlier = this.#servers;
    this.#servers = Object.entries(settings).map(
      ([name, server]) =>
        earlier.find((each) => each.name === name && isDeepStrictEqual(each.settings, server)) ??
        new Connection(name, server, this.#deps),
    );
    for (const server of earlier.filter((each) => !this.#servers.includes(each))) {
      this.#retired.add(server);
      void server.closeWhenIdle().then(() => this.#retired.delete(server));
    }
  }

  /** `disabled` names servers and tools. A disabled server is not started. The window is the model's, in tokens. */
  async tools(disabled: string[], contextWindow = Number.POSITIVE_INFINITY): Promise<Tool[]> {
    const servers = await this.#discover(disabled);
    const offered = servers
      .flatMap((server) => this.#toolsOf(server))
      .filter(({ tool }) => !disabled.includes(tool.name));
    const missing = servers.filter((server) => !server.listed).map(reconnectTool);
    const chars = offered.reduce((total, each) => total + each.chars, 0);
    const eagerChars = Math.min(EAGER.chars, contextWindow * EAGER.charsPerWindowToken);
    const count = offered.filter(({ isListed }) => isListed).length;
    const eager = (count <= EAGER.tools && chars <= eagerChars) || disabled.includes("load_tools");
    return [...offered.map(({ tool, onDemand }) => (eager ? tool : onDemand)), ...missing];
  }

  /** What the servers say about their own tools. */
  async instructions(disabled: string[]): Promise<{ server: string; text: string }[]> {
    return (await this.#discover(disabled))
      .map(({ name, instructions = "" }) => ({ server: name, text: clip(instructions.trim(), INSTRUCTION_CHARS) }))
      .filter(({ text }) => text);
  }

  diagnose(): Promise<Finding[]> {
    return Promise.all(
      this.#servers.map(async (server): Promise<Finding> => {
        const check = `MCP server ${server.name}`;
        try {
          await server.connect(new AbortController().signal);
          const leftOut = server.listed?.filter(needsTasks).map(({ name }) => name) ?? [];
          const note = leftOut.length ? `; left out, since they run only as MCP tasks: ${leftOut.join(", ")}` : "";
          const tools = plural(this.#toolsOf(server).filter(({ isListed }) => isListed).length, "tool");
          const others = (["resources", "prompts"] as const).filter((kind) => server.capabilities?.[kind]);
          return { check, status: "ok", detail: [tools, ...others].join(", ") + note };
        } catch (error) {
          const fix = server.settings.url
            ? `Check that it is running, and \`url\`, \`headers\` and \`oauth\` under mcp.${server.name}.`
            : `Check \`command\`, \`args\` and \`env\` under mcp.${server.name}. It starts in the config file's folder.`;
          return { check, status: "fail", detail: oneLine(messageOf(error), 800), fix };
        }
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#servers, ...this.#retired].map((server) => server.close()));
  }

  async #discover(disabled: string[]): Promise<Connection[]> {
    const servers = this.#servers.filter((server) => !disabled.includes(server.name));
    await Promise.all(servers.map((server) => server.discover(this.#firstStartMs)));
    return servers;
  }

  #toolsOf(server: Connection) {
    const { listed, capabilities } = server;
    if (!listed) return [];
    const known = this.#built.get(listed);
    if (known) return known;
    // A provider refuses the whole request if two tools share a name.
    const own = new Map(listed.filter((each) => !needsTasks(each)).map((each) => [each.name, mcpTool(server, each)]));
    const built = [
      ...own.values(),
      ...(capabilities?.resources ? resourceTools(server) : []),
      ...(capabilities?.prompts ? promptTools(server) : []),
    ].map((tool, index) => ({
      tool,
      onDemand: { ...tool, onDemand: true },
      chars: JSON.stringify([tool.name, tool.description, tool.parameters]).length,
      isListed: index < own.size,
    }));
    this.#built.set(listed, built);
    return built;
  }
}
