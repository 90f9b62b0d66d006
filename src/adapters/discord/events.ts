import type { Logger } from "pino";
import { z } from "zod";
import { Turns } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import type { Inbound, Receive } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import type { Connection } from "./connection.ts";
import { Interactions } from "./interactions.ts";
import type { People } from "./people.ts";
import { persist } from "./persist.ts";
import type { Posts } from "./posts.ts";
import { isSpoken, toChatMessage } from "./read.ts";
import type { Room, Rooms } from "./rooms.ts";
import { ChannelType } from "./sdk.ts";
import { Channel, Identified, Interaction, Message, qualified, Reaction } from "./wire.ts";

const Threads = z.object({ id: z.string().optional(), threads: z.array(Channel).default([]) });

interface Parts {
  api: Api;
  connection: Connection;
  rooms: Rooms;
  people: People;
  posts: Posts;
  log: Logger;
}

/** Turns the gateway's events into the port's. */
export function eventReader({ api, connection, rooms, people, posts, log }: Parts, receive: Receive) {
  const interactions = new Interactions(api, receive);
  const order = new Turns();

  /** Keeps a room's events in order while the first of them waits for a look-up. */
  function deliver(id: string, guild: string | null | undefined, event: (room: Room) => Inbound): Promise<void> {
    if (!guild) rooms.learn({ id, type: ChannelType.DM });
    return order.take(async () => void receive(event(await persist(() => rooms.get(id), connection.stopping))), id);
  }

  async function onMessage(message: Message): Promise<void> {
    if (message.author.id === connection.self) {
      if (message.nonce) posts.echo(message.channel_id, String(message.nonce), message.id);
    } else if (isSpoken(message)) {
      people.learn(message.guild_id, message.author, message.member);
      await deliver(message.channel_id, message.guild_id, (room) => ({
        type: "message",
        ...toChatMessage(message, room, connection),
      }));
    }
  }

  async function onReaction(data: unknown): Promise<void> {
    const { emoji, user_id, channel_id, message_id: message, guild_id, member } = Reaction.parse(data);
    if (!emoji.name?.startsWith("🛑") || user_id === connection.self || member?.user?.bot) return;
    if (member?.user) people.learn(guild_id, member.user, member);
    await deliver(channel_id, guild_id, ({ channel }) => ({
      type: "stop",
      user: qualified(user_id),
      channel,
      message,
    }));
  }

  async function onInteraction(interaction: Interaction): Promise<void> {
    const { guild_id, member, channel } = interaction;
    const user = member?.user ?? interaction.user;
    if (!user) return;
    people.learn(guild_id, user, member);
    await interactions.handle(interaction, qualified(user.id), rooms.learn({ ...channel, guild_id }));
  }

  async function read(type: string, data: unknown): Promise<unknown> {
    switch (type) {
      case "MESSAGE_CREATE":
        return onMessage(Message.parse(data));
      case "MESSAGE_REACTION_ADD":
        return onReaction(data);
      case "INTERACTION_CREATE":
        return onInteraction(Interaction.parse(data));
      case "THREAD_CREATE":
      case "THREAD_UPDATE":
        return rooms.learn(Channel.parse(data));
      case "THREAD_DELETE":
        return rooms.forget(Identified.parse(data).id);
      case "GUILD_CREATE":
      case "THREAD_LIST_SYNC": {
        const { id, threads } = Threads.parse(data);
        return threads.map((thread) => rooms.learn({ guild_id: id, ...thread }));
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
