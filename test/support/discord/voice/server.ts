import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Decoder, Encoder } from "@evan/opus/wasm/index.mjs";
import { PermissionFlagsBits as Can, ChannelType } from "discord.js";
import { onTestFinished } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import { until } from "../../thread.ts";
import { type Author, BOT, GUILD, nameOf, USERS } from "../guild.ts";
import type { Guilds } from "../guilds.ts";
import { Op } from "./opcodes.ts";
import { SILENCE, VoiceSession } from "./session.ts";
import { trustedCertificate } from "./tls.ts";

export const [BRIDGE, LOUNGE, STAGE] = ["900000000000000401", "900000000000000402", "900000000000000403"];
const FRAME_SAMPLES = 480;
const [AUTHENTICATION_FAILED, DISCONNECTED, NEEDS_DAVE] = [4004, 4014, 4017];

/** The usual server's voice channels, their voice server, and what people do there. Sound is mono PCM at 24 kHz. */
class Voice {
  endpoint = "";
  session: VoiceSession | undefined;
  /** Closes every new voice socket with this code. */
  refuseWith: number | undefined;
  readonly attempts = { joins: 0, resumes: 0 };
  /** Each frame of the bot's speech that a person's client could play. */
  readonly heard: Int16Array[] = [];
  readonly #decoder = new Decoder({ channels: 1, sample_rate: 24_000 });

  constructor(private readonly discord: Guilds) {}

  /** The voice channel that the bot is shown in. */
  get botChannel(): string | undefined {
    return this.discord.voiceStates.get(BOT)?.channel_id;
  }

  /** Somebody joins, leaves (null) or is moved. For "self", a moderator does it. */
  move(name: Author, channel: string | null, flags = {}): void {
    const [user, before] = [USERS[name], this.discord.voiceStates.get(USERS[name])];
    this.#show(user, channel, before?.session_id ?? name, flags);
    if (before?.channel_id === channel) return;
    if (name === "self") this.#hangUp();
    else if (channel === this.session?.channel) this.session.join(user);
    else this.session?.leave(user);
  }

  /** Resolves once the bot has the keys, and has read all that the voice server sent. */
  async settled(): Promise<VoiceSession> {
    const session = await until(() => this.session?.group.formed && this.session.socket && this.session);
    session.socket?.ping();
    await once(session.socket as WebSocket, "pong");
    return session;
  }

  /** Speaks at the real pace, in stereo at 48 kHz as clients do. Resolves when all has been sent. */
  async say(name: Author, pcm: Int16Array, { endToEnd = true } = {}): Promise<void> {
    const session = await this.settled();
    const encoder = new Encoder({ channels: 2, sample_rate: 48_000, application: "voip" });
    const began = performance.now();
    for (let at = 0; at < pcm.length; at += FRAME_SAMPLES) {
      const frame = Int16Array.from({ length: 4 * FRAME_SAMPLES }, (_, i) => pcm[at + (i >> 2)] ?? 0);
      session.forward(USERS[name], Buffer.from(encoder.encode(frame)), endToEnd);
      await sleep(Math.max(0, began + (at + FRAME_SAMPLES) / 24 - performance.now()));
    }
    for (let i = 0; i < 5; i++) session.forward(USERS[name], SILENCE);
  }

  /** The bot's request on the main socket. */
  onRequest(mainSession: string, channel: string | null): void {
    if (channel) this.attempts.joins++;
    this.#hangUp();
    this.#show(BOT, channel, mainSession);
    if (!channel) return;
    const session = new VoiceSession(channel, mainSession, (frame) => {
      if (!frame.equals(SILENCE)) this.heard.push(new Int16Array(this.#decoder.decode(frame).buffer));
    });
    this.session = session;
    for (const { user_id, channel_id } of this.discord.voiceStates.values())
      if (channel_id === channel && user_id !== BOT) session.join(user_id);
    this.discord.gateway.dispatch("VOICE_SERVER_UPDATE", {
      guild_id: GUILD,
      token: session.token,
      endpoint: this.endpoint,
    });
  }

  accept(socket: WebSocket): void {
    socket.on("error", () => socket.terminate());
    socket.on("close", () => {
      if (this.session?.socket === socket) this.session.socket = undefined;
    });
    socket.on("message", (message: Buffer, binary) => {
      const { op, d } = binary ? { op: message[0], d: message.subarray(1) } : JSON.parse(String(message));
      const { session } = this;
      if (op === Op.Heartbeat) socket.send(JSON.stringify({ op: Op.HeartbeatAck, d: { t: d.t } }));
      else if (session?.socket === socket) session.onMessage(op, d);
      else if (this.refuseWith) socket.close(this.refuseWith);
      else if (!session || d.token !== session.token || d.session_id !== session.id)
        socket.close(AUTHENTICATION_FAILED);
      else if (op === Op.Resume) {
        this.attempts.resumes++;
        session.resume(socket, d.seq_ack);
      } else if (d.max_dave_protocol_version) void session.identify(socket);
      else socket.close(NEEDS_DAVE);
    });
    socket.send(JSON.stringify({ op: Op.Hello, d: { heartbeat_interval: 13_750 } }));
  }

  close(): void {
    this.discord.gateway.onVoiceRequest = undefined;
    this.#hangUp();
  }

  #hangUp(): void {
    this.session?.close(DISCONNECTED);
    this.session = undefined;
  }

  #show(user_id: string, channel_id: string | null, session_id: string, flags = {}): void {
    const state = { user_id, session_id, mute: false, deaf: false, suppress: false, ...flags };
    if (channel_id) this.discord.voiceStates.set(user_id, { ...state, channel_id });
    else this.discord.voiceStates.delete(user_id);
    const member = this.discord.member(nameOf(user_id) as Author);
    this.discord.gateway.dispatch("VOICE_STATE_UPDATE", { ...state, channel_id, guild_id: GUILD, member });
  }
}

/** Gives a Discord test server voice channels, and the bot the right to speak. Call it before the bot connects. */
export async function startVoice(discord: Guilds) {
  const voice = new Voice(discord);
  const https = createServer(trustedCertificate());
  const sockets = new WebSocketServer({ server: https }).on("connection", (socket) => voice.accept(socket));
  await once(https.listen(0, "127.0.0.1"), "listening");
  voice.endpoint = `127.0.0.1:${(https.address() as AddressInfo).port}`;
  for (const [id, name, type] of [
    [BRIDGE, "Bridge", ChannelType.GuildVoice],
    [LOUNGE, "Lounge", ChannelType.GuildVoice],
    [STAGE, "Stage", ChannelType.GuildStageVoice],
  ] as const)
    discord.channelsById.set(id, { id, name, type, guild_id: GUILD, bitrate: 64_000, user_limit: 0 });
  discord.botPermissions |= Can.Speak;
  discord.gateway.onVoiceRequest = (session, channel) => voice.onRequest(session, channel);
  onTestFinished(() => {
    voice.close();
    for (const socket of sockets.clients) socket.terminate();
    https.close();
  });
  return voice;
}
