import type { Guild } from "discord.js";
import { LruMap } from "../../base/lru-map.ts";
import { bareId, platformOf } from "../../base/place.ts";
import { type Person, PlatformError } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import type { ChannelCache } from "./channel-cache.ts";
import type { Connection } from "./connection.ts";
import { tolerate } from "./errors.ts";
import { RESTJSONErrorCodes as Code, GuildMemberFlags, PermissionFlagsBits, Routes } from "./sdk.ts";
import type { Servers } from "./servers.ts";
import { Member, nameOf, User } from "./wire.ts";

const FRESH_MS = 5000;
const STALE_MS = 60_000;

interface Profile {
  name: string;
  /** Missing for someone who is no full member of the server. */
  roles: string[] | undefined;
  at: number;
}

/** Who people are. Events carry their author's roles, so a mention or a click takes no look-up. */
export class People {
  readonly #profiles = new LruMap<Profile>(2000);
  readonly #pending = new Map<string, Promise<Profile>>();

  constructor(
    private readonly api: Api,
    private readonly connection: Connection,
    private readonly channelCache: ChannelCache,
    private readonly servers: Servers,
  ) {}

  /** Takes what an event says of its author. In a server, an event without `member` says nothing. */
  learn(guild: string | null | undefined, user: User, member: Member | undefined): void {
    if (member || !guild) this.#remember(`${guild ?? ""}/${user.id}`, user, member);
  }

  async person(id: string, channel: string, fresh = false): Promise<Person> {
    const guild = await this.#guildOf(channel);
    const { name, roles } = await this.#profile(guild, bareId(id), fresh ? FRESH_MS : STALE_MS);
    if (!guild || !roles || !this.servers.serves(guild.id)) return { id, name, member: false, admin: false };
    // `has` is also true for an Administrator.
    const manages = (role: string) => guild.roles.cache.get(role)?.permissions.has(PermissionFlagsBits.ManageGuild);
    return { id, name, member: true, admin: guild.ownerId === bareId(id) || [guild.id, ...roles].some(manages) };
  }

  /** Undefined for someone who is no full member of the channel's server. */
  async rolesOf(id: string, channel: string): Promise<string[] | undefined> {
    return (await this.#profile(await this.#guildOf(channel), bareId(id), FRESH_MS)).roles;
  }

  async inGroup(id: string, groups: string[], channel: string): Promise<boolean> {
    const wanted = groups.filter((group) => platformOf(group) === "discord").map(bareId);
    if (wanted.length === 0) return false;
    const here = await this.#guildOf(channel);
    for (const guild of here ? [here] : this.connection.guilds()) {
      if (!wanted.some((role) => guild.roles.cache.has(role)) || !this.servers.serves(guild.id)) continue;
      const { roles } = await this.#profile(guild, bareId(id), FRESH_MS);
      // The id of a server is also that of its @everyone role.
      if (roles && [guild.id, ...roles].some((role) => wanted.includes(role))) return true;
    }
    return false;
  }

  roleName(id: string): string | undefined {
    return [...this.connection.guilds()].flatMap(({ roles }) => roles.cache.get(bareId(id))?.name ?? []).at(0);
  }

  async #guildOf(channel: string): Promise<Guild | undefined> {
    if (!bareId(channel)) return undefined;
    const { guild: id } = await this.channelCache.get(bareId(channel));
    if (!id) return undefined;
    const guild = this.connection.guild(id);
    if (!guild) throw new PlatformError("passing", "The Discord server is unavailable, or the bot has left it.");
    return guild;
  }

  async #profile(guild: Guild | undefined, user: string, maxAgeMs: number): Promise<Profile> {
    const key = `${guild?.id ?? ""}/${user}`;
    const known = this.#profiles.get(key);
    if (known && Date.now() - known.at <= maxAgeMs) return known;
    const pending = this.#pending.get(key) ?? this.#fetch(key, guild, user).finally(() => this.#pending.delete(key));
    this.#pending.set(key, pending);
    return pending;
  }

  async #fetch(key: string, guild: Guild | undefined, id: string): Promise<Profile> {
    const member =
      guild &&
      (await this.api.read(Member, "GET", Routes.guildMember(guild.id, id)).catch(tolerate(Code.UnknownMember)));
    return this.#remember(key, member?.user ?? (await this.api.read(User, "GET", Routes.user(id))), member);
  }

  #remember(key: string, user: User, member: Member | undefined): Profile {
    const full = member && !user.bot && !member.pending && !((member.flags ?? 0) & GuildMemberFlags.IsGuest);
    const profile = { name: nameOf(user, member), roles: full ? member.roles : undefined, at: Date.now() };
    this.#profiles.set(key, profile);
    return profile;
  }
}
