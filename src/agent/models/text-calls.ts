import { isObject, parseJson } from "./json.ts";
import type { ToolSpec } from "./model.ts";
import { CALL_MARKERS } from "./quirks.ts";

/** Whether an answer is a call to one of these tools that the server failed to parse. A call quoted as code is not. */
export function isCallAsText(text: string, tools: readonly ToolSpec[]): boolean {
  const prose = text.replace(/```[\s\S]*?```|`[^`\n]*`/g, "");
  const marked = prose.search(CALL_MARKERS);
  if (marked >= 0) {
    const words = new Set(prose.slice(marked, marked + 300).match(/[\w-]+/g));
    return tools.some(({ name }) => words.has(name));
  }
  const [whole] = [parseJson(text.trim().replace(/^```\w*|```$/g, ""))].flat();
  const call = isObject(whole) && isObject(whole.function) ? whole.function : whole;
  return (
    isObject(call) && ("arguments" in call || "parameters" in call) && tools.some(({ name }) => name === call.name)
  );
}
