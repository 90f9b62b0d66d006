import type { GatewaySendPayload, Guild } from "discord.js";
import type { Logger } from "pino";
import { z } from "zod";
import { pause } from "../../base/async.ts";
import { answeredWithin } from "../../base/deadline.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import { backoff } from "../../base/retry.ts";
import type { Listener } from "../../channels/adapter.ts";
import { NETWORK_FIX } from "./errors.ts";
import { proxiedStrategy } from "./internals.ts";
import type { DiscordSettings } from "./settings.ts";
import { DiscordSocket } from "./socket.ts";
import { Identified } from "./wire.ts";

const Ready = z.object({ user: Identified, application: Identified });
const FIRST_LOGINS = 3;
const NEW_LOGIN_MS = 30_000;

type ConnectionHooks = Pick<Listener, "reconnected" | "failed"> & {
  event(type: string, data: unknown): void;
  /** Throws a SetupError if no login should be tried. */
  beforeLogin(): Promise<void>;
};

/** Keeps the bot logged in to the gateway, with a new socket when one ends, and knows the servers that it is in. */
export class Connection {
  /** The bot's user id and its application's, once connected. */
  self = "";
  application = "";
  #socket: DiscordSocket | undefined;
  /** The last socket that became ready. Its servers are used until a new socket has received its own. */
  #lastReady: DiscordSocket | undefined;
  readonly #stopping = new AbortController();
  #gotVoiceStates = () => {};
  readonly #voiceStates = new Promise<void>((resolve) => {
    this.#gotVoiceStates = resolve;
  });

  constructor(
    private readonly settings: DiscordSettings,
    private readonly log: Logger,
    /** Whether a login asks who is in which voice channel. */
    public followsVoiceStates: boolean,
  ) {}

  get up(): boolean {
    return this.#socket?.up ?? false;
  }

  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  guilds(): Guild[] {
    return [...(this.#lastReady?.client.guilds.cache.values() ?? [])].filter((guild) => guild.available);
  }

  guild(id: string): Guild | undefined {
    return [this.#socket, this.#lastReady]
      .map((socket) => socket?.client.guilds.cache.get(id))
      .find((guild) => guild?.available);
  }

  channel(id: string) {
    return this.#socket?.client.channels.cache.get(id) ?? this.#lastReady?.client.channels.cache.get(id);
  }

  start(hooks: ConnectionHooks): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#keepUp(hooks, resolve).then(resolve, (error) => (this.#lastReady ? hooks.failed(error) : reject(error)));
    });
  }

  /** False if the socket is down. */
  send(payload: GatewaySendPayload): boolean {
    if (this.up) this.#socket?.send(payload);
    return this.up;
  }

  /** Intents are fixed at a login, so voice that was turned on since then takes a new one. */
  async followVoiceStates(): Promise<void> {
    if (!this.followsVoiceStates) {
      this.followsVoiceStates = true;
      void this.#socket?.end(new Error("voice needs one more intent"));
    }
    await answeredWithin(this.#voiceStates, NEW_LOGIN_MS, "Discord");
  }

  /** Ends the connection for good, as a fatal close code would. */
  fail(error: SetupError): void {
    void this.#socket?.end(error);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#socket?.end();
  }

  async #keepUp(hooks: ConnectionHooks, connected: () => void): Promise<void> {
    const strategy = await proxiedStrategy();
    for (let failures = 1; !this.stopping.aborted; failures++) {
      await hooks.beforeLogin();
      if (this.stopping.aborted) return;
      const began = Date.now();
      const voice = this.followsVoiceStates;
      const socket: DiscordSocket = new DiscordSocket(
        { ...this.settings, voice },
        {
          event: (type, data) => this.#onEvent(hooks, type, data),
          ready: () => {
            this.#lastReady = socket;
            if (voice) this.#gotVoiceStates();
            connected();
          },
        },
        strategy,
      );
      this.#socket = socket;
      const reason = await socket.ended;
      if (this.stopping.aborted) return;
      if (reason instanceof SetupError) throw reason;
      if (!this.#lastReady && failures >= FIRST_LOGINS) {
        throw new SetupError(`Cannot connect to Discord: ${messageOf(reason)}.`, NETWORK_FIX);
      }
      if (socket === this.#lastReady && Date.now() - began > 60_000) failures = 1;
      this.log.warn({ reason: messageOf(reason), failures }, "Logging in to Discord again");
      await pause(backoff(failures, 500, 30_000), this.stopping);
    }
  }

  #onEvent(hooks: ConnectionHooks, type: string, data: unknown): void {
    try {
      hooks.event(type, data);
      if (type !== "READY") return;
      const { user, application } = Ready.parse(data);
      this.self = user.id;
      this.application = application.id;
      // Unlike a resumed session, a new one replays nothing.
      if (this.#lastReady) hooks.reconnected();
    } catch (error) {
      this.log.error({ type, reason: messageOf(error) }, "Could not read a Discord event");
    }
  }
}
