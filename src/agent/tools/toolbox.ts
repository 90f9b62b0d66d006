import { type Frame, lineageOf, ROOT } from "../log/state.ts";
import { bestVerdict } from "../permissions/best-verdict.ts";
import type { TaskContext } from "../runtime.ts";
import { askUser, delegate, submit, todo, type WaitingTool } from "./control.ts";
import { loaderTool } from "./mcp/loader.ts";
import { mildestOf } from "./offer.ts";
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
  // A member that has left the config gets no tools, and not all of them.
  const allowLists = working
    .map((name) => (setup.members[name] ?? { tools: [] }).tools)
    .filter((names) => names !== undefined);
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
  const withheld = tools.filter(
    (tool): tool is Tool =>
      Boolean(tool.onDemand) && "run" in tool && bestVerdict(setup.policy, tool, mildestOf(tool)) !== "deny",
  );
  return [...tools, ...(withheld.length ? [loaderTool(withheld)] : []), ...(output ? [submit(output)] : [])];
}
