import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Worker } from "node:worker_threads";
import { LruMap } from "./lru-map.ts";

const LONGEST_MATCH_MS = 250;
/** V8's flag for its engine that never backtracks. */
const LINEAR = "l";
const MATCH = "new RegExp(source).test(value)";

type Outcome = boolean | "slow";

/** Recent outcomes. A value is checked several times, and a slow one must be paid for only once. */
const outcomes = new LruMap<Outcome>(200);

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

function matchHere(source: string, value: string): Outcome {
  try {
    return runInNewContext(MATCH, { source, value }, { timeout: LONGEST_MATCH_MS });
  } catch {
    return "slow";
  }
}

/** The worker times the match itself, so the time that it takes to start does not count. */
async function matchInWorker(source: string, value: string): Promise<Outcome> {
  const script = `
    const { parentPort, workerData } = require("node:worker_threads");
    let outcome = "slow";
    try {
      outcome = require("node:vm").runInNewContext("${MATCH}", workerData, { timeout: ${LONGEST_MATCH_MS} });
    } catch {}
    parentPort.postMessage(outcome);`;
  const [outcome] = await once(
    new Worker(script, { eval: true, execArgv: [], workerData: { source, value } }),
    "message",
  );
  return outcome;
}

const anchored = (pattern: string) => `^(?:${pattern})$`;
const keyOf = (source: string, value: string) => `${source.length} ${source}${value}`;

function problemOf(pattern: string, outcome: Outcome): string | undefined {
  if (outcome === true) return undefined;
  return `must match ${pattern}${outcome === "slow" ? ", which took too long to check on this value" : ""}`;
}

/** Why `value` is refused, unless all of it matches the operator's `pattern`. It can block for a quarter of a second. */
export function patternProblem(pattern: string, value: string): string | undefined {
  const source = anchored(pattern);
  const key = keyOf(source, value);
  const outcome = outcomes.get(key) ?? linear(source)?.test(value) ?? matchHere(source, value);
  outcomes.set(key, outcome);
  return problemOf(pattern, outcome);
}

/** The same answer without blocking. Use it for values from a model, which can send many at once. */
export async function patternProblemAsync(pattern: string, value: string): Promise<string | undefined> {
  const source = anchored(pattern);
  const key = keyOf(source, value);
  if (!outcomes.has(key) && !linear(source)) outcomes.set(key, await matchInWorker(source, value));
  return patternProblem(pattern, value);
}
