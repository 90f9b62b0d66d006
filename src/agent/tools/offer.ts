import { z } from "zod";
import { SUBMIT } from "../log/fold-turns.ts";
import { optionsOf } from "../log/job.ts";
import type { Frame } from "../log/state.ts";
import type { Model, ToolSpec } from "../models/model.ts";
import { bestVerdict } from "../permissions/best-verdict.ts";
import { decide } from "../permissions/decide.ts";
import type { Act } from "../permissions/effect.ts";
import { requirementsOfCall, withGateOf } from "../permissions/gates.ts";
import { describeRequirement } from "../permissions/requirements.ts";
import type { AgentSetup, TaskContext } from "../runtime.ts";
import { askUser } from "./control.ts";
import type { AnyTool } from "./toolbox.ts";

type Policy = AgentSetup["policy"];

export const mildestOf = ({ mildest, writes, effect }: AnyTool): Act["kind"] =>
  mildest ?? (writes ? "edit" : effect ? "read" : "run");

/** The channel's policy as it holds for the whole of this run. A plan or a side run narrows it only for a while. */
export function policyOfRun({ setup: { policy }, run }: Pick<TaskContext, "setup" | "run">): Policy {
  if (!optionsOf(run.job).unattended || policy.mode === "bypass" || policy.mode === "read-only") return policy;
  const edits = policy.mode === "accept-edits" ? ["write_file", "edit_file"] : [];
  return { ...policy, mode: "unattended", allow: [...policy.allow, ...edits] };
}

function canRun(tool: AnyTool, policy: Policy, model: Pick<Model, "vision">): boolean {
  if (tool.name === SUBMIT) return true;
  if (tool.name === askUser.name && policy.mode === "unattended") return false;
  return !tool.unusable && (model.vision || !tool.needsVision) && bestVerdict(policy, tool, mildestOf(tool)) !== "deny";
}

/** Who must approve a team command, as a sentence for its description. */
function approvalOf(tool: AnyTool, policy: Policy): string {
  const kind = mildestOf(tool);
  if (policy.mode === "read-only" || policy.mode === "unattended") return "It needs no approval.";
  const who = requirementsOfCall(policy, tool)
    .map((each) => describeRequirement(each))
    .join(", and ");
  if (bestVerdict(policy, tool, kind) === "ask") return `It needs ${who}.`;
  // With nothing known of its arguments, a call is allowed only if every call is.
  const { verdict } = decide(withGateOf(policy, tool), tool.name, { acts: [{ kind, subject: "" }] }, []);
  return verdict === "allow" ? "It needs no approval." : `Unless a rule decides otherwise, it needs ${who}.`;
}

/** Token counts and a provider's form of a schema are cached by the spec, so a tool keeps one while it reads the same. */
const specs = new WeakMap<AnyTool, ToolSpec>();

function specOf(tool: AnyTool, description: string): ToolSpec {
  const known = specs.get(tool);
  if (known?.description === description) return known;
  const { $schema: _, ...parameters } =
    known?.parameters ?? tool.parameters ?? z.toJSONSchema(tool.input, { io: "input", override: dropNoise });
  const spec = { name: tool.name, description, parameters };
  specs.set(tool, spec);
  return spec;
}

/** Removes the bounds that zod gives every integer, and "not empty". They would cost tokens in every request. */
function dropNoise({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
}

/**
 * The frame's tools as the model gets them, without those that could never run here. If it calls one of those all the
 * same, the policy refuses the call as any other.
 */
export function offeredTo(
  { conversation }: Frame,
  tools: AnyTool[],
  policy: Policy,
  model: Pick<Model, "vision">,
): ToolSpec[] {
  return tools
    .filter((tool) => canRun(tool, policy, model))
    .filter((tool) => !tool.onDemand || conversation.loadedTools.has(tool.name))
    .map((tool) =>
      specOf(tool, tool.namesApprovers ? `${tool.description}\n${approvalOf(tool, policy)}` : tool.description),
    );
}
