import { mistakesError } from "../base/issues.ts";

const NAME = /^\s*(?:export\s+|set\s+|\$env:)?([A-Za-z_][\w.-]*)\s*(?:=|:\s)\s*/i;
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", "`": "`", "“": "”", "‘": "’" };
const ESCAPES: Record<string, string> = { n: "\n", '"': '"', "\\": "\\" };

/** Reads a `.env` file. Values are literal: `$` means nothing here. An error never quotes a line. */
export function parseDotenv(file: string, text: string): Record<string, string> {
  const values: Record<string, string> = {};
  const lines = text.split("\n");
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (/^\s*(#|$)/.test(line)) continue;
    const refuse = (message: string) => mistakesError(file, [{ line: at + 1, path: [], message }]);
    const [start, name] = NAME.exec(line) ?? [];
    if (!start || !name) throw refuse("Expected NAME=value. Start a comment with #.");
    const rest = line.slice(start.length);
    const closer = CLOSERS[rest.charAt(0)];
    if (!closer) {
      values[name] = line
        .replace(/\s+#.*/, "")
        .slice(start.length)
        .trim();
      continue;
    }
    const inside = closer === '"' ? String.raw`(?:\\[^]|[^"\\])*` : `[^${closer}]*`;
    const quoted = new RegExp(`^.(${inside})${closer}[^\\S\\n]*(?:#.*)?(?:\\n|$)`);
    const value = quoted.exec([rest, ...lines.slice(at + 1)].join("\n"))?.[1];
    if (value === undefined) throw refuse(`The quotes around ${name}'s value do not match. End it with ${closer}.`);
    values[name] = closer === '"' ? value.replace(/\\(.)/g, (whole, letter) => ESCAPES[letter] ?? whole) : value;
    at += value.split("\n").length - 1;
  }
  return values;
}
