import { caughtBy, gatesOver } from "../permissions/decide.ts";
import { variablesIn } from "../runbooks/definition.ts";
import type { AgentSetup } from "../runtime.ts";

/** The rule of a gate that a runbook's check would get around, since a check has no card. */
export async function gateOnCheck({ policy, workspace }: AgentSetup, command: string): Promise<string | undefined> {
  if (!policy.gates?.length) return undefined;
  const { classify } = await import("../permissions/shell/classify.ts");
  const effect = await classify(command, workspace);
  const rules = gatesOver(policy, "shell", effect).map(({ rule }) => rule);
  // The operator wrote the command, so what cannot be read of it counts only where a requester's input may fill it in.
  return variablesIn(command).length ? rules[0] : caughtBy(rules, "shell", effect.acts);
}
