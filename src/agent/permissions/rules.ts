import { foldPath } from "../../base/paths.ts";
import type { Act } from "./effect.ts";
import { couldMatch, type Glob, hasWildcard, matches, parseGlob } from "./glob.ts";

export interface Rule {
  written: string;
  /** Any of them may match. Without them, the rule is about every call of the tool. */
  patterns?: Glob[];
  /** For a deny or ask rule on paths: the patterns in the spelling of `foldPath`. */
  folded?: Glob[];
  /** A URL's origin must match this by itself, or a star in the host would reach into another host's path. */
  origin?: Glob;
}

/** A path that a rule keeps from one of these tools is kept from every tool that edits files. */
const WRITERS = ["write_file", "edit_file"];

/** Splits `tool` or `tool(pattern)`. */
export function splitRule(written: string): { tool: string; pattern?: string } | undefined {
  const [, tool, pattern] = /^([\w.*?-]+)(?:\((.*\S.*)\))?$/s.exec(written.trim()) ?? [];
  return tool ? { tool, pattern: pattern?.trim() } : undefined;
}

/** The rules about `tool`, read narrowly to allow and widely to restrict. `acts` tell whether they are about paths. */
export function rulesFor(
  tool: string,
  rules: string[],
  purpose: "allow" | "restrict",
  acts: Pick<Act, "kind" | "isPath">[] = [],
): Rule[] {
  const edits = acts.some(({ kind }) => kind === "edit");
  const onPaths = edits || acts.some(({ isPath }) => isPath);
  return rules.flatMap((written): Rule | [] => {
    const parts = splitRule(written);
    if (!parts) throw new Error(`"${written}" is not a rule.`);
    const { pattern = "*" } = parts;
    const everything = /^\*+$/.test(pattern);
    const guardsPath = purpose === "restrict" && !everything && onPaths;
    const names = guardsPath && edits ? [tool, ...WRITERS] : [tool];
    if (!names.some((name) => matches(parseGlob(parts.tool), name))) return [];
    if (everything) return { written };
    // `git push *` is also about a bare `git push`, and a folder is also all that is in it.
    const forms = new Set([pattern, guardsPath ? `${pattern.replace(/\/$/, "")}/*` : pattern.replace(/ \*$/, "")]);
    const origin = tool === "web_fetch" ? parseGlob(/^([^/]*:\/\/)?[^/]*/.exec(pattern)?.[0] ?? "") : undefined;
    const folded = guardsPath ? [...forms].map(foldPath).map(parseGlob) : undefined;
    return { written, patterns: [...forms].map(parseGlob), folded, origin };
  });
}

/** Whether an allow rule covers an act. */
export function covers({ patterns, origin }: Rule, { kind, subject, exact }: Act): boolean {
  if (origin && !(URL.canParse(subject) && matches(origin, new URL(subject).origin))) return false;
  return (
    patterns?.some((glob) =>
      kind === "edit"
        ? matches(glob, subject, "/") || matches(glob, `./${subject}`, "/")
        : !(exact && hasWildcard(glob)) && matches(glob, subject),
    ) ?? true
  );
}

const anyMatches = (globs: Glob[], text: string) =>
  globs.some((glob) => matches(glob, text) || matches(glob, `./${text}`));

/** Whether a deny or ask rule matches any reading of an act. */
export const catches = ({ patterns, folded }: Rule, readings: string[]): boolean =>
  readings.some((text) => !patterns || anyMatches(patterns, text) || (folded && anyMatches(folded, foldPath(text))));

/** Whether a rule could match what is not known beforehand: the rest of a command, or all of an MCP call. */
export function mightCatch({ patterns = [] }: Rule, { subject, aliases, unfinished = [] }: Act): boolean {
  const beginnings = subject === "" && !aliases ? [""] : unfinished;
  return beginnings.some((beginning) => patterns.some((glob) => couldMatch(glob, beginning)));
}
