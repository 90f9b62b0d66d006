import type { Act } from "./effect.ts";
import { couldMatch, type Glob, hasWildcard, matches, parseGlob } from "./glob.ts";

export interface Rule {
  written: string;
  tool: Glob;
  /** Any of them may match. Without them, the rule is about every call of the tool. */
  patterns?: Glob[];
}

/** Splits `tool` or `tool(pattern)`. */
export function splitRule(written: string): { tool: string; pattern?: string } | undefined {
  const [, tool, pattern] = /^([\w.*?-]+)(?:\((.*\S.*)\))?$/s.exec(written.trim()) ?? [];
  return tool ? { tool, pattern: pattern?.trim() } : undefined;
}

function parseRule(written: string): Rule {
  const parts = splitRule(written);
  if (!parts) throw new Error(`"${written}" is not a rule.`);
  const { tool, pattern = "*" } = parts;
  // `git push *` is also about a bare `git push`.
  const forms = new Set([pattern, pattern.replace(/ \*$/, "")]);
  return { written, tool: parseGlob(tool), patterns: /^\*+$/.test(pattern) ? undefined : [...forms].map(parseGlob) };
}

export const rulesFor = (tool: string, written: string[]): Rule[] =>
  written.map(parseRule).filter((rule) => matches(rule.tool, tool));

/** For allow rules, which are read narrowly. */
export const covers = ({ patterns }: Rule, { kind, subject, exact }: Act): boolean =>
  patterns?.some((glob) =>
    kind === "edit"
      ? matches(glob, subject, "/") || matches(glob, `./${subject}`, "/")
      : !(exact && hasWildcard(glob)) && matches(glob, subject),
  ) ?? true;

/** For deny and ask rules, which are read widely. */
export const catches = ({ patterns }: Rule, readings: string[]): boolean =>
  readings.some((text) => patterns?.some((glob) => matches(glob, text) || matches(glob, `./${text}`)) ?? true);

/** A tool that names no subject, as an MCP tool does not, might be doing what any pattern describes. */
export function mightCatch({ patterns = [] }: Rule, { subject, aliases, unfinished = [] }: Act): boolean {
  const beginnings = subject === "" && !aliases ? [""] : unfinished;
  return beginnings.some((beginning) => patterns.some((glob) => couldMatch(glob, beginning)));
}
