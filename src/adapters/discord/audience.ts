import { bareId, type Target } from "../../base/place.ts";
import { type ChannelFacts, PlatformError } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import { type ChannelCache, channelIdOf } from "./channel-cache.ts";
import type { Connection } from "./connection.ts";
import { tolerate } from "./errors.ts";
import { EVERYTHING, permissionsUnder } from "./overrides.ts";
import type { People } from "./people.ts";
import { PermissionFlagsBits as Can, RESTJSONErrorCodes as Code, Routes } from "./sdk.ts";
import { Member, qualified } from "./wire.ts";

const READ = Can.ViewChannel | Can.ReadMessageHistory;

/** Who can see Discord's channels. The gateway keeps channels and roles up to date, so they take no look-up. */
export class Audience {
  constructor(
    private readonly api: Api,
    private readonly connection: Connection,
    private readonly channelCache: ChannelCache,
    private readonly people: People,
  ) {}

  async facts(id: string): Promise<ChannelFacts> {
    const found = await this.#channel(id);
    if (!found) return { visibility: "direct", communities: [] };
    const { channel, overrides, permissionsOf } = found;
    // One role or member that is shut out, or an age limit, is enough to make it not public.
    const restricted = overrides.some(({ deny }) => deny & READ) || ("nsfw" in channel && channel.nsfw);
    return {
      name: channel.name,
      topic: ("topic" in channel && channel.topic) || undefined,
      visibility: !restricted && (permissionsOf("", []) & READ) === READ ? "public" : "private",
      communities: [channel.guildId],
    };
  }

  async publicChannelNamed(name: string, near: string): Promise<string | undefined> {
    const all = (await this.#channel(near))?.channel.guild.channels.cache.values() ?? [];
    for (const channel of all) {
      if (!channel.isTextBased() || channel.name.toLowerCase() !== name) continue;
      if ((await this.facts(qualified(channel.id))).visibility === "public") return qualified(channel.id);
    }
    return undefined;
  }

  /** Only a voice channel can be opened to guests, who see nothing else of the server. */
  async hasOutsiders(id: string): Promise<boolean> {
    return (await this.#channel(id))?.channel.isVoiceBased() ?? true;
  }

  async canSee(user: string, target: Target): Promise<boolean> {
    const found = await this.#channel(target.channel);
    const roles = found && (await this.people.rolesOf(user, target.channel));
    if (!found || !roles) return false;
    const bits = found.permissionsOf(bareId(user), roles);
    if ((bits & READ) !== READ) return false;
    const id = channelIdOf(target);
    const thread = await this.channelCache.get(id).catch(tolerate(Code.UnknownChannel));
    if (!thread?.private || bits & Can.ManageThreads) return true;
    const joined = this.api.send("GET", Routes.threadMembers(id, bareId(user)));
    return Boolean(await joined.catch(tolerate(Code.UnknownMember)));
  }

  /** What the bot itself may do in a channel of a server. */
  async ownPermissions(id: string): Promise<bigint> {
    const found = await this.#channel(id);
    if (!found) return 0n;
    const { self } = this.connection;
    const { roles } = await this.api.read(Member, "GET", Routes.guildMember(found.channel.guildId, self));
    return found.permissionsOf(self, roles);
  }

  /** Undefined for a DM. */
  async #channel(id: string) {
    const known = await this.channelCache.get(bareId(id));
    if (!known.guild) return undefined;
    if (known.channel !== id) throw new PlatformError("refused", `${id} is a thread of the channel ${known.channel}.`);
    const channel = this.connection.channel(bareId(id));
    if (!channel || channel.isDMBased() || channel.isThread())
      throw new PlatformError("passing", "The Discord server is unavailable, or the bot has left it.");
    const { guild } = channel;
    const overrides = channel.permissionOverwrites.cache.map(({ id, allow, deny }) => ({
      id,
      allow: allow.bitfield,
      deny: deny.bitfield,
    }));
    const permissionsOf = (user: string, roles: string[]) => {
      if (user === guild.ownerId) return EVERYTHING;
      const given = [guild.id, ...roles].map((role) => guild.roles.cache.get(role)?.permissions.bitfield ?? 0n);
      const held = given.reduce((all, bits) => all | bits);
      return permissionsUnder(overrides, { id: user, server: guild.id, roles, held });
    };
    return { channel, overrides, permissionsOf };
  }
}
