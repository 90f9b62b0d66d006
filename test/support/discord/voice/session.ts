import { randomBytes, randomUUID } from "node:crypto";
import { createSocket, type RemoteInfo } from "node:dgram";
import { once } from "node:events";
import type { WebSocket } from "ws";
import { BOT } from "../guild.ts";
import { u16 } from "./external-sender.ts";
import { Group } from "./group.ts";
import { Op } from "./opcodes.ts";
import { ENCRYPTION, open, seal } from "./rtp.ts";

export const SILENCE = Buffer.of(0xf8, 0xff, 0xfe);
const BOT_SSRC = 1;
const DISCOVERY_BYTES = 74;
const AUDIO = 0;

/** The bot's session at the voice server, from VOICE_SERVER_UPDATE until it leaves or is given another. */
export class VoiceSession {
  readonly token = randomUUID();
  readonly group: Group;
  socket: WebSocket | undefined;
  /** Whether the bot's picture has its green ring. */
  speaking = false;
  readonly #key = randomBytes(32);
  readonly #udp = createSocket("udp4");
  readonly #bound = once(this.#udp.bind(0, "127.0.0.1"), "listening");
  /** For a resume. */
  readonly #sent: (Buffer | string)[] = [];
  readonly #ssrcs = new Map<string, number>();
  #bot: RemoteInfo | undefined;
  #counter = BOT_SSRC;
  #described = false;

  constructor(
    readonly channel: string,
    /** The main socket's session, which the bot must name. */
    readonly id: string,
    private readonly hear: (frame: Buffer) => void,
  ) {
    this.group = new Group(channel, (op, data) => this.send(op, data));
    this.#udp.on("message", (packet, from) => this.#onDatagram(packet, from));
  }

  send(op: number, d: object): void {
    const seq = this.#sent.length + 1;
    const message = Buffer.isBuffer(d) ? Buffer.concat([u16(seq), Buffer.of(op), d]) : JSON.stringify({ op, d, seq });
    this.#sent.push(message);
    this.socket?.send(message);
  }

  async identify(socket: WebSocket): Promise<void> {
    this.socket = socket;
    await this.#bound;
    this.send(Op.Ready, { ssrc: BOT_SSRC, ip: "127.0.0.1", port: this.#udp.address().port, modes: [ENCRYPTION] });
  }

  resume(socket: WebSocket, seen: number): void {
    this.socket = socket;
    socket.send(JSON.stringify({ op: Op.Resumed, d: null }));
    for (const message of this.#sent.slice(seen)) socket.send(message);
  }

  onMessage(op: number, d: Buffer & { speaking: number; transition_id: number }): void {
    if (op === Op.SelectProtocol) {
      this.#described = true;
      for (const user of this.#ssrcs.keys()) this.#introduce(user);
      this.send(Op.SessionDescription, { mode: ENCRYPTION, secret_key: [...this.#key], dave_protocol_version: 1 });
      this.group.announceSender();
    } else if (op === Op.KeyPackage) this.group.onKeyPackage(d);
    else if (op === Op.TransitionReady) this.send(Op.ExecuteTransition, d);
    else if (op === Op.Speaking) this.speaking = Boolean(d.speaking);
  }

  join(user: string): void {
    this.#ssrcs.set(user, ++this.#counter);
    if (this.#described) this.#introduce(user);
    this.group.join(user);
  }

  leave(user: string): void {
    if (!this.#ssrcs.delete(user)) return;
    if (this.#described) this.send(Op.ClientDisconnect, { user_id: user });
    this.group.leave(user);
  }

  /** Forwards one Opus frame of a person's. Silence is never encrypted end to end. */
  forward(user: string, frame: Buffer, endToEnd = !frame.equals(SILENCE)): void {
    const [ssrc, keys] = [this.#ssrcs.get(user), this.group.people.get(user)];
    if (ssrc && this.group.formed)
      this.sendDatagram(seal(this.#key, ssrc, ++this.#counter, endToEnd ? keys.encryptOpus(frame) : frame));
  }

  /** One that names the person as its sender, but has another key. */
  forwardDamaged(user: string): void {
    this.sendDatagram(seal(randomBytes(32), this.#ssrcs.get(user) as number, 0, SILENCE));
  }

  sendDatagram(packet: Buffer): void {
    if (this.#bot) this.#udp.send(packet, this.#bot.port, "127.0.0.1");
  }

  close(code: number): void {
    this.socket?.close(code);
    this.#bot = undefined;
    this.speaking = false;
    this.#udp.removeAllListeners("message");
    void this.#bound.then(() => setImmediate(() => this.#udp.close()));
  }

  #introduce(user: string): void {
    this.send(Op.ClientsConnect, { user_ids: [user] });
    this.send(Op.Speaking, { user_id: user, ssrc: this.#ssrcs.get(user), speaking: 1 });
  }

  #onDatagram(packet: Buffer, from: RemoteInfo): void {
    if (packet.length === DISCOVERY_BYTES && packet.readUInt16BE() === 1) {
      this.#bot = from;
      const answer = Buffer.concat([u16(2), packet.subarray(2, 8), Buffer.from(from.address)], DISCOVERY_BYTES - 2);
      this.sendDatagram(Buffer.concat([answer, u16(from.port)]));
    } else if (packet.length > 8) this.#onFrame(open(this.#key, packet));
  }

  /** As a client does, it drops what the group's keys do not open. */
  #onFrame(frame: Buffer): void {
    const [listener] = this.group.people.values();
    let opened: Buffer;
    try {
      opened = frame.equals(SILENCE) ? frame : listener.decrypt(BOT, AUDIO, frame);
    } catch {
      return;
    }
    this.hear(opened);
  }
}
