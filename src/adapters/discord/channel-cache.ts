import { LruMap } from "../../base/lru-map.ts";
import { bareId, type Target } from "../../base/place.ts";
import type { Api } from "./api.ts";
import type { Connection } from "./connection.ts";
import { ChannelType, Routes } from "./sdk.ts";
import { Channel, qualified } from "./wire.ts";

const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];
const THREADLESS = [ChannelType.DM, ChannelType.GroupDM, ChannelType.GuildVoice, ChannelType.GuildStageVoice];

/** One of Discord's channels, threads or DMs, as a target. Only a DM has no `guild`. */
export interface CachedChannel extends Target {
  guild: string | undefined;
  private?: true;
  /** A thread's name. */
  name?: string;
  /** Its name and tags, if somebody other than the bot chose them. */
  title?: string;
}

/** To Discord, a thread is a channel. */
export const channelIdOf = (target: Target): string => target.thread ?? bareId(target.channel);

function toCachedChannel({ id, type, guild_id, parent_id }: Channel): CachedChannel {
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
export class ChannelCache {
  readonly #recent = new LruMap<CachedChannel>(5000);

  constructor(
    private readonly api: Api,
    private readonly connection: Connection,
  ) {}

  learn(channel: Channel): CachedChannel {
    const channelInfo = toCachedChannel(channel);
    // An interaction describes its thread only in part, so what it leaves out is kept.
    const { name, title } =
      channel.owner_id === undefined && this.#recent.has(channel.id)
        ? { ...this.#recent.get(channel.id) }
        : this.#namesOf(channel);
    this.#recent.set(channel.id, Object.assign(channelInfo, { name, title }));
    return channelInfo;
  }

  #namesOf({ type, name, owner_id, parent_id, applied_tags }: Channel): Pick<CachedChannel, "name" | "title"> {
    if (!name || !THREADS.includes(type)) return {};
    if (owner_id === this.connection.self) return { name };
    const parent = this.connection.channel(parent_id ?? "");
    const offered = parent?.isThreadOnly() ? parent.availableTags : [];
    const tags = offered.filter(({ id }) => applied_tags?.includes(id)).map((tag) => `[${tag.name}]`);
    return { name, title: [name, ...tags].join(" ") };
  }

  /** The name of a thread that all of this server may see. */
  threadName(id: string, guild: string | undefined): string | undefined {
    const channelInfo = this.#recent.get(id);
    return channelInfo?.guild === guild && !channelInfo?.private ? channelInfo?.name : undefined;
  }

  /** A private thread stays known as private, so that nothing meant for it is moved to its channel. */
  forget(id: string): void {
    if (!this.#recent.get(id)?.private) this.#recent.delete(id);
  }

  known(id: string): CachedChannel | undefined {
    const channel = this.connection.channel(id);
    if (!channel || channel.isDMBased() || channel.isThread()) return this.#recent.get(id);
    return toCachedChannel({ id, type: channel.type, guild_id: channel.guildId, parent_id: channel.parentId });
  }

  /** Whether the target needs no thread to be made. */
  isOpen(target: Target): boolean {
    return channelIdOf(target) === bareId(target.channel) || this.#recent.has(channelIdOf(target));
  }

  async get(id: string): Promise<CachedChannel> {
    return this.known(id) ?? this.learn(await this.api.read(Channel, "GET", Routes.channel(id)));
  }
}
