import { z } from "zod";
import { type Frame, lineageOf, ROOT } from "../log/state.ts";
import type { ToolSpec } from "../models/model.ts";
import type { TaskContext } from "../runtime.ts";
import { askUser, delegate, submit, todo, type WaitingTool } from "./control.ts";
import { loaderTool } from "./mcp/loader.ts";
import type { Tool } from "./tool.ts";

export type AnyTool = Tool | WaitingTool;

/** The main agent may delegate to a member, and that member to one more. */
const DEEPEST = 2;

/** The tools that a frame may call: the channel's, narrowed by every role above it. */
export async function toolsOf({ setup }: Pick<TaskContext, "setup">, frame: Frame): Promise<AnyTool[]> {
  const lineage = lineageOf(frame);
  const { reviewer, output } = frame.role;
  const working = lineage.flatMap(({ role }) => role.member ?? []);
  const free = Object.entries(setup.members).filter(([name]) => !working.includes(name));
  const control: AnyTool[] = reviewer ? [] : [askUser, todo];
  if (!reviewer && free.length && lineage.length <= DEEPEST) control.push(delegate(Object.fromEntries(free)));

  const isNamed = (tool: AnyTool, names: string[]) =>
    names.includes(tool.name) || names.includes(tool.group ?? tool.name);
  const allowLists = working.map((name) => setup.members[name]?.tools).filter((names) => names !== undefined);
  const tools = [...(await setup.tools()), ...control].filter(
    (tool) =>
      !isNamed(tool, setup.policy.disable) &&
      allowLists.every((names) => isNamed(tool, names)) &&
      (frame.fixed || !tool.unlisted) &&
      (frame.id === ROOT || !("leaderOnly" in tool && tool.leaderOnly)) &&
      // A reviewer is not offered what it could never use.
      !(reviewer && (!tool.effect || tool.writes)),
  );
  // The loader names what it can load, so each frame gets one for its own tools.
  const withheld = tools.filter((tool): tool is Tool => Boolean(tool.onDemand) && "run" in tool);
  return [...tools, ...(withheld.length ? [loaderTool(withheld)] : []), ...(output ? [submit(output)] : [])];
}

const specs = new WeakMap<AnyTool, ToolSpec>();

function specOf(tool: AnyTool): ToolSpec {
  const known = specs.get(tool);
  if (known) return known;
  const { $schema: _, ...parameters } =
    tool.parameters ?? z.toJSONSchema(tool.input, { io: "input", override: dropNoise });
  const spec = { name: tool.name, description: tool.description, parameters };
  specs.set(tool, spec);
  return spec;
}

/** Removes the bounds that zod gives every integer. They would cost tokens in every request. */
function dropNoise({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
}

export const offeredTo = ({ conversation }: Frame, tools: AnyTool[]): ToolSpec[] =>
  tools.filter((tool) => !tool.onDemand || conversation.loadedTools.has(tool.name)).map(specOf);
