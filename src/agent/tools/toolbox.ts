import { type Frame, lineageOf, ROOT } from "../log/state.ts";
import { bestVerdict } from "../permissions/best-verdict.ts";
import type { AgentSetup, TaskContext } from "../runtime.ts";
import { askUser, delegate, submit, todo, type WaitingTool } from "./control.ts";
import { loaderTool } from "./mcp/loader.ts";
import { mildestOf } from "./offer.ts";
import type { Tool } from "./tool.ts";

export type AnyTool = Tool | WaitingTool;

/** The main agent may delegate to a member, and that member to one more. */
const DEEPEST = 2;

const workingIn = (frame: Frame): string[] => lineageOf(frame).flatMap(({ role }) => role.member ?? []);

/** Whether neither `disable` nor the `tools` of a member at work keeps this tool from the frame. */
export function mayUse({ policy, members }: AgentSetup, frame: Frame, { name, group = name }: AnyTool): boolean {
  const isNamed = (names: string[]) => names.includes(name) || names.includes(group);
  // A member that has left the config gets no tools, and not all of them.
  const allowLists = workingIn(frame).map((member) => (members[member] ?? { tools: [] }).tools);
  return !isNamed(policy.disable) && allowLists.every((names) => !names || isNamed(names));
}

/** The tools that a frame may call: the channel's, narrowed by every role above it. */
export async function toolsOf({ setup }: Pick<TaskContext, "setup">, frame: Frame): Promise<AnyTool[]> {
  const lineage = lineageOf(frame);
  const { reviewer, output } = frame.role;
  const working = workingIn(frame);
  const free = Object.entries(setup.members).filter(([name]) => !working.includes(name));
  const control: AnyTool[] = reviewer ? [] : [askUser, todo];
  const peers = Object.entries(setup.peers).filter(([name]) => !setup.policy.disable.includes(name));
  const hasTeam = free.length > 0 || peers.length > 0;
  if (!reviewer && hasTeam && lineage.length <= DEEPEST)
    control.push(delegate(Object.fromEntries(free), Object.fromEntries(peers)));

  const tools = [...(await setup.tools()), ...control].filter(
    (tool) =>
      mayUse(setup, frame, tool) &&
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
