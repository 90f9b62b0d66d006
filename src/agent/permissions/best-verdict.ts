import type { Act } from "./effect.ts";
import { withGateOf } from "./gates.ts";
import { rulesFor } from "./rules.ts";
import type { Deciders, PermissionSettings } from "./settings.ts";

type NamedTool = Deciders & { name: string };

/**
 * What the mildest call of a tool could come to under these settings, whatever its arguments. It errs towards "allow",
 * and is only for telling the model: each call is still judged by `decide`.
 */
export function bestVerdict(
  channel: PermissionSettings,
  tool: NamedTool,
  mildest: Act["kind"],
): "allow" | "ask" | "deny" {
  const { mode, allow, ask, deny, gates = [] } = withGateOf(channel, tool);
  const coversAll = (rules: string[]) => rulesFor(tool.name, rules, "restrict").some(({ patterns }) => !patterns);
  if (coversAll(deny) || (mode === "read-only" && mildest !== "read")) return "deny";
  const needsRule = mode !== "bypass" && (mildest === "run" || (mildest === "edit" && mode !== "accept-edits"));
  const asks =
    coversAll([...ask, ...gates.map(({ rule }) => rule)]) || (needsRule && !rulesFor(tool.name, allow, "allow").length);
  if (!asks) return "allow";
  return mode === "read-only" || mode === "unattended" ? "deny" : "ask";
}
