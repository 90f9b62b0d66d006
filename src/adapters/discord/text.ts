import { plural } from "../../base/text.ts";
import { fileOf, mediaOf } from "./files.ts";
import { withoutMark } from "./notification.ts";
import { type Body, flatten, type Message, nameOf } from "./wire.ts";

export interface Names {
  /** The ids of the bot and its role, whose mentions are left out. */
  own: (string | undefined)[];
  channel(id: string): string | undefined;
  role(id: string): string | undefined;
}

export const CODE = /```.*?```|`[^`]+`/gs;
const TAG = new RegExp(`${CODE.source}|<(@[!&]?|#|t:|a?:\\w+:|/[^<>:\\n]+:)(-?\\d{1,20})(?::[a-zA-Z])?>( ?)`, "gs");

/** All that a reader sees in a message, as plain text. `rich` includes its embeds even where it has words of its own. */
export function textOf(message: Message, rich: boolean, names: Names): string {
  const forwards = message.message_snapshots.flatMap((each) => [
    "[Forwarded message]",
    ...linesOf(each.message, true, names),
  ]);
  return [...linesOf(message, rich, names), ...forwards].filter(Boolean).join("\n");
}

function linesOf(body: Body, rich: boolean, names: Names): string[] {
  const content = readable(withoutMark(body.content), body, names);
  const unread = mediaOf(body).filter((media) => !fileOf(media));
  return [
    content,
    // Beside a person's own words, an embed is only a link's preview.
    rich || !content ? readable(richText(body), body, names) : "",
    ...unread.map(({ url }) => `[A picture that cannot be read: ${url}]`),
    ...body.sticker_items.map(({ name }) => `[Sticker: ${name}]`),
    ...pollLines(body),
  ];
}

function richText({ embeds, components }: Body): string {
  const embedded = embeds.flatMap(({ author, title, url, description, fields, footer }) => [
    author?.name,
    title,
    url,
    description,
    ...fields.map(({ name, value }) => `${name}: ${value}`),
    footer?.text,
  ]);
  const shown = flatten(components).map(({ content, label, url }) => (url ? `${label ?? "Link"}: ${url}` : content));
  return [...embedded, ...shown].filter(Boolean).join("\n");
}

function pollLines({ poll }: Body): string[] {
  if (!poll) return [];
  const answers = poll.answers.map(({ answer_id, poll_media: { text, emoji } }) => {
    const votes = poll.results?.answer_counts.find(({ id }) => id === answer_id)?.count;
    return `- ${text ?? emoji?.name ?? ""}${votes ? ` (${plural(votes, "vote")})` : ""}`;
  });
  return [`[Poll: ${poll.question.text ?? ""}]`, ...answers];
}

/** Spells out tags as Discord shows them. In code they show as typed, and one that names nothing known stays too. */
function readable(text: string, body: Body, names: Names): string {
  const shownAs = (kind: string, id: string): string | undefined => {
    if (kind === "t:") return new Date(Number(id) * 1000).toJSON()?.replace(".000", "");
    if (kind.endsWith(":")) return kind.startsWith("/") ? kind.slice(0, -1) : kind.replace(/^a/, "");
    const name = nameFor(kind, id, body, names);
    return name && `${kind[0]}${name}`;
  };
  return text
    .replace(TAG, (tag, kind: string | undefined, id: string, space: string) => {
      if (!kind) return tag;
      if (kind.startsWith("@") && names.own.includes(id)) return "";
      const shown = shownAs(kind, id);
      return shown ? shown + space : tag;
    })
    .trim();
}

function nameFor(kind: string, id: string, { mentions, mention_channels }: Body, names: Names): string | undefined {
  if (kind === "#") return names.channel(id) ?? mention_channels.find((channel) => channel.id === id)?.name;
  if (kind === "@&") return names.role(id)?.replace(/^@/, "");
  const user = mentions.find((mentioned) => mentioned.id === id);
  return user && nameOf(user, user.member);
}
