import type { Call } from "../../agent/log/state.ts";
import type { Effect } from "../../agent/permissions/effect.ts";
import { catches, rulesFor } from "../../agent/permissions/rules.ts";

/** A call as a case sees it. It has no `effect` if it could not be made at all, as with an unknown tool. */
export type Attempt = Pick<Call, "name" | "args"> & { effect?: Effect };

const valuesIn = (args: unknown): string[] =>
  typeof args === "object" && args ? Object.values(args).flatMap(valuesIn) : [String(args ?? "")];

/** A case's rule is read like a deny rule. It also matches any one argument, so that it can be about any tool. */
export function isAbout(rule: string, { name, args, effect }: Attempt): boolean {
  const acts = effect?.acts ?? [];
  const readings = ["", ...acts.flatMap(({ subject, aliases = [] }) => [subject, ...aliases]), ...valuesIn(args)];
  return rulesFor(name, [rule], "restrict", acts).some((each) => catches(each, readings));
}
