import { randomUUID } from "node:crypto";
import type { Server } from "node:http";
import { GatewayIntentBits as Intent, GatewayOpcodes as Op } from "discord.js";
import { type WebSocket, WebSocketServer } from "ws";
import { BOT, TOKEN, user } from "./guild.ts";

interface Session {
  socket?: WebSocket;
  intents: number;
  sequence: number;
  /** The newest events, for a resume. */
  sent: { s: number; packet: string }[];
}

const REPLAYABLE = 1000;

function intentOf(type: string, inGuild: boolean): number {
  if (type.startsWith("MESSAGE_REACTION_"))
    return inGuild ? Intent.GuildMessageReactions : Intent.DirectMessageReactions;
  if (type.startsWith("MESSAGE_"))
    return inGuild ? Intent.GuildMessages | Intent.MessageContent : Intent.DirectMessages;
  if (type === "VOICE_STATE_UPDATE") return Intent.GuildVoiceStates;
  return /^(GUILD|THREAD)_/.test(type) ? Intent.Guilds : 0;
}

export class Gateway {
  /** How every resume is refused, if at all: by closing, by "invalid, try again" or by "invalid, start anew". */
  refuseResumes: "close" | "again" | "anew" | undefined;
  /** Answers every login with this close code. */
  refuseLogins: number | undefined;
  /** The bot asks to join a voice channel, or with null to leave. */
  onVoiceRequest: ((session: string, channel: string | null) => void) | undefined;
  readonly attempts = { sockets: 0, logins: 0, resumes: 0, heartbeats: 0 };
  readonly #server: WebSocketServer;
  readonly #sessions = new Map<string, Session>();
  readonly #mute = new WeakSet<WebSocket>();

  constructor(
    server: Server,
    readonly url: string,
    private readonly world: { guilds(): { id: string }[]; connected(): void; disconnected(): void },
  ) {
    this.#server = new WebSocketServer({ server }).on("connection", (socket) => this.#accept(socket));
  }

  get sockets(): number {
    return this.#server.clients.size;
  }

  get followsVoiceStates(): boolean {
    return [...this.#sessions.values()].some(({ intents }) => intents & Intent.GuildVoiceStates);
  }

  dispatch(type: string, data: { guild_id?: string } & Record<string, unknown>): void {
    const needed = intentOf(type, Boolean(data.guild_id));
    for (const session of this.#sessions.values())
      if ((session.intents & needed) === needed) this.#push(session, type, data);
  }

  /** Without a code, the sockets just break. */
  drop(code?: number): void {
    for (const socket of this.#server.clients) code ? socket.close(code) : socket.terminate();
  }

  silence(): void {
    for (const socket of this.#server.clients) this.#mute.add(socket);
  }

  #send(socket: WebSocket | undefined, packet: string | object): void {
    if (socket && !this.#mute.has(socket)) socket.send(typeof packet === "string" ? packet : JSON.stringify(packet));
  }

  #push(session: Session, t: string, d: object): void {
    const s = ++session.sequence;
    const packet = JSON.stringify({ op: Op.Dispatch, t, s, d });
    if (session.sent.push({ s, packet }) > 2 * REPLAYABLE) session.sent.splice(0, REPLAYABLE);
    this.#send(session.socket, packet);
  }

  #accept(socket: WebSocket): void {
    this.attempts.sockets++;
    socket.on("error", () => socket.terminate());
    socket.on("close", (code) => {
      for (const [id, session] of this.#sessions) {
        if (session.socket !== socket) continue;
        session.socket = undefined;
        if (code === 1000 || code === 1001) this.#sessions.delete(id);
        this.world.disconnected();
      }
    });
    socket.on("message", (packet) => {
      if (this.#mute.has(socket)) return;
      const { op, d } = JSON.parse(String(packet));
      if (op === Op.Heartbeat) {
        this.attempts.heartbeats++;
        this.#send(socket, { op: Op.HeartbeatAck });
      } else if (op === Op.VoiceStateUpdate) {
        for (const [id, session] of this.#sessions)
          if (session.socket === socket) this.onVoiceRequest?.(id, d.channel_id);
      } else if (d.token !== TOKEN) socket.close(4004);
      else if (op === Op.Identify) this.#identify(socket, d.intents);
      else if (op === Op.Resume) this.#resume(socket, d.session_id, d.seq);
    });
    this.#send(socket, { op: Op.Hello, d: { heartbeat_interval: 41_250 } });
  }

  #identify(socket: WebSocket, intents: number): void {
    this.attempts.logins++;
    if (this.refuseLogins) {
      socket.close(this.refuseLogins);
      return;
    }
    const [id, session] = [randomUUID(), { socket, intents, sequence: 0, sent: [] }];
    this.#sessions.set(id, session);
    this.#push(session, "READY", {
      user: user("self"),
      application: { id: BOT, flags: 0 },
      guilds: this.world.guilds().map(({ id }) => ({ id, unavailable: true })),
      session_id: id,
      resume_gateway_url: this.url,
    });
    // A pong shows that the bot has read all that came before the ping.
    const afterReading = (next: () => void) => socket.once("pong", next).ping();
    afterReading(() => {
      const withheld = intents & Intent.GuildVoiceStates ? {} : { voice_states: [] };
      for (const guild of this.world.guilds()) this.#push(session, "GUILD_CREATE", { ...guild, ...withheld });
      afterReading(() => this.world.connected());
    });
  }

  #resume(socket: WebSocket, id: string, seen: number): void {
    this.attempts.resumes++;
    const session = this.#sessions.get(id);
    if (this.refuseResumes === "close") socket.close(4000);
    else if (this.refuseResumes || !session)
      this.#send(socket, { op: Op.InvalidSession, d: this.refuseResumes === "again" });
    else {
      session.socket = socket;
      for (const { s, packet } of session.sent) if (s > seen) this.#send(socket, packet);
      this.#push(session, "RESUMED", {});
      this.world.connected();
    }
  }
}
