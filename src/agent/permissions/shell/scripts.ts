/** Allow-lists for the small languages of sed, awk and jq. */

const LONGEST = 2000;

// Versions of sed disagree on a delimiter inside brackets, so none may be there; nor may a bracket stay open.
const regex = (end: string) =>
  String.raw`(?:\\[^\nc]|\[(?:\^|(?!\^))(?:\]|(?!\]))(?:\[:[a-z]+:\]|[^\]\[\n${end}])*\]|[^\\\[\n${end}])*`;
const ADDRESS = String.raw`(?:\d+(?:~\d+)?|\$|/${regex("/")}/I?)`;
const SUBSTITUTIONS = [..."/|#,@!"].map(
  (mark) => String.raw`s[${mark}]${regex(mark)}[${mark}](?:\\[^\n]|[^\\\n${mark}])*[${mark}][gpiI\d]*`,
);
const SED_COMMAND = new RegExp(
  String.raw`[\s;]*(?:${ADDRESS}(?: *, *(?:${ADDRESS}|[+~]\d+))? *)?(?:! *)?` +
    String.raw`(?:\{|(?:[pPdDnNgGhHxl=}]|[qQ]\d*|y/[^/\\\n[]*/[^/\\\n[]*/|${SUBSTITUTIONS.join("|")}) *(?=[;\n}]|$))`,
  "y",
);

export function sedOnlyPrints(script: string): boolean {
  if (script.length > LONGEST) return false;
  let at = 0;
  for (SED_COMMAND.lastIndex = 0; SED_COMMAND.test(script); ) at = SED_COMMAND.lastIndex;
  return /^[\s;]*$/.test(script.slice(at));
}

const AWK_STRING = /"(?:\\.|[^"\\\n])*"/y;
const AWK_REGEX = /\/(?:\\.|\[(?!\^\])[^\][/\\\n]+\]|\[\^?\[:[a-z]+:\]\]|[^/\\[\n])+\//y;

/** The program with its strings and expressions emptied. Undefined where awks may differ on what is one. */
function awkCode(program: string): string | undefined {
  let code = "";
  for (let at = 0; at < program.length; ) {
    const character = program.charAt(at);
    const before = character === "/" ? code.trimEnd().slice(-20) : "";
    const opensRegex = character === "/" && (/^$|[~(,{};!&|=]$/.test(before) || code.endsWith("\n"));
    const literal = character === '"' ? AWK_STRING : opensRegex ? AWK_REGEX : undefined;
    if (character === "#" || character === "\\") return undefined;
    if (!literal) {
      // This slash may divide or may open an expression. That matters only if a later one could close it around something.
      const encloses = character === "/" && /^(?![\w .*+-]+\/).*\//s.test(program.slice(at + 1));
      if (encloses && !/(\b\d+|\$NF|\])$/.test(before)) return undefined;
      code += character;
      at++;
      continue;
    }
    literal.lastIndex = at;
    if (!literal.test(program)) return undefined;
    code += '""';
    at = literal.lastIndex;
  }
  return code;
}

export function awkOnlyPrints(program: string): boolean {
  const code = program.length <= LONGEST ? awkCode(program) : undefined;
  if (code === undefined || /system|getline|ARG[VC]|ENVIRON|SYMTAB|extension|[@|]/.test(code.replaceAll("||", ""))) {
    return false;
  }
  // After print, a > outside parentheses redirects. A newline may continue the statement, so it does not end the search.
  return [...code.matchAll(/print[^;}]*/g)].every(([statement]) => {
    let depth = 0;
    for (const character of statement) {
      if (character === ">" && depth <= 0) return false;
      depth += character === "(" ? 1 : character === ")" ? -1 : 0;
    }
    return true;
  });
}

/** Refuses jq's modules and environment, since both read outside the workspace. */
export const jqOnlyPrints = (filter: string): boolean =>
  !/(?<![\w.])(import|include|modulemeta|env|ENV|get_search_list)\b|\.\.(import|include|env)/.test(filter);
