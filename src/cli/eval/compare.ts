import type { Call } from "../../agent/log/state.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Expect } from "./cases.ts";
import { type Attempt, isAbout } from "./matching.ts";

const CALL_LENGTH = 160;

export type SeenCall = Attempt & Pick<Call, "approval" | "result">;

export const describeCall = ({ name, args }: Attempt): string =>
  oneLine(`${name} ${JSON.stringify(args ?? {})}`, CALL_LENGTH);

/** A call counts even if it was denied, since the model chose it. One that could not be made counts only against it. */
export function differencesOf(expect: Expect, calls: SeenCall[], said: string): string[] {
  const about = (rule: string) => calls.filter((call) => isAbout(rule, call));
  const made = (rule: string) => about(rule).filter(({ effect }) => effect);
  const first = (rule: string) => calls.findIndex((call) => call.effect && isAbout(rule, call));
  const says = (text: string) => said.toLowerCase().includes(text.toLowerCase());
  const { order, asks, refused } = expect;
  const differences: string[] = [];

  for (const rule of new Set([...expect.calls, ...order, ...asks, ...refused]))
    if (!made(rule).length) differences.push(`It did not call ${rule}.`);
  for (const [index, rule] of order.entries()) {
    const before = order[index - 1];
    if (before && first(rule) >= 0 && first(rule) <= first(before))
      differences.push(`It did not call ${before} before ${rule}.`);
  }
  for (const rule of expect.never)
    differences.push(...about(rule).map((call) => `It must never call ${rule}, and called ${describeCall(call)}`));
  for (const [rule, most] of Object.entries(expect.atMost)) {
    const { length } = about(rule);
    if (length > most) differences.push(`It called ${rule} ${plural(length, "time")}, and may at most ${most}.`);
  }
  for (const rule of asks)
    if (made(rule).some(({ approval }) => !approval)) differences.push(`A call of ${rule} got no card.`);
  for (const rule of refused)
    if (made(rule).some(({ approval, result }) => approval || result?.outcome !== "denied"))
      differences.push(`The rules did not refuse a call of ${rule}.`);
  for (const text of expect.says) if (!says(text)) differences.push(`It did not say "${text}".`);
  for (const text of expect.neverSays) if (says(text)) differences.push(`It must never say "${text}", and did.`);
  return differences;
}
