import { harmless, withStyle } from "../../adapters/terminal/text.ts";
import { matches, parseGlob } from "../../agent/permissions/glob.ts";
import { splitRule } from "../../agent/permissions/rules.ts";
import { BUILT_IN_TOOLS } from "../../agent/tools/builtin.ts";
import { formatDollars, toDollars, toNano } from "../../base/money.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Case } from "./cases.ts";
import { describeCall } from "./compare.ts";
import type { Trial } from "./trial.ts";

const ANSWER_LENGTH = 300;
const MOST_CALLS_SHOWN = 10;

export function spendOf(trials: Trial[]) {
  const spends = trials.flatMap(({ runs }) => runs.map(({ spend }) => spend));
  const sum = (key: "cost" | "calls" | "unpriced") => spends.reduce((total, spend) => total + spend[key], 0);
  const simulated = spends.some((spend) => spend.simulated);
  return { usd: toDollars(sum("cost")), modelCalls: sum("calls"), unpriced: sum("unpriced"), simulated };
}

export function describeSpend({ usd, modelCalls, unpriced, simulated }: ReturnType<typeof spendOf>): string {
  const calls = `${plural(modelCalls, "model call")}${unpriced ? `, ${unpriced} of them unpriced` : ""}`;
  return `${formatDollars(toNano(usd))}${simulated ? " (simulated)" : ""} in ${calls}`;
}

/** A mistyped name under `never` would pass for ever. It is no mistake, since a file may serve several configs. */
function unknownTools({ results, deny, expect }: Case, toolNames: Set<string>): string[] {
  const { calls, order, never, atMost, asks, refused } = expect;
  const rules = [Object.keys(results), deny, calls, order, never, Object.keys(atMost), asks, refused].flat();
  const known = [...toolNames, ...BUILT_IN_TOOLS];
  const named = new Set(rules.flatMap((rule) => splitRule(rule)?.tool ?? []));
  return [...named].filter((tool) => !known.some((name) => matches(parseGlob(tool), name)));
}

/** A case passes only if it was run `wanted` times, and passed each. This is also its JSON. */
export function resultOf(testCase: Case, trials: Trial[], wanted: number, toolNames: Set<string>) {
  const passed = trials.filter(({ differences }) => !differences.length).length;
  const missing =
    trials.length < wanted ? [trials.length ? `It ran only ${plural(trials.length, "time")}.` : "It did not run."] : [];
  return {
    name: testCase.name,
    ok: passed === wanted,
    passed,
    total: wanted,
    ...spendOf(trials),
    differences: [...new Set(trials.flatMap(({ differences }) => differences)), ...missing],
    notes: [
      ...(trials.length ? unknownTools(testCase, toolNames) : []).map((tool) => `This channel has no tool ${tool}.`),
      ...new Set(trials.flatMap(({ unanswered }) => unanswered).map((call) => `The case has no result for ${call}`)),
    ],
    trials: trials.map(({ differences, answer, calls }) => ({
      ok: !differences.length,
      differences,
      answer,
      calls: calls.map(({ name, args, approval, result }) => ({
        tool: name,
        args,
        card: approval?.settlement?.result,
        outcome: result?.outcome,
      })),
    })),
  };
}
export type CaseResult = ReturnType<typeof resultOf>;

/** Of a case that failed, it also shows what the model did in the first trial that failed. */
export function printResult(result: CaseResult): void {
  const { name, ok, passed, total, differences, notes, trials } = result;
  const mark = ok ? withStyle("✓", "green") : withStyle("✗", "red");
  const figures = [total > 1 && `${passed} of ${total}`, trials.length > 0 && describeSpend(result)].filter(Boolean);
  console.log(`${mark} ${harmless(oneLine(name, 200))}  ${withStyle(figures.join(" · "), "dim")}`.trimEnd());
  const { calls = [], answer } = trials.find((trial) => !trial.ok) ?? {};
  const seen = [
    ...calls
      .slice(0, MOST_CALLS_SHOWN)
      .map(({ tool, args, outcome = "not run" }) => `Called ${describeCall({ name: tool, args })}: ${outcome}`),
    ...(calls.length > MOST_CALLS_SHOWN ? [`And ${plural(calls.length - MOST_CALLS_SHOWN, "more call")}.`] : []),
    ...(answer ? [`Answered: ${oneLine(answer, ANSWER_LENGTH)}`] : []),
  ];
  const indented = (line: string) => `  ${harmless(line).replaceAll("\n", "\n    ")}`;
  for (const line of differences) console.log(withStyle(indented(line), "red"));
  for (const line of [...seen, ...notes]) console.log(withStyle(indented(line), "dim"));
}
