import { expect, test } from "vitest";
import { patternProblem, patternProblemAsync } from "../../src/base/pattern.ts";

const BACKTRACKS = "(?!-)([a-z0-9]+-?)+";

test("other work goes on while a slow value is checked", async () => {
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  const problem = await patternProblemAsync(BACKTRACKS, `${"a".repeat(50)}.`).finally(() => clearInterval(timer));
  expect(problem).toContain("took too long");
  expect(turns).toBeGreaterThan(10);
});

test.each([patternProblem, patternProblemAsync])("%o matches all of a value", async (check) => {
  for (const pattern of [BACKTRACKS, "[a-z-]+"]) {
    expect(await check(pattern, `a-${check.name.toLowerCase()}`)).toBeUndefined();
    expect(await check(pattern, `a ${check.name}`)).toBe(`must match ${pattern}`);
  }
});
