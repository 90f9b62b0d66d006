import { readFileSync } from "node:fs";
import { packagePath } from "../../src/base/paths.ts";

/** The first code block of this language under a heading of a page in docs/. */
export function exampleIn(page: string, heading: string, language = "yaml"): string {
  const [, section = ""] = readFileSync(packagePath(`docs/${page}`), "utf8").split(`# ${heading}\n`);
  const [, code] = new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(section) ?? [];
  if (!code) throw new Error(`docs/${page} has no ${language} block under "${heading}".`);
  return code;
}
