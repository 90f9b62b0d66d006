import type { Deciders } from "../agent/permissions/settings.ts";
import type { Mistake } from "../base/issues.ts";
import { plural } from "../base/text.ts";
import { idProblem, knownApprovers, PlatformId } from "./ids.ts";
import type { Config } from "./schema.ts";

type Path = PropertyKey[];

/** Every tool and gate of the config, each of which may say who decides. */
export function decidersIn({ tools, defaults, channels }: Pick<Config, "tools" | "defaults" | "channels">) {
  const gatesOf = (path: Path, { gates = [] }: Config["defaults"]) =>
    gates.map((deciders, at) => ({ path: [...path, "gates", at], deciders }));
  const all: { path: Path; deciders: Deciders }[] = [
    ...Object.entries(tools).map(([name, deciders]) => ({ path: ["tools", name], deciders })),
    ...gatesOf(["defaults"], defaults),
    ...Object.entries(channels).flatMap(([id, policy]) => gatesOf(["channels", id], policy)),
  ];
  return all;
}

export const headCount = (approvers: string[] | undefined, platform?: string): number =>
  (approvers && knownApprovers(approvers, platform)?.length) ?? Number.POSITIVE_INFINITY;

export const tooFew = (path: Path, needed: number, people: number): Mistake => ({
  path,
  message: `${needed} approvals can never come from ${plural(people, "approver")}. List more approvers, or ask for fewer.`,
});

/** For deciders that are written outside the config, as in a runbook. */
export function* deciderMistakes(path: Path, { approvers, approvals = 1 }: Deciders): Generator<Mistake> {
  for (const [at, written] of approvers?.entries() ?? []) {
    const { data, error } = PlatformId.safeParse(written);
    const message = data === undefined ? error.issues[0]?.message : idProblem(data);
    if (message) yield { path: [...path, "approvers", at], message };
  }
  if (approvals > headCount(approvers)) yield tooFew([...path, "approvals"], approvals, headCount(approvers));
}
