import { caughtBy, decide, gatesOver } from "../permissions/decide.ts";
import type { Effect } from "../permissions/effect.ts";
import { describeFreeze, isFreezable } from "../permissions/freeze.ts";
import type { PermissionSettings } from "../permissions/settings.ts";
import { variablesIn } from "../runbooks/definition.ts";
import type { TaskContext } from "../runtime.ts";
import { guardsOf } from "../tools/shell.ts";

/** The rule of a gate that a runbook's check would get around, since a check has no card. */
export function gateOnCheck(policy: PermissionSettings, command: string, effect: Effect): string | undefined {
  const rules = gatesOver(policy, "shell", effect).map(({ rule }) => rule);
  // The operator wrote the command, so what cannot be read of it counts only where a requester's input may fill it in.
  return variablesIn(command).length ? rules[0] : caughtBy(rules, "shell", effect.acts);
}

/** Why a runbook's check may not run, or else what it runs with. */
export async function judgeCheck(
  { setup: { policy, workspace }, journal, freeze: freezeNow }: TaskContext,
  command: string,
): Promise<{ refusal?: string; presets?: string[]; env?: Record<string, string> }> {
  const freeze = await freezeNow();
  if (!freeze && !policy.gates?.length && !policy.inspect.length) return {};
  const { classify } = await import("../permissions/shell/classify.ts");
  const effect = await classify(command, workspace, policy.inspect);
  const gate = gateOnCheck(policy, command, effect);
  if (gate) {
    return {
      refusal: `it falls under the gate ${gate}, and a check asks nobody. Make it a step of its own, with \`tool: shell\`.`,
    };
  }
  if (freeze && isFreezable({}, effect))
    return { refusal: `it is not provably read-only. ${describeFreeze(freeze, journal.state.timezone)}` };
  const { presets, env } = guardsOf(effect.acts);
  // Rules do not stop a check, but one that they restrict gets no credentials.
  return { env, presets: decide(policy, "shell", effect, []).verdict === "allow" ? presets : [] };
}
