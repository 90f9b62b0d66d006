import type { GatewaySendPayload } from "discord.js";
import { pause } from "../../base/async.ts";
import { badToken, fatalClose } from "./errors.ts";
import { cacheOnlyServers, type Manager, type Strategy, stopDialling, watchSocket } from "./internals.ts";
import { Client, Events, GatewayOpcodes, GatewayIntentBits as Intent, Options, SimpleShardingStrategy } from "./sdk.ts";
import type { DiscordSettings } from "./settings.ts";
import { restOptions } from "./transport.ts";

const INTENTS = [
  Intent.Guilds,
  Intent.GuildMessages,
  Intent.GuildMessageReactions,
  Intent.DirectMessages,
  Intent.DirectMessageReactions,
  Intent.MessageContent,
];

/** Events are read raw, so discord.js needs to remember only servers, their channels and their roles. */
const NO_CACHES = Options.cacheWithLimits({
  MessageManager: 0,
  UserManager: 0,
  GuildMemberManager: 0,
  ThreadManager: 0,
  ThreadMemberManager: 0,
  ReactionManager: 0,
  PresenceManager: 0,
  VoiceStateManager: 0,
  GuildEmojiManager: 0,
  GuildStickerManager: 0,
  GuildScheduledEventManager: 0,
});

const MAX_TRIES = 3;
/** How often the socket's health is checked. */
const PULSE_MS = 2500;
/** In pulses since Discord was last heard, or since the socket went down. */
const PROBE_AFTER = 4;
const GIVE_UP_AFTER = 7;

export interface SocketHooks {
  event(type: string, data: unknown): void;
  /** The servers have arrived. */
  ready(): void;
}

/**
 * One login to the gateway. discord.js resumes it after a drop, but never gives up, and takes up to two minutes to
 * notice silence. So this class watches it, and ends it after too many tries or too long a silence.
 */
export class DiscordSocket {
  readonly client: Client;
  /** Why it ended: a SetupError if another login cannot help. Never rejects. */
  readonly ended: Promise<unknown>;
  up = false;
  #resolve: (reason: unknown) => void = () => {};
  #over = false;
  #manager: Manager | undefined;
  #socketOpen = false;
  #closes = 0;
  #resumes = 0;
  #quietPulses = 0;
  #sequence: number | null = null;
  readonly #pulse: NodeJS.Timeout;

  constructor(
    { token, apiUrl, voice }: DiscordSettings & { voice: boolean },
    hooks: SocketHooks,
    Sockets: Strategy = SimpleShardingStrategy,
  ) {
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    this.client = new Client({
      intents: voice ? [...INTENTS, Intent.GuildVoiceStates] : INTENTS,
      makeCache: NO_CACHES,
      sweepers: {},
      rest: restOptions(apiUrl),
      waitGuildTimeout: 3000,
      ws: { buildStrategy: (manager) => new Sockets(this.#watch(manager)) },
    });
    cacheOnlyServers(this.client);
    this.client.on(Events.Raw, ({ t: type, d: data, s: sequence }: { t: string; d: unknown; s: number }) => {
      if (this.#over) return;
      this.#sequence = sequence;
      this.#quietPulses = 0;
      if (type === "READY" || type === "RESUMED") {
        this.up = true;
        this.#closes = this.#resumes = 0;
      }
      hooks.event(type, data);
    });
    this.client.once(Events.ClientReady, () => this.#over || hooks.ready());
    this.client.on(Events.ShardDisconnect, ({ code }) => void this.end(fatalClose(code)));
    this.client.on(Events.Error, (error) => void this.end(error));
    this.client.login(token).catch((error) => this.end(error?.code === "TokenInvalid" ? badToken() : error));
    this.#pulse = setInterval(() => this.#check(), PULSE_MS);
  }

  send(payload: GatewaySendPayload): void {
    Promise.resolve(this.#manager?.send(0, payload)).catch((error) => this.end(error));
  }

  async end(reason?: unknown): Promise<void> {
    if (this.#over) return;
    this.#over = true;
    this.up = false;
    clearInterval(this.#pulse);
    this.#resolve(reason);
    this.client.rest.clearHashSweeper();
    this.client.rest.clearHandlerSweeper();
    if (this.#manager) stopDialling(this.#manager);
    // Destroying a socket that is still dialling would leave its error unhandled; that one is destroyed at its hello.
    if (!this.#socketOpen) return;
    const closed = new AbortController();
    void this.#destroy().then(() => closed.abort());
    await pause(1000, closed.signal);
  }

  #destroy(): Promise<void> {
    // It fails only on a socket that is already broken.
    return this.client.destroy().catch(() => {});
  }

  #watch(manager: Manager): Manager {
    this.#manager = manager;
    watchSocket(manager, {
      hello: () => {
        this.#socketOpen = true;
        if (this.#over) setImmediate(() => void this.#destroy());
      },
      heartbeat: () => {
        if (this.up) this.#quietPulses = 0;
      },
      closed: () => {
        if (this.up) this.#quietPulses = 0;
        this.up = this.#socketOpen = false;
        // Deferred, so that a fatal close code is reported as such.
        if (++this.#closes > MAX_TRIES) queueMicrotask(() => void this.end(new Error("the socket keeps closing")));
      },
      resuming: () => {
        this.up = false;
        if (++this.#resumes > MAX_TRIES) setImmediate(() => void this.end(new Error("every resume was refused")));
      },
    });
    return manager;
  }

  #check(): void {
    if (++this.#quietPulses >= GIVE_UP_AFTER) void this.end(new Error("the socket is silent"));
    else if (this.up && this.#quietPulses === PROBE_AFTER)
      this.send({ op: GatewayOpcodes.Heartbeat, d: this.#sequence });
  }
}
