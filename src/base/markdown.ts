/** Has no width, and keeps its neighbours from being read as markup where a backslash cannot. */
export const SEPARATOR = "\u200b";

/** `text` as code within a line. Discord knows no delimiter longer than two backticks, so runs of them are parted. */
export function inlineCode(text: string): string {
  const line = text.replace(/[\r\n]+/g, " ") || " ";
  if (!line.includes("`")) return `\`${line}\``;
  return `\`\` ${line.replace(/`(?=`)/g, `\`${SEPARATOR}`)} \`\``;
}

/** `text` as a code block. Discord ends one at any three backticks, even in mid-line, so those are parted. */
export function fence(text: string, language = ""): string {
  const code = text.replace(/``(?=`)/g, `\`\`${SEPARATOR}`);
  const label = /^[\w+#.-]{1,32}$/.test(language) ? language : "";
  return `\`\`\`${label}\n${code}${code.endsWith("\n") ? "" : "\n"}\`\`\``;
}

/** `text` as prose that shows as it is written. An underscore inside a word is no markup, and stays bare. */
export const escapeMarkdown = (text: string): string =>
  text
    .replace(/[\\`*~|[\]]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&")
    .replace(/<(?=[@#!:/a-z])|&(?=#?\w+;)/gi, `$&${SEPARATOR}`)
    .replace(/^(?=[ \t]*(?:[#>=+-]|\d{1,9}[.)]\s)| {4}|\t)/gm, SEPARATOR);

/** The reverse of `escapeMarkdown`, for one of the bot's own sentences that is shown as plain text. */
export const unescapeMarkdown = (markdown: string): string =>
  markdown.replace(/\\([\\`*~|[\]_])/g, "$1").replaceAll(SEPARATOR, "");
