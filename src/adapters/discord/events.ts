import type { Logger } from "pino";
import { z } from "zod";
import { KeyedMutex } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { LruMap } from "../../base/lru-map.ts";
import type { Inbound, Listener, Receive } from "../../channels/adapter.ts";
import { retryPlatformCall } from "../../channels/retry.ts";
import type { Api } from "./api.ts";
import type { CachedChannel, ChannelCache } from "./channel-cache.ts";
import type { Connection } from "./connection.ts";
import { Interactions } from "./interactions.ts";
import type { People } from "./people.ts";
import type { Posts } from "./posts.ts";
import { isSpoken, toChatMessage } from "./read.ts";
import { ChannelType, MessageType, Routes } from "./sdk.ts";
import type { Servers } from "./servers.ts";
import type { DiscordAudio } from "./voice/audio.ts";
import { Channel, Deletion, Identified, Interaction, Message, qualified, Reaction } from "./wire.ts";

const Threads = z.object({ id: z.string().optional(), threads: z.array(Channel).default([]) });
const Origin = z.object({ guild_id: z.string().nullish() }).catch({});
const Edited = z.object({ edited_timestamp: z.string(), author: z.object({ id: z.string() }) });

interface EventReaderDeps {
  api: Api;
  audio: DiscordAudio;
  connection: Connection;
  channelCache: ChannelCache;
  people: People;
  posts: Posts;
  servers: Servers;
  log: Logger;
}

/** Turns the gateway's events into the port's. */
export function eventReader(
  { api, audio, connection, channelCache, people, posts, servers, log }: EventReaderDeps,
  listener: Listener,
) {
  const receive: Receive = (event) => listener.receive(event);
  const interactions = new Interactions(api, listener, (message, where) =>
    toChatMessage(message, where, connection, channelCache),
  );
  const order = new KeyedMutex();
  const lastEdits = new LruMap<string>(2000);

  /** Keeps a channel's events in order while the first of them waits for a look-up. */
  function deliver(
    id: string,
    guild: string | null | undefined,
    event: (channelInfo: CachedChannel) => Inbound | Promise<Inbound>,
  ): Promise<void> {
    if (!guild) channelCache.learn({ id, type: ChannelType.DM });
    const task = async () =>
      void receive(await event(await retryPlatformCall(() => channelCache.get(id), { signal: connection.stopping })));
    return order.run(task, id);
  }

  /** Discord does not always send the message that is replied to. If the look-up fails too, the text says so. */
  async function withRepliedTo(message: Message): Promise<Message> {
    const id = message.message_reference?.message_id;
    if (message.type !== MessageType.Reply || message.referenced_message !== undefined || !id) return message;
    const target = await api.send("GET", Routes.channelMessage(message.channel_id, id)).catch(() => undefined);
    return { ...message, referenced_message: target };
  }

  async function onMessage(message: Message): Promise<void> {
    if (message.author.id === connection.self) {
      if (message.nonce) posts.echo(message.channel_id, String(message.nonce), message.id);
    } else if (isSpoken(message)) {
      people.learn(message.guild_id, message.author, message.member);
      await deliver(message.channel_id, message.guild_id, async (channelInfo) => ({
        type: "message",
        ...toChatMessage(await withRepliedTo(message), channelInfo, connection, channelCache),
      }));
    }
  }

  /** A link's preview, a pin and a new thread update a message too, but leave the time of its last edit alone. */
  async function onUpdate(data: unknown): Promise<void> {
    const edit = Edited.safeParse(data).data;
    if (!edit || edit.author.id === connection.self) return;
    const message = Message.parse(data);
    if (lastEdits.get(message.id) === edit.edited_timestamp) return;
    lastEdits.set(message.id, edit.edited_timestamp);
    await onMessage(message);
  }

  function onDeletion(data: unknown): Promise<unknown> {
    const { id, ids, channel_id, guild_id } = Deletion.parse(data);
    const report = (message: string) =>
      deliver(channel_id, guild_id, ({ channel, thread }) => ({ type: "deleted", channel, message, thread }));
    return Promise.all((id ? [id] : ids).map(report));
  }

  /** A forum post's first message goes with its thread, and gets no event of its own. */
  function onThreadDeletion({ id, parent_id }: Channel): Promise<void> {
    return order.run(async () => {
      channelCache.forget(id);
      if (parent_id && connection.channel(parent_id)?.isThreadOnly())
        void receive({ type: "deleted", channel: qualified(parent_id), message: id });
    }, id);
  }

  async function onReaction(data: unknown, added: boolean): Promise<void> {
    const { emoji, user_id, channel_id, message_id: message, guild_id, member, ...reaction } = Reaction.parse(data);
    if (user_id === connection.self || member?.user?.bot) return;
    const name = emoji && (emoji.name ?? "");
    const user = user_id && qualified(user_id);
    const report = (event: (channel: string) => Inbound) => {
      if (member?.user) people.learn(guild_id, member.user, member);
      return deliver(channel_id, guild_id, ({ channel }) => event(channel));
    };
    if (added && user && name?.startsWith("🛑")) return report((channel) => ({ type: "stop", user, channel, message }));
    // A skin tone follows the thumb.
    const rating = name?.startsWith("👍") ? "up" : name?.startsWith("👎") ? "down" : undefined;
    if ((emoji && !rating) || (reaction.message_author_id ?? connection.self) !== connection.self) return;
    return report((channel) => ({
      type: "feedback",
      user,
      channel,
      message,
      emoji: name,
      rating: added ? rating : undefined,
    }));
  }

  async function onInteraction(interaction: Interaction): Promise<void> {
    const { guild_id, member, channel } = interaction;
    const user = member?.user ?? interaction.user;
    if (!user) return;
    people.learn(guild_id, user, member);
    await interactions.handle(interaction, qualified(user.id), channelCache.learn({ ...channel, guild_id }));
  }

  async function read(type: string, data: unknown): Promise<unknown> {
    servers.onEvent(type, data);
    const guild = type === "GUILD_CREATE" ? Identified.parse(data).id : Origin.parse(data).guild_id;
    if (guild && !servers.serves(guild)) return undefined;
    audio.onEvent(type, guild, data);
    switch (type) {
      case "MESSAGE_CREATE":
        return onMessage(Message.parse(data));
      case "MESSAGE_UPDATE":
        return onUpdate(data);
      case "MESSAGE_DELETE":
      case "MESSAGE_DELETE_BULK":
        return onDeletion(data);
      case "MESSAGE_REACTION_ADD":
        return onReaction(data, true);
      case "MESSAGE_REACTION_REMOVE":
      case "MESSAGE_REACTION_REMOVE_EMOJI":
      case "MESSAGE_REACTION_REMOVE_ALL":
        return onReaction(data, false);
      case "INTERACTION_CREATE":
        return onInteraction(Interaction.parse(data));
      case "THREAD_CREATE":
      case "THREAD_UPDATE":
        return channelCache.learn(Channel.parse(data));
      case "THREAD_DELETE":
        return onThreadDeletion(Channel.parse(data));
      case "GUILD_CREATE":
      case "THREAD_LIST_SYNC": {
        const { id, threads } = Threads.parse(data);
        // A forum's tags are known only once discord.js has read this event too.
        await Promise.resolve();
        return threads.map((thread) => channelCache.learn({ guild_id: id, ...thread }));
      }
      default:
        return undefined;
    }
  }

  return (type: string, data: unknown): void => {
    read(type, data).catch((error) =>
      log.error({ type, reason: messageOf(error) }, "Could not handle a Discord event"),
    );
  };
}
