import type { Assignment, Word as SyntaxWord, WordPart } from "unbash";

export interface Word {
  /** As written. */
  text: string;
  /** Without its quoting. */
  value: string;
  /** "variable" is decided by the shell ($NAME, ~, braces); "computed" may also run something. */
  kind: "fixed" | "glob" | "variable" | "computed";
}

const PLAIN_VARIABLE = /^\$(\w+|\{\w+\}|[?$#@*!-])$/;
/** Stands for a quoted character. */
const QUOTED = "_";

/** What the shell still interprets, with all that is quoted blanked out. Undefined if it may run something. */
function activeText(part: WordPart): string | undefined {
  switch (part.type) {
    case "Literal":
    case "Glob":
    case "BraceExpansion":
      return part.text.replace(/\\./gs, QUOTED);
    case "SingleQuoted":
      return QUOTED;
    case "AnsiCQuoted":
      // Other escapes depend on the locale or can cut the word short.
      return /\\[^tnr\\']/.test(part.text) ? "$_" : QUOTED;
    case "DoubleQuoted": {
      const inner = part.parts.map(activeText);
      if (inner.some((text) => text === undefined || /`|\$[([{]/.test(text))) return undefined;
      return part.parts.some(({ type }) => type !== "Literal") ? "$_" : QUOTED;
    }
    default:
      return PLAIN_VARIABLE.test(part.text) ? "$_" : undefined;
  }
}

function kindOf({ text, parts }: SyntaxWord): Word["kind"] {
  const pieces = parts?.map(activeText) ?? [text.replace(/\\./gs, QUOTED)];
  const active = pieces.join("");
  if (pieces.includes(undefined) || /[`(]|\$[[{]/.test(active) || /\$\\\n/.test(text)) return "computed";
  const braced = active.slice(active.indexOf("{") + 1, active.includes("{") ? Math.max(0, active.lastIndexOf("}")) : 0);
  if (/\$.|(^|[=:])~/s.test(active) || /,|\.\./.test(braced)) return "variable";
  return /[*?]/.test(active) || (active.includes("[") && active.includes("]")) ? "glob" : "fixed";
}

export const wordOf = (node: SyntaxWord | Assignment): Word =>
  node.type === "Word"
    ? { text: node.text, value: node.value, kind: kindOf(node) }
    : { text: node.text, value: node.text, kind: "computed" };
