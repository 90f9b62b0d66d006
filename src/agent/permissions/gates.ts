import { asksWithoutGates, caughtBy, gatesOver } from "./decide.ts";
import type { Act, Effect } from "./effect.ts";
import { type ChannelTerms, type Requirement, requirementsFrom } from "./requirements.ts";
import { splitRule } from "./rules.ts";
import type { Deciders, Gate, PermissionSettings } from "./settings.ts";

type GatedTool = Deciders & { name: string; alwaysAsks?: boolean };

/** A tool that names its approvers, rules out its requester or always asks has a gate on all its calls. */
export function withGateOf<Settings extends PermissionSettings>(settings: Settings, tool: GatedTool): Settings {
  const { name, approvers, approvals, selfApproval } = tool;
  if (!approvers && selfApproval !== false && !tool.alwaysAsks) return settings;
  return { ...settings, gates: [{ rule: name, approvers, approvals, selfApproval }, ...(settings.gates ?? [])] };
}

const listOf = ({ approvers = [] }: Deciders): string => [...new Set(approvers)].toSorted().join(" ");

/**
 * An open card's requirements, each with the approvers that its gate or tool has now. One whose gate has gone, or that
 * could stand for several, keeps its own. `tool` is the card's, if the config describes it.
 */
export function withApproversNow(asked: Requirement[], settings: PermissionSettings, tool?: GatedTool): Requirement[] {
  const { gates = [] } = tool ? withGateOf(settings, tool) : settings;
  return asked.map((requirement) => {
    // A tool's first approvers take the place of the channel's.
    const rule = requirement.rule ?? (tool?.approvers && asked.length === 1 ? tool.name : undefined);
    const ofRule = gates.filter((gate) => gate.rule === rule);
    if (ofRule.some((gate) => listOf(gate) === listOf(requirement))) return requirement;
    const changed = ofRule.filter((gate) => !asked.some((each) => each.rule === rule && listOf(each) === listOf(gate)));
    const successor = !ofRule.length && rule === tool?.name ? tool : changed.length === 1 && changed[0];
    if (!successor || listOf(successor) === listOf(requirement)) return requirement;
    return { ...requirement, rule, approvers: successor.approvers };
  });
}

/** Whether the gate is about all that the act does. A rule on a file is not about the command that names the file. */
function isAllOf(act: Act, tool: string, { rule }: Gate): boolean {
  if (act.several || act.unfinished?.includes("")) return isAboutEveryCall(rule, tool);
  return caughtBy([rule], tool, [act.kind === "read" ? act : { ...act, reads: [] }]) !== undefined;
}

const isAboutEveryCall = (rule: string, tool: string): boolean =>
  /^\**$/.test(splitRule(rule)?.pattern ?? "") && caughtBy([rule], tool, [{ kind: "run", subject: "" }]) !== undefined;

/**
 * Who must approve a call that asks. Without `effect`, it is who must approve every call of the tool that asks.
 * A gate's approvers stand in for the channel's only in what the gate is about: if the rest of a compound command
 * would ask, the channel's approvers have their say too.
 */
export function requirementsOfCall(
  channel: PermissionSettings & ChannelTerms,
  tool: GatedTool,
  effect?: Effect,
): Requirement[] {
  const { name, approvals = 1 } = tool;
  const settings = withGateOf(channel, tool);
  const gates = effect
    ? gatesOver(settings, name, effect)
    : (settings.gates ?? []).filter(({ rule }) => isAboutEveryCall(rule, name));
  const rest = effect?.acts.filter((act) => !gates.some((gate) => isAllOf(act, name, gate))) ?? [];
  const needsChannel =
    gates.length === 0 ||
    (approvals > 1 && !tool.approvers) ||
    (rest.length > 0 && asksWithoutGates(settings, name, { ...effect, acts: rest }));
  return requirementsFrom(channel, [
    ...gates,
    ...(needsChannel ? [{ approvals: tool.approvers ? 1 : approvals }] : []),
  ]);
}
