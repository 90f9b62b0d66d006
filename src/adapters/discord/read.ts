import type { ChatMessage } from "../../channels/adapter.ts";
import type { CachedChannel, ChannelCache } from "./channel-cache.ts";
import type { Connection } from "./connection.ts";
import { sourceOf } from "./download.ts";
import { filesOf } from "./files.ts";
import { MessageType } from "./sdk.ts";
import { CODE, type Names, textOf } from "./text.ts";
import { Message, nameOf, qualified } from "./wire.ts";

const SPOKEN = [MessageType.Default, MessageType.Reply, MessageType.ChatInputCommand, MessageType.ContextMenuCommand];

/** False for pins, joins, "started a thread" and the like. */
export const isSpoken = (message: Message): boolean => SPOKEN.includes(message.type);

export function toChatMessage(
  message: Message,
  channelInfo: CachedChannel,
  connection: Connection,
  channelCache: ChannelCache,
): ChatMessage {
  const { self } = connection;
  const guild = channelInfo.guild ? connection.guild(channelInfo.guild) : undefined;
  const ownRole = guild?.roles.cache.find(({ tags }) => tags?.botId === self)?.id;
  const names: Names = {
    own: [self, ownRole],
    channel: (id) => guild?.channels.cache.get(id)?.name ?? channelCache.threadName(id, channelInfo.guild),
    role: (id) => guild?.roles.cache.get(id)?.name,
  };
  // Discord also points at another message from a command's answer.
  const target = message.referenced_message ? Message.safeParse(message.referenced_message).data : undefined;
  const said = contentOf(message, self, names);
  if (message.type === MessageType.Reply && !target) {
    const fate = message.referenced_message === null ? "was deleted" : "could not be read";
    said.text = `${said.text}\n[This is a reply to a message that ${fate}.]`.trim();
  }
  const roles = rolesTagged(message);
  const people = [...message.mentions, ...(target ? [target.author] : [])];
  const others =
    message.mention_everyone ||
    roles.some((role) => role !== ownRole) ||
    people.some(({ id }) => id !== self && id !== message.author.id);
  // A reply pings its target's author by default, so the ping alone does not count where others are addressed.
  const typed = new RegExp(`<@!?${self}>`).test(message.content.replace(CODE, ""));
  const pinged = message.mentions.some(({ id }) => id === self);
  return {
    channel: channelInfo.channel,
    thread: channelInfo.thread ?? message.id,
    ...said,
    at: message.timestamp,
    mentioned: (pinged && (typed || !others)) || roles.some((role) => role === ownRole),
    direct: !channelInfo.guild,
    addressesOthers: others || undefined,
    repliesTo: target && contentOf(target, self, names),
    botIds: message.application_id ? [qualified(message.application_id)] : undefined,
    replies: message.thread?.message_count ?? undefined,
    title: channelInfo.title,
    editedAt: message.edited_timestamp ?? undefined,
  };
}

function contentOf(message: Message, self: string, names: Names): NonNullable<ChatMessage["repliesTo"]> {
  const { author } = message;
  const kind = author.id === self ? "self" : author.bot || message.webhook_id ? "bot" : "person";
  return {
    id: message.id,
    author: { id: qualified(author.id), name: nameOf(author, message.member), kind },
    text: textOf(message, kind !== "person", names),
    files: filesOf(message).map((file) => ({
      name: file.filename,
      mediaType: file.content_type?.split(";")[0] ?? "application/octet-stream",
      bytes: file.size,
      source: sourceOf(message, file),
    })),
  };
}

/** A role that is not mentionable, as a bot's is not, has its tag in the text alone. */
const rolesTagged = ({ mention_roles, content }: Message): string[] => [
  ...mention_roles,
  ...(content.replace(CODE, "").match(/(?<=<@&)\d+(?=>)/g) ?? []),
];
