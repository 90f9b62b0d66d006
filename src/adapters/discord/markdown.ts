import { clip } from "../../base/text.ts";

/** Discord ends a code block at any three backticks, even inside a line or a longer fence. */
const FENCE_INSIDE = /``(?=`)/g;
const defuse = (code: string): string => code.replace(FENCE_INSIDE, "``\u200b");

/** Never less than the length of `toDiscord(markdown)`, nor of that of any piece of it, whatever surrounds it. */
export const measure = (markdown: string): number => markdown.length + (markdown.match(FENCE_INSIDE)?.length ?? 0);

const languageOf = (info: string): string => /^[\w+#.-]{1,20}(?!\S)/.exec(info.trim())?.[0] ?? "";

export const codeBlock = (code: string, language: string): string =>
  `\`\`\`${languageOf(language)}\n${defuse(code)}\n\`\`\``;

/** At most 3 + 2 × 300 characters. */
export const footnote = (text: string): string =>
  `-# ${clip(text.replace(/\s+/g, " ").trim(), 300).replace(/[\\*_~|`[<]|^[#>]/g, "\\$&")}`;

/** An escape, a code span, bold text, or an underscore inside a word: markup that is complete in itself. */
const COMPLETE = /\\[^a-z\d\s]|`[^`\n]+`(?!`)|\*\*(?![\s*])(?:\\.|[^\\`*~|[<\n])+\*\*(?!\*)|(?<=[a-z\d])_(?=[a-z\d])/gi;

/** Whether some markup may be left open, to be closed by what follows and so hide or restyle a card's code. */
export const maySpill = (markdown: string): boolean =>
  markdown.includes("://") || /[\\`*_~|[<]|>>>/.test(markdown.replace(COMPLETE, ""));

/** Rewrites what Discord's subset of Markdown would show as raw punctuation. */
export function toDiscord(markdown: string): string {
  let open: string | undefined;
  const convert = (line: string): string => {
    const [, indent = "", fence, info = ""] =
      /^([ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}|~{3,})([^`]*)$/.exec(line) ?? [];
    if (open) {
      if (!fence?.startsWith(open) || info.trim() || /[^\s>]/.test(indent)) return defuse(line);
      open = undefined;
      return `${indent}\`\`\``;
    }
    open = fence;
    if (fence) return `${indent}\`\`\`${languageOf(info)}`;
    return line
      .replace(/^#{4,6} /, "### ")
      .replace(/^ {0,3}([-*_])\1{2,}\s*$/, "───")
      .replace(/^(\s*[-*+] )\[([ xX])\] /, (_, bullet, mark) => `${bullet}${mark === " " ? "☐" : "☑"} `);
  };
  return markdown.split("\n").map(convert).join("\n");
}
