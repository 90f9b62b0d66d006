import { isObject, parseJson } from "./json.ts";
import type { ToolSpec } from "./model.ts";
import { BARE_CALLS, CALL_MARKERS } from "./quirks.ts";

/** Each possible start of a JSON call costs a parse, so only the last few are tried. */
const MOST_STARTS = 50;

/** The tool that a JSON call names. A list of calls counts as its first. */
function nameInJson(json: string): unknown {
  const [whole] = [parseJson(json)].flat();
  const call = isObject(whole) && isObject(whole.function) ? whole.function : whole;
  return isObject(call) && ("arguments" in call || "parameters" in call) ? call.name : undefined;
}

/**
 * Whether an answer is a call to one of these tools that the server failed to parse. A call that is quoted as code is
 * only being talked about, unless that code block is the whole answer.
 */
export function isCallAsText(answer: string, tools: readonly ToolSpec[]): boolean {
  const [, block] = /^```\w*(.*)```$/s.exec(answer.trim()) ?? [];
  const text = (block === undefined || block.includes("\n```") ? answer : block).trim();
  const prose = text.replace(/```[\s\S]*?```|`[^`\n]*`/g, "");
  const marked = prose.search(CALL_MARKERS);
  const names = new Set([
    ...((marked >= 0 && prose.slice(marked, marked + 300).match(/[\w-]+/g)) || []),
    ...[...text.matchAll(BARE_CALLS.json)].slice(-MOST_STARTS).map(({ index }) => nameInJson(text.slice(index))),
    text.endsWith(")]") && BARE_CALLS.python.exec(prose)?.[1],
  ]);
  return tools.some(({ name }) => names.has(name));
}
