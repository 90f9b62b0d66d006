import type { DiscordGatewayAdapterLibraryMethods as Signals, VoiceConnection } from "@discordjs/voice";
import type { Logger } from "pino";
import { messageOf } from "../../../base/errors.ts";
import { bareId } from "../../../base/place.ts";
import { PlatformError } from "../../../channels/adapter.ts";
import type { RoomConnection, RoomListener } from "../../../channels/audio.ts";
import { Playback } from "../../opus/playback.ts";
import type { Connection } from "../connection.ts";
import { qualified } from "../wire.ts";
import { canCarrySound, catchSocketErrors } from "./internals.ts";
import type { VoicePackages } from "./packages.ts";
import { Speakers } from "./speakers.ts";
import type { VoiceState } from "./voice-states.ts";

const GIVE_UP_AFTER_SECONDS = 30;
/** The library asks again at once whenever the voice server closes, which could use up the main socket's rate limit. */
const MOST_JOINS_A_MINUTE = 6;

const NETWORK_FIX = "Voice uses no proxy: check that the bot can reach *.discord.media by TLS, and any port by UDP.";

interface CallDeps extends VoicePackages {
  gateway: Connection;
  log: Logger;
  server: string;
  channel: string;
  listener: RoomListener;
  closed(): void;
}

/** The bot's stay in one voice channel. The library resumes a dropped voice socket; this decides when it is over. */
export class Call implements RoomConnection {
  readonly channel: string;
  /** Rejects if the call ends before sound can flow. */
  readonly ready: Promise<void>;
  #joining: { resolve(): void; reject(error: Error): void } | undefined;
  readonly #connection: VoiceConnection;
  readonly #playback: Playback;
  readonly #speakers: Speakers;
  readonly #watch: NodeJS.Timeout;
  #signals: Signals | undefined;
  /** Whether Discord has shown the bot in the channel. Until then, an event may be about an earlier stay. */
  #arrived = false;
  #voiceServer: unknown;
  #people: string[] | undefined;
  #joins: number[] = [];
  #stalledSeconds = 0;
  #over = false;

  constructor(private readonly deps: CallDeps) {
    const { library, opus, gateway, server, channel, listener, log } = deps;
    this.channel = channel;
    this.ready = new Promise((resolve, reject) => {
      this.#joining = { resolve, reject };
    });
    const connection = library.joinVoiceChannel({
      guildId: server,
      channelId: channel,
      group: gateway.self,
      selfDeaf: false,
      adapterCreator: (signals) => {
        this.#signals = signals;
        return { sendPayload: (payload) => (this.#over || this.#mayJoin()) && gateway.send(payload), destroy() {} };
      },
    });
    this.#connection = connection;
    const warn = (error: unknown) => log.warn({ channel, reason: messageOf(error) }, "Trouble in a Discord call");
    catchSocketErrors(connection, warn);
    const settle = () => {
      if (!canCarrySound(connection)) return;
      this.#joining?.resolve();
      this.#joining = undefined;
    };
    connection.on("error", warn).on("stateChange", settle).on("transitioned", settle);
    this.#speakers = new Speakers(connection, opus, (user, pcm) => listener.audio(qualified(user), pcm));
    this.#playback = new Playback(opus, {
      ready: () => !this.#stalled,
      send(packet) {
        try {
          if (canCarrySound(connection)) connection.playOpusPacket(packet);
        } catch (error) {
          warn(error);
        }
      },
      drained: () => listener.drained(),
      paused: () => connection.setSpeaking(false),
    });
    this.#watch = setInterval(() => this.#check(), 1000);
  }

  listenTo(users: string[]): void {
    if (!this.#over) this.#speakers.want(users.map(bareId));
  }

  play(pcm: Int16Array): void {
    this.#playback.play(pcm);
  }

  clear(): number {
    return this.#playback.clear();
  }

  async leave(): Promise<void> {
    if (this.#over) return;
    this.#over = true;
    clearInterval(this.#watch);
    this.#playback.close();
    this.#speakers.want([]);
    this.#connection.destroy();
    this.deps.closed();
    this.#joining?.reject(new PlatformError("refused", "The bot left before the call began."));
  }

  end(why: string): void {
    if (this.#over) return;
    const joining = this.#joining;
    joining?.reject(new PlatformError("refused", why));
    void this.leave();
    if (!joining) this.deps.listener.ended(why);
  }

  onPeople(people: string[]): void {
    if (this.#over || people.join() === this.#people?.join()) return;
    this.#people = people;
    this.deps.listener.present(people.map(qualified));
  }

  /** `raw` is the event as Discord sent it. */
  onOwnState({ channel_id, mute, deaf, suppress }: VoiceState, raw: unknown): void {
    if (channel_id !== this.channel) {
      // Those in another channel did not ask for the bot, and may have no right to hear this thread.
      if (this.#arrived) this.end(`The bot was ${channel_id ? "moved out of" : "removed from"} the voice channel.`);
    } else if (mute || deaf || suppress) {
      this.end("The bot is muted or deafened in the voice channel. A moderator must lift that, or pick another one.");
    } else {
      this.#arrived = true;
      this.#signals?.onVoiceStateUpdate(raw as Parameters<Signals["onVoiceStateUpdate"]>[0]);
      this.onVoiceServer(this.#voiceServer);
    }
  }

  /** The library ignores a voice server that is named before the bot's own state, so that one is kept until then. */
  onVoiceServer(raw: unknown): void {
    this.#voiceServer = this.#arrived ? undefined : raw;
    if (raw && this.#arrived) this.#signals?.onVoiceServerUpdate(raw as Parameters<Signals["onVoiceServerUpdate"]>[0]);
  }

  /** A voice session belongs to the main socket's, so a new login has to join again. */
  onNewLogin(): void {
    this.#arrived = false;
    this.#connection.rejoin();
  }

  /** The bot may have been unable to ask for the channel while the main socket was down. */
  onResumed(): void {
    const { state } = this.#connection;
    const { VoiceConnectionStatus: Status, VoiceConnectionDisconnectReason: Reason } = this.deps.library;
    if (state.status === Status.Disconnected && state.reason === Reason.AdapterUnavailable) this.#connection.rejoin();
  }

  /** Alone in a channel, the bot has no keys, and nobody who could miss its sound. */
  get #stalled(): boolean {
    return !canCarrySound(this.#connection) && (this.#joining !== undefined || this.#people?.length !== 0);
  }

  #check(): void {
    this.#stalledSeconds = this.#stalled ? this.#stalledSeconds + 1 : 0;
    if (this.#stalledSeconds < GIVE_UP_AFTER_SECONDS) return;
    this.end(`There was no connection to Discord's voice server for ${GIVE_UP_AFTER_SECONDS} s. ${NETWORK_FIX}`);
  }

  #mayJoin(): boolean {
    const now = performance.now();
    this.#joins = [...this.#joins.filter((at) => now - at < 60_000), now];
    if (this.#joins.length <= MOST_JOINS_A_MINUTE) return true;
    // Deferred, since the library is in the middle of a change of state.
    queueMicrotask(() => this.end(`Discord's voice server keeps closing the connection. ${NETWORK_FIX}`));
    return false;
  }
}
