import { Recent } from "../../base/recent.ts";
import { bareId, type Target } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import type { Connection } from "./connection.ts";
import { ChannelType, Routes } from "./sdk.ts";
import { Channel, qualified } from "./wire.ts";

const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];
const THREADLESS = [ChannelType.DM, ChannelType.GroupDM, ChannelType.GuildVoice, ChannelType.GuildStageVoice];

/** One of Discord's channels, threads or DMs, as a target. Only a DM has no `guild`. */
export interface Room extends Target {
  guild: string | undefined;
  private?: true;
}

/** To Discord, a thread is a channel. */
export const roomId = (target: Target): string => target.thread ?? bareId(target.channel);

function toRoom({ id, type, guild_id, parent_id }: Channel): Room {
  const guild = guild_id ?? undefined;
  if (THREADS.includes(type) && parent_id) {
    return {
      channel: qualified(parent_id),
      thread: id,
      guild,
      ...(type === ChannelType.PrivateThread && { private: true }),
    };
  }
  return { channel: qualified(id), thread: THREADLESS.includes(type) ? id : undefined, guild };
}

/** Says which channel a thread belongs to, and which server a channel. */
export class Rooms {
  readonly #recent = new Recent<Room>(5000);

  constructor(
    private readonly api: Api,
    private readonly connection: Connection,
  ) {}

  learn(channel: Channel): Room {
    const room = toRoom(channel);
    this.#recent.set(channel.id, room);
    return room;
  }

  forget(id: string): void {
    this.#recent.delete(id);
  }

  known(id: string): Room | undefined {
    const channel = this.connection.channel(id);
    if (!channel || channel.isDMBased()) return this.#recent.get(id);
    return toRoom({ id, type: channel.type, guild_id: channel.guildId, parent_id: channel.parentId });
  }

  /** Whether the target needs no thread to be made. */
  isOpen(target: Target): boolean {
    return roomId(target) === bareId(target.channel) || this.#recent.has(roomId(target));
  }

  async get(id: string): Promise<Room> {
    return this.known(id) ?? this.learn(await this.api.read(Channel, "GET", Routes.channel(id)));
  }
}
