import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { newConversation, newFrame, ROOT } from "../agent/log/state.ts";
import { decide } from "../agent/permissions/decide.ts";
import type { Decision, Effect } from "../agent/permissions/effect.ts";
import { requirementsOfCall, withGateOf } from "../agent/permissions/gates.ts";
import { describeRequirement } from "../agent/permissions/requirements.ts";
import { splitRule } from "../agent/permissions/rules.ts";
import { newParseAllowance, stepsOf } from "../agent/permissions/shell/parse.ts";
import type { AgentSetup } from "../agent/runtime.ts";
import { effectOf, inputOf } from "../agent/tasks/inspect.ts";
import { fileEffect } from "../agent/tools/files/access.ts";
import { effectsOf } from "../agent/tools/mcp/resources.ts";
import type { ToolContext } from "../agent/tools/tool.ts";
import { type AnyTool, toolsOf } from "../agent/tools/toolbox.ts";
import { createModels } from "../app/models.ts";
import { workspaceOf } from "../app/workspaces.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { createRedactor } from "../base/redact.ts";
import { showInvisible } from "../base/text.ts";
import { policyOf } from "../channels/policy.ts";
import { PlatformId } from "../settings/ids.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { withScratchSetups } from "./scratch-setups.ts";

/** The inputs that a built-in tool's rule pattern may stand for. */
const SUBJECTS = ["command", "path", "url", "uri", "agent", "name", "text", "query"];

/** A team command's values, in the order of its inputs. */
function valuesOf(inputs: Settings["tools"][string]["inputs"], argument: string) {
  const words = stepsOf(`: ${argument}`, newParseAllowance())?.[0]?.words.slice(1) ?? [];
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

const serverOf = (name: string, { mcp }: Settings) =>
  Object.entries(mcp).find(([key]) => name.startsWith(`${key.replace(/[^\w-]/g, "_")}__`));

/** Gives `use` the channel's real setup. A workspace that does not exist yet is replaced by an empty temporary one. */
async function withSetup<T>(settings: Settings, channel: string, name: string, use: (setup: AgentSetup) => Promise<T>) {
  const server = serverOf(name, settings);
  // Only a trusted server's own word can change the verdict, so no other is started.
  const servers = Object.fromEntries(server?.[1].trust ? [server] : []);
  return withScratchSetups(settings, { models: await createModels(settings), servers }, (setupOf, scratch) => {
    const setup = setupOf(channel);
    const workspace = workspaceOf(settings, channel, join(scratch, "workspace"));
    return use(existsSync(setup.workspace.root) ? setup : { ...setup, workspace });
  });
}

type Judged = Pick<
  AnyTool,
  "name" | "group" | "approvals" | "approvers" | "selfApproval" | "effect" | "input" | "writes"
>;

async function findTool(name: string, settings: Settings, setup: AgentSetup): Promise<Judged> {
  // Disabled tools are looked for too, so that the verdict can say so.
  const enabled = { ...setup, policy: { ...setup.policy, disable: [] } };
  const tools = await toolsOf({ setup: enabled }, { ...newFrame(ROOT, {}, newConversation()), fixed: true });
  const tool = tools.find((each) => each.name === name);
  if (tool) return tool;
  const [group, server] = serverOf(name, settings) ?? [];
  if (group && (!server?.trust || setup.policy.disable.includes(group))) {
    return {
      name,
      group,
      input: z.unknown(),
      effect: new Map<string, Judged["effect"]>(Object.entries(effectsOf("run"))).get(name.slice(group.length + 2)),
    };
  }
  const names = [...tools.map((each) => each.name), ...Object.keys(settings.mcp).map((key) => `${key}__TOOL`)];
  throw new SetupError(`There is no tool ${name}.`, `Name one of: ${names.join(", ")}.`);
}

async function effectOfWritten(
  tool: Judged,
  written: string,
  settings: Settings,
  context: ToolContext,
): Promise<Effect> {
  // A writing tool's own `effect` also needs the new content, and insists that the model has read the file.
  if (tool.writes) return fileEffect("edit", written, context);
  const command = Object.hasOwn(settings.tools, tool.name) ? settings.tools[tool.name] : undefined;
  const input = command
    ? await inputOf(tool, valuesOf(command.inputs, written))
    : Object.fromEntries(SUBJECTS.map((key) => [key, key === "path" ? written || "." : written]));
  return effectOf(tool, input, context);
}

async function explain(settings: Settings, channel: string, setup: AgentSetup, name: string, written: string) {
  const { policy, workspace } = setup;
  const tool = await findTool(name, settings, setup);
  const context: ToolContext = {
    call: "explain",
    session: "explain",
    channel,
    requester: { id: "", name: "" },
    workspace,
    redactor: createRedactor(settings.secrets),
    signal: new AbortController().signal,
    lastRead: () => undefined,
    outputChars: 0,
  };
  const disabled = policy.disable.find((entry) => entry === name || entry === tool.group);
  let effect: Effect | undefined;
  const { verdict, reason, rule }: Decision = disabled
    ? { verdict: "deny", reason: `The channel disables ${disabled}.` }
    : await effectOfWritten(tool, written, settings, context).then(
        (found) => {
          effect = found;
          return decide(withGateOf(policy, tool), name, found, []);
        },
        (error) => ({ verdict: "deny", reason: messageOf(error).replace(/\s+/g, " ") }),
      );
  const needs = requirementsOfCall(policy, tool, effect).map((each) => {
    const { approvers = policyOf(settings, channel).approvers ?? ["the platform's admins"] } = each;
    return `${describeRequirement({ ...each, approvers })}${each.rule ? `, for ${each.rule}` : ""}`;
  });
  return {
    Verdict: verdict,
    Reason: reason,
    Rule: rule ?? "none",
    Needs: verdict === "ask" ? needs.join("; and ") : undefined,
    Policy: Object.hasOwn(settings.channels, channel) ? channel : "defaults",
  };
}

export async function run(options: { config?: string; channel?: string }, call: string): Promise<void> {
  const { tool: name, pattern = "" } = splitRule(call) ?? {};
  if (!name) throw new SetupError(`"${call}" is not a call.`, "Write it like 'shell(git push)' or 'write_file(.env)'.");
  const channel = options.channel?.trim() ?? "default";
  if (options.channel !== undefined && !PlatformId.safeParse(channel).success) {
    throw new SetupError(`"${channel}" is not a channel id.`, "It starts with its platform, as in slack:C0123.");
  }
  const { config } = options;
  // The rules can be read without any token. Only starting a trusted MCP server may take one.
  const rules = await loadSettings({ config, role: "reader" });
  const settings = serverOf(name, rules)?.[1].trust ? await loadSettings({ config, role: "worker" }) : rules;
  const rows = await withSetup(settings, channel, name, (setup) => explain(settings, channel, setup, name, pattern));
  for (const [label, value] of Object.entries(rows))
    if (value) console.log(`${`${label}:`.padEnd(9)}${showInvisible(value)}`);
}
