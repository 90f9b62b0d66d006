import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { z } from "zod";
import { decide } from "../agent/permissions/decide.ts";
import type { Decision, Effect } from "../agent/permissions/effect.ts";
import { splitRule } from "../agent/permissions/rules.ts";
import { newBudget, stepsOf } from "../agent/permissions/shell/parse.ts";
import { workspaceTools } from "../agent/tools/builtin.ts";
import { commandTool } from "../agent/tools/commands.ts";
import { fileEffect } from "../agent/tools/files/access.ts";
import { McpServers } from "../agent/tools/mcp/servers.ts";
import { createSandbox } from "../agent/tools/process/sandbox.ts";
import { shellTool } from "../agent/tools/shell.ts";
import type { Tool, ToolContext } from "../agent/tools/tool.ts";
import { Workspace } from "../agent/tools/workspace.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { plural, showInvisible } from "../base/text.ts";
import { type Policy, policyOf } from "../channels/policy.ts";
import { PlatformId } from "../channels/settings.ts";
import { loadSettings, type Settings } from "../settings.ts";

/** As much of a tool as it takes to judge a call, written as in a rule. */
interface Known extends Pick<Tool, "group" | "approvals"> {
  effect(argument: string, context: ToolContext): Promise<Effect>;
}

/** Tools that exist only inside a running session. Their effect does not depend on it. */
const SESSION_TOOLS = new Map(
  Object.entries({
    ask_user: "read",
    todo: "read",
    delegate: "read",
    load_skill: "read",
    memory_search: "read",
    memory_save: "note",
  } as const),
);
const UNVOUCHED: Effect = { acts: [{ kind: "run", subject: "" }] };

const known = (tool: Tool, inputOf: (argument: string) => unknown): Known => ({
  group: tool.group,
  approvals: tool.approvals,
  async effect(argument, context) {
    const input = tool.input.safeParse(inputOf(argument));
    if (!input.success) throw new Error(`Invalid arguments: ${z.prettifyError(input.error).replace(/\s+/g, " ")}`);
    return (await tool.effect?.(input.data, context)) ?? UNVOUCHED;
  },
});

/** A team command's values, in the order of its inputs. */
function valuesOf(inputs: Settings["tools"][string]["inputs"], argument: string) {
  const words = stepsOf(`: ${argument}`, newBudget())?.[0]?.words.slice(1) ?? [];
  const declared = Object.entries(inputs);
  return Object.fromEntries(
    words.flatMap(({ value }, index) => {
      const [name = `value ${index + 1}`, { type = "string", enum: choices = [] } = {}] = declared[index] ?? [];
      const typed =
        type === "string" ? value : type === "boolean" ? { true: true, false: false }[value] : Number(value);
      return value === "" ? [] : [[name, choices.find((choice) => String(choice) === value) ?? typed ?? value]];
    }),
  );
}

async function mcpTool(name: string, { mcp, configDir }: Settings): Promise<Known | undefined> {
  const [group, server] =
    Object.entries(mcp).find(([key]) => name.startsWith(`${key.replace(/[^\w-]/g, "_")}__`)) ?? [];
  if (!group || !server) return undefined;
  // Only a trusted server's own word can change the verdict, so no other is started.
  if (!server.trust) return { group, effect: async () => UNVOUCHED };
  const servers = new McpServers({ [group]: server }, { log: pino({ level: "silent" }), configDir });
  const tool = (await servers.tools([]).finally(() => servers.close())).find((each) => each.name === name);
  return tool && known(tool, () => ({}));
}

async function findTool(name: string, settings: Settings): Promise<Known> {
  const kind = SESSION_TOOLS.get(name);
  if (kind) return { effect: async (subject) => ({ acts: [{ kind, subject }] }) };
  // Their own `effect` would first insist that the model has read the file.
  if (name === "write_file" || name === "edit_file")
    return { effect: (path, context) => fileEffect("edit", path, context) };

  const command = Object.hasOwn(settings.tools, name) ? settings.tools[name] : undefined;
  if (command)
    return known(commandTool(name, command, { ...settings, maxBytes: 0 }), (text) => valuesOf(command.inputs, text));

  const sandbox = createSandbox({ kind: "none", network: false, hidden: [] });
  const builtIn = [
    shellTool({ sandbox, timeoutMs: 0, maxBytes: 0 }),
    ...workspaceTools({ vision: true, uploadBytes: 0 }),
  ];
  const tool = builtIn.find((each) => each.name === name);
  if (tool) return known(tool, (text) => ({ command: text, url: text, path: text || undefined, pattern: "." }));

  const remote = await mcpTool(name, settings);
  if (remote) return remote;
  const names = [...builtIn.map((each) => each.name), ...SESSION_TOOLS.keys(), ...Object.keys(settings.tools)];
  const servers = Object.keys(settings.mcp).map((server) => `${server}__TOOL`);
  throw new SetupError(`There is no tool ${name}.`, `Name one of: ${[...names, ...servers].join(", ")}.`);
}

/** The effect in the channel's workspace, or in an empty one while that does not exist. */
async function effectIn(settings: Settings, policy: Policy, channel: string, tool: Known, argument: string) {
  const { configFile, configDir, dataDir, prompts, skills, runbooks } = settings;
  const hidden = [configFile, join(configDir, ".env"), dataDir, prompts, policy.prompts, skills, runbooks];
  const standIn = existsSync(policy.workspace) ? undefined : await mkdtemp(join(tmpdir(), "threadhand-explain-"));
  try {
    return await tool.effect(argument, {
      call: "explain",
      session: "explain",
      channel,
      requester: { id: "", name: "" },
      workspace: new Workspace(standIn ?? policy.workspace, {
        hidden: hidden.flatMap((path) => path ?? []),
        unpackedBytes: 0,
      }),
      signal: new AbortController().signal,
      lastRead: () => undefined,
      outputChars: 0,
    });
  } finally {
    if (standIn) await rm(standIn, { recursive: true, force: true });
  }
}

export async function run(options: { config?: string; channel?: string }, call: string): Promise<void> {
  const { tool: name, pattern: argument = "" } = splitRule(call) ?? {};
  if (!name) throw new SetupError(`"${call}" is not a call.`, "Write it like 'shell(git push)' or 'write_file(.env)'.");
  const channel = options.channel?.trim() ?? "";
  if (options.channel !== undefined && !PlatformId.safeParse(channel).success) {
    throw new SetupError(`"${channel}" is not a channel id.`, "It starts with its platform, as in slack:C0123.");
  }
  const settings = await loadSettings({ config: options.config });
  const policy = policyOf(settings, channel || "default");
  const tool = await findTool(name, settings);

  const disabled = policy.disable.find((entry) => entry === name || entry === tool.group);
  const { verdict, reason, rule }: Decision = disabled
    ? { verdict: "deny", reason: `The channel disables ${disabled}.` }
    : await effectIn(settings, policy, channel, tool, argument).then(
        (effect) => decide(policy, name, effect, []),
        (error) => ({ verdict: "deny", reason: messageOf(error) }),
      );
  const rows = {
    Verdict: verdict,
    Reason: reason,
    Rule: rule ?? "none",
    Needs: verdict === "ask" ? plural(Math.max(policy.approvals, tool.approvals ?? 1), "approval") : undefined,
    Policy: Object.hasOwn(settings.channels, channel) ? channel : "defaults",
  };
  for (const [label, value] of Object.entries(rows))
    if (value) console.log(`${`${label}:`.padEnd(9)}${showInvisible(value)}`);
}
