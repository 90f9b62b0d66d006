import { PlatformServer } from "../platform-server.ts";
import { Refusal } from "./content.ts";
import type { Gateway } from "./gateway.ts";
import * as guild from "./guild.ts";
import { type Author, type Channel, GUILD, user } from "./guild.ts";

/** The servers that the bot is in, with their members and channels. */
export class Guilds extends PlatformServer {
  gateway!: Gateway;
  readonly channelsById = new Map(guild.channels().map((channel) => [channel.id, channel]));
  readonly rolesOf = guild.startingRoles();
  /** Those who are in a voice channel of the usual server, by their id. */
  readonly voiceStates = new Map<string, { user_id: string; channel_id: string; session_id: string }>();
  botPermissions = guild.BOT_PERMISSIONS;
  guilds = [{ id: GUILD, name: "Ops", joined_at: "2025-01-01T00:00:00Z" }];
  #joins = 0;

  member(name: Author) {
    return {
      user: user(name),
      roles: this.rolesOf[name] ?? [],
      joined_at: "2025-01-01T00:00:00Z",
      flags: 0,
      pending: name === "guest",
    };
  }

  guild(id: string) {
    const channels = [...this.channelsById.values()].filter((channel) => channel.guild_id === id);
    const voice_states = id === GUILD ? [...this.voiceStates.values()] : [];
    const listed = new Set(["self", ...voice_states.map(({ user_id }) => guild.nameOf(user_id))] as Author[]);
    return {
      voice_states,
      unavailable: false,
      owner_id: "900000000000000999",
      roles: guild.roles(this.botPermissions),
      ...this.guilds.find((each) => each.id === id),
      id,
      members: [...listed].map((name) => this.member(name)),
      channels: channels.filter(({ thread_metadata }) => !thread_metadata),
      threads: channels.filter(({ thread_metadata }) => thread_metadata?.archived === false),
    };
  }

  /** Somebody adds the bot to another server. */
  join(joinedAt = Date.now()) {
    const other = guild.otherGuild(++this.#joins, joinedAt);
    const [[channel], role] = [other.channels, other.roles[1].id];
    this.guilds.push(other);
    this.channelsById.set(channel.id, channel);
    this.rolesOf.dee = [...(this.rolesOf.dee ?? []), role];
    this.gateway.dispatch("GUILD_CREATE", this.guild(other.id));
    return { id: other.id, rawChannel: channel, role: `discord:${role}`, channel: `discord:${channel.id}` };
  }

  getChannel(id: string): Channel {
    const channel = this.channelsById.get(id);
    if (!channel) throw new Refusal(404, 10003, "Unknown Channel");
    return channel;
  }
}
