import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const LONGEST_MATCH_MS = 250;
/** V8's flag for its engine that never backtracks. */
const LINEAR = "l";

/** Undefined for what only backtracking can match: look-around, a back reference or a long counted repeat. */
function linear(source: string): RegExp | undefined {
  // This only makes V8 accept the flag. Other expressions run as before.
  setFlagsFromString("--enable-experimental-regexp-engine");
  try {
    return new RegExp(source, LINEAR);
  } catch {
    return undefined;
  }
}

/** Why `value` is refused, unless all of it matches the operator's `pattern`. No value can hold up the process. */
export function patternProblem(pattern: string, value: string): string | undefined {
  const source = `^(?:${pattern})$`;
  try {
    const matches =
      linear(source)?.test(value) ??
      runInNewContext("new RegExp(source).test(value)", { source, value }, { timeout: LONGEST_MATCH_MS });
    return matches ? undefined : `must match ${pattern}`;
  } catch {
    return `must match ${pattern}, which took too long to check on this value`;
  }
}
