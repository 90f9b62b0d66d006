const TOKEN = /(?<=^|\/)\*\*(?:\/|$)|\*+|\\.|\[[!^]?\]?[^\]]*\]|./gsu;

const literal = (character: string) => character.replace(/[^\w\x80-\u{10ffff}]/u, "\\$&");

function bodyOf(glob: string): string {
  let depth = 0;
  return glob.replace(TOKEN, (token, at: number) => {
    const isWholeSegment = at === 0 || glob[at - 1] === "/";
    if (token === "**/") return "(?:.*/)?";
    if (token === "**" && isWholeSegment && at + 2 === glob.length) return ".*";
    if (token.startsWith("*")) return "[^/]*";
    if (token === "?") return "[^/]";
    if (token.startsWith("[") && token.length > 2) return `(?!/)${token.replace(/^\[!/, "[^")}`;
    if (token === "{" && ++depth) return "(?:";
    if (token === "," && depth > 0) return "|";
    if (token === "}" && depth > 0 && depth--) return ")";
    return literal(token.replace(/^\\(?=.)/s, ""));
  });
}

/** A PCRE that matches the paths which ripgrep's `--glob` would, for a machine that has only grep. */
export function globToPattern(glob: string | undefined): string {
  if (!glob) return "";
  const positive = glob.replace(/^!/, "");
  const path = `${positive.includes("/") ? "" : "(?:.*/)?"}${bodyOf(positive.replace(/^\//, ""))}`;
  return positive === glob ? `(?s)\\A${path}\\z` : `(?s)\\A(?!${path}(?:/|\\z))`;
}
