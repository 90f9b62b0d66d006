import type { Logger } from "pino";
import { bareId, type Target } from "../../../base/place.ts";
import { PlatformError } from "../../../channels/adapter.ts";
import type { AudioPort, RoomConnection, RoomListener, VoiceRoom } from "../../../channels/audio.ts";
import type { Audience } from "../audience.ts";
import type { ChannelCache } from "../channel-cache.ts";
import type { Connection } from "../connection.ts";
import type { People } from "../people.ts";
import { namesOf, TO_TALK } from "../permissions.ts";
import { PermissionFlagsBits as Can, ChannelType, GatewayOpcodes } from "../sdk.ts";
import { qualified } from "../wire.ts";
import type { Call } from "./call.ts";
import { VoiceState, VoiceStates } from "./voice-states.ts";

interface AudioDeps {
  connection: Connection;
  channelCache: ChannelCache;
  audience: Audience;
  people: People;
  log: Logger;
}

const refused = (why: string) => new PlatformError("refused", why);

/** The audio port on Discord's voice channels. The voice packages are loaded at the first call. */
export class DiscordAudio implements AudioPort {
  readonly #states = new VoiceStates();
  /** By server. */
  readonly #calls = new Map<string, Call>();

  constructor(private readonly deps: AudioDeps) {}

  async roomOf(user: string, near: Target): Promise<VoiceRoom | undefined> {
    const { connection, channelCache } = this.deps;
    const { guild } = await channelCache.get(bareId(near.channel));
    if (!guild) return undefined;
    await connection.followVoiceStates();
    const channel = connection.channel(this.#states.channelOf(guild, bareId(user)) ?? "");
    return channel?.isVoiceBased() ? { id: qualified(channel.id), name: channel.name, group: guild } : undefined;
  }

  async join(room: VoiceRoom, listener: RoomListener): Promise<RoomConnection> {
    const { connection, log } = this.deps;
    const [server, channel] = [room.group, bareId(room.id)];
    await this.#checkAccess(room);
    const [{ Call }, { loadVoicePackages }] = await Promise.all([import("./call.ts"), import("./packages.ts")]);
    const packages = await loadVoicePackages();
    if (connection.stopping.aborted) throw refused("The bot is shutting down.");
    if (this.#calls.has(server)) throw refused("The bot is in a voice channel of this server already.");
    const closed = () => void this.#calls.delete(server);
    const call = new Call({ ...packages, gateway: connection, log, server, channel, listener, closed });
    this.#calls.set(server, call);
    this.#tellWhoIsIn(server);
    await call.ready;
    return call;
  }

  /** Takes every event of a served server, and those of none. */
  onEvent(type: string, server: string | null | undefined, data: unknown): void {
    if (!this.deps.connection.followsVoiceStates) return;
    if (type === "RESUMED") {
      for (const call of this.#calls.values()) call.onResumed();
      for (const { id } of this.deps.connection.guilds()) this.#leaveIfLeftBehind(id);
    }
    if (!server) return;
    const call = this.#calls.get(server);
    if (type === "VOICE_SERVER_UPDATE") call?.onVoiceServer(data);
    else if (type === "VOICE_STATE_UPDATE") {
      const state = VoiceState.parse(data);
      this.#states.update(server, state);
      if (state.user_id === this.deps.connection.self) call?.onOwnState(state, data);
      else if (state.member?.user) this.deps.people.learn(server, state.member.user, state.member);
      this.#tellWhoIsIn(server);
    } else if (type === "GUILD_CREATE") {
      this.#states.reset(server, data);
      call?.onNewLogin();
      this.#leaveIfLeftBehind(server);
      this.#tellWhoIsIn(server);
    }
  }

  stop(): void {
    for (const call of this.#calls.values()) call.end("The bot is shutting down.");
  }

  /** Discord does not answer a bot that may not join, so the reasons are looked for first. */
  async #checkAccess({ id, name, group }: VoiceRoom): Promise<void> {
    const channel = this.deps.connection.channel(bareId(id));
    if (channel?.type !== ChannelType.GuildVoice) throw refused("The bot joins voice channels only, not stages.");
    const held = await this.deps.audience.ownPermissions(id);
    const missing = namesOf(TO_TALK & ~held);
    if (missing.length > 0) throw refused(`Give the bot ${missing.join(", ")} in the voice channel ${name}.`);
    const full = channel.userLimit > 0 && this.#states.in(group, channel.id).length >= channel.userLimit;
    if (full && !(held & Can.MoveMembers)) throw refused(`The voice channel ${name} is full. Raise its user limit.`);
  }

  #tellWhoIsIn(server: string): void {
    const call = this.#calls.get(server);
    const isPerson = ({ user_id, member }: VoiceState) => user_id !== this.deps.connection.self && !member?.user?.bot;
    call?.onPeople(this.#states.in(server, call.channel).flatMap((state) => (isPerson(state) ? state.user_id : [])));
  }

  /** After a crash, or a call that ended while the main socket was down, the bot would seem to be listening still. */
  #leaveIfLeftBehind(server: string): void {
    const { connection } = this.deps;
    if (this.#calls.has(server) || !this.#states.channelOf(server, connection.self)) return;
    const d = { guild_id: server, channel_id: null, self_mute: false, self_deaf: false };
    connection.send({ op: GatewayOpcodes.VoiceStateUpdate, d });
  }
}
