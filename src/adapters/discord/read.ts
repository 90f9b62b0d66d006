import type { Guild } from "discord.js";
import type { ChatMessage } from "../../channels/adapter.ts";
import type { Connection } from "./connection.ts";
import { sourceOf } from "./download.ts";
import type { Room } from "./rooms.ts";
import { MessageType } from "./sdk.ts";
import { type Body, flatten, type Message, nameOf, qualified } from "./wire.ts";

const SPOKEN = [MessageType.Default, MessageType.Reply, MessageType.ChatInputCommand, MessageType.ContextMenuCommand];

/** False for pins, joins, "started a thread" and the like. */
export const isSpoken = (message: Message): boolean => SPOKEN.includes(message.type);

export function toChatMessage(message: Message, room: Room, connection: Connection): ChatMessage {
  const { self } = connection;
  const guild = room.guild ? connection.guild(room.guild) : undefined;
  const role = guild?.roles.cache.find(({ tags }) => tags?.botId === self)?.id;
  const { author } = message;
  const kind = author.id === self ? "self" : author.bot || message.webhook_id ? "bot" : "person";
  const forwarded = message.message_snapshots.map((snapshot) => snapshot.message);
  const say = (body: Body, rich: boolean) => {
    const content = readable(body.content, body, guild, [self, role]);
    // Beside a person's own words, an embed is only a link's preview.
    const extras = rich || !content ? readable(richText(body), body, guild, [self, role]) : "";
    return [content, extras];
  };
  const texts = [...say(message, kind !== "person"), ...forwarded.flatMap((body) => say(body, true))];
  return {
    channel: room.channel,
    thread: room.thread ?? message.id,
    id: message.id,
    at: message.timestamp,
    author: { id: qualified(author.id), name: nameOf(author, message.member), kind },
    text: texts.filter(Boolean).join("\n"),
    files: [message, ...forwarded]
      .flatMap((body) => body.attachments)
      .map((file) => ({
        name: file.filename,
        mediaType: file.content_type?.split(";")[0] ?? "application/octet-stream",
        bytes: file.size,
        source: sourceOf(message, file),
      })),
    mentioned: message.mentions.some(({ id }) => id === self) || (role !== undefined && tagsRole(message, role)),
    direct: !room.guild,
  };
}

/** A bot's role is not mentionable, so its tag may be in the text alone. */
const tagsRole = ({ mention_roles, content }: Message, role: string): boolean =>
  mention_roles.includes(role) || content.replace(/```.*?```|`[^`]+`/gs, "").includes(`<@&${role}>`);

function richText({ embeds, components }: Body): string {
  const embedded = embeds.flatMap(({ author, title, url, description, fields, footer }) => [
    author?.name,
    title,
    url,
    description,
    ...fields.map(({ name, value }) => `${name}: ${value}`),
    footer?.text,
  ]);
  return [...embedded, ...flatten(components).map(({ content }) => content)].filter(Boolean).join("\n");
}

function readable(text: string, { mentions }: Body, guild: Guild | undefined, own: (string | undefined)[]): string {
  const nameFor = (sigil: string, id: string) => {
    if (sigil === "#") return guild?.channels.cache.get(id)?.name;
    if (sigil === "@&") return guild?.roles.cache.get(id)?.name.replace(/^@/, "");
    const user = mentions.find((mentioned) => mentioned.id === id);
    return user && nameOf(user, user.member);
  };
  return text
    .replace(/<(@[!&]?|#)(\d+)>( ?)/g, (tag, sigil: string, id: string, space: string) => {
      if (own.includes(id)) return "";
      const name = nameFor(sigil, id);
      return name ? `${sigil[0]}${name}${space}` : tag;
    })
    .trim();
}
