import { bareId } from "../../base/place.ts";
import { head, oneLine } from "../../base/text.ts";
import { defuse, entities } from "./text.ts";

const LENGTH = 150;

/** What a line begins with, or a whole line, that only lays text out: fences, rules, headings, quotes and bullets. */
const LAYOUT = /^[ \t]*(?:(?:```|~~~).*|[-*_=|: \t]{3,}$|(?:(?:#{1,6}|[-*+]) +|> *)+)/gm;
/** An escape, code, a link or emphasis. Each alternative captures what a reader sees of it. */
const INLINE =
  /\\(?<escaped>[!-/:-@[-`{-~])|(?<ticks>`+)(?<code>.+?)\k<ticks>|!?\[(?<label>[^\]]*)\]\([^)]*\)|(?<![\w*])(?<mark>\*{1,3}|_{1,3}|~~)(?<inner>\S(?:.*?[^\s\\])??)\k<mark>(?!\w)/g;

const withoutInlineMarks = (markdown: string): string =>
  markdown.replace(INLINE, (...match) => {
    const { escaped, code, label, inner } = match.at(-1) as Record<string, string | undefined>;
    return escaped ?? code ?? withoutInlineMarks(label ?? inner ?? "");
  });

/** The words that a message begins with, for its `text` field. Notifications show that field, and read no markdown. */
export function notificationText(markdown: string, footer = ""): string {
  const words = withoutInlineMarks(head(markdown.trimStart(), LENGTH * 4).replace(LAYOUT, ""));
  return entities(defuse(oneLine(words, LENGTH) || oneLine(footer, LENGTH) || "…"));
}

/** The markup that notifies these people and user groups. No id can make it call on a whole channel. */
export const mentionsOf = (ids: string[]): string =>
  [...new Set(ids.map(bareId))]
    .filter((id) => /^[UWS][A-Z\d]+$/.test(id))
    .map((id) => (id.startsWith("S") ? `<!subteam^${id}>` : `<@${id}>`))
    .join(" ");
