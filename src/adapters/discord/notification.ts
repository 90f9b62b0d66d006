import { clip } from "../../base/text.ts";
import { toDiscord } from "./markdown.ts";
import { MessageFlags } from "./sdk.ts";

const LONGEST_CONTENT = 2000;
const DIGITS = ["\u200b", "\u200c", "\u200d", "\u2060"];

/** Plain content has no component to carry a post's mark, so there it is written in characters that take no room. */
export const invisibleMark = (mark: number): string =>
  Array.from(mark.toString(DIGITS.length), (digit) => DIGITS[Number(digit)]).join("");

export const withoutMark = (content: string): string => content.replace(/(?:\u200b|\u200c|\u200d|\u2060){16}/, "");

/** Bare ids. */
export interface Mentioned {
  users: string[];
  roles: string[];
}

/** A push notification shows only plain content. Only the ids that are given can ping, whatever the text holds. */
export function renderNotification(text: string, { users, roles }: Mentioned, mark: number) {
  const mentions = [...users.map((id) => `<@${id}> `), ...roles.map((id) => `<@&${id}> `)].join("");
  return {
    flags: MessageFlags.SuppressEmbeds,
    allowed_mentions: { parse: [], users, roles },
    content: clip(`${mentions}${invisibleMark(mark)}${toDiscord(text)}`, LONGEST_CONTENT).toWellFormed(),
  };
}
