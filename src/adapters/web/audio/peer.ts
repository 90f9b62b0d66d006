import { lookup } from "node:dns/promises";
import type { DataChannel, PeerConnection, Track } from "node-datachannel";
import { installed } from "../../../base/optional-package.ts";
import type { RoomConnection, RoomListener } from "../../../channels/audio.ts";
import { loadOpus, OPUS_PACKAGE, type Opus } from "../../opus/codec.ts";
import { Playback } from "../../opus/playback.ts";
import { OPUS_PAYLOAD_TYPE, RtpWriter, rtpReader } from "./rtp.ts";

type WebRtc = typeof import("node-datachannel");

export async function loadWebRtc(): Promise<{ webRtc: WebRtc; opus: Opus }> {
  const webRtc = await installed(import("node-datachannel"), `node-datachannel@0.33.4 ${OPUS_PACKAGE}`, "Voice");
  return { webRtc, opus: await loadOpus() };
}

/** One browser's microphone and speakers, over WebRTC. It uses no STUN or TURN server. */
export class Peer {
  /** Resolves with this side's SDP, and with undefined if it is closed first. */
  readonly offer: Promise<string | undefined>;
  /** Resolves with whether sound came to flow. */
  readonly opened: Promise<boolean>;
  readonly #connection: PeerConnection;
  readonly #track: Track;
  /** It carries nothing. Its closing tells either side at once that the other has gone. */
  readonly #line: DataChannel;
  readonly #writer = new RtpWriter();
  readonly #closing = new AbortController();
  #playback?: Playback;
  #listener?: RoomListener;
  #hear?: (packet: Buffer) => void;

  static async at(host: string): Promise<Peer> {
    const { webRtc, opus } = await loadWebRtc();
    const isEverywhere = host === "0.0.0.0" || host === "::";
    return new Peer(webRtc, opus, isEverywhere ? undefined : (await lookup(host)).address);
  }

  private constructor(
    { PeerConnection, Audio }: WebRtc,
    private readonly opus: Opus,
    bindAddress: string | undefined,
  ) {
    const config = { iceServers: [], disableAutoNegotiation: true, ...(bindAddress && { bindAddress }) };
    const connection = new PeerConnection("threadhand", config);
    this.#connection = connection;
    const audio = new Audio("audio", "SendRecv");
    audio.addOpusCodec(OPUS_PAYLOAD_TYPE, "minptime=20;useinbandfec=1");
    audio.addSSRC(this.#writer.source, "threadhand", "threadhand", "voice");
    this.#track = connection.addTrack(audio);
    this.#line = connection.createDataChannel("call");
    this.offer = new Promise((resolve) => {
      connection.onGatheringStateChange((state) => state === "complete" && resolve(connection.localDescription()?.sdp));
      this.onClosed(() => resolve(undefined));
    });
    this.opened = new Promise((resolve) => {
      this.#line.onOpen(() => resolve(true));
      this.onClosed(() => resolve(false));
    });
    this.#track.onMessage((packet) => this.#hear?.(packet));
    this.#line.onClosed(() => this.close("The microphone was turned off."));
    connection.onStateChange((state) => {
      if (state === "disconnected" || state === "closed") this.close("The microphone was turned off.");
      if (state === "failed") this.close("The connection to the browser was lost.");
    });
    try {
      connection.setLocalDescription("offer");
    } catch {
      // The address could not be bound, which the missing offer tells.
      this.close();
    }
  }

  get isInCall(): boolean {
    return this.#listener !== undefined;
  }

  onClosed(listener: () => void): void {
    if (this.#closing.signal.aborted) listener();
    else this.#closing.signal.addEventListener("abort", listener);
  }

  /** Throws if it is not an answer. Its addresses are left out, so the bot sends only to whoever reaches it first. */
  accept(answer: string): void {
    const lines = answer.split(/[\r\n]+/).filter((line) => !/candidate/i.test(line));
    this.#connection.setRemoteDescription(lines.join("\r\n"), "answer");
  }

  /** Makes it a room in which `user` is alone. */
  join(user: string, listener: RoomListener): RoomConnection {
    const [read, decode] = [rtpReader(), this.opus.decoder()];
    let isWanted = false;
    this.#hear = (packet) => {
      const frame = read(packet);
      const pcm = frame && isWanted && decode(frame);
      if (pcm) listener.audio(user, pcm);
    };
    const playback = new Playback(this.opus, {
      ready: () => this.#track.isOpen(),
      send: (frame) => this.#send(frame),
      drained: () => listener.drained(),
      paused: () => this.#writer.pause(),
    });
    this.#playback = playback;
    this.#listener = listener;
    listener.present([user]);
    return {
      listenTo(users) {
        isWanted = users.includes(user);
      },
      play: (pcm) => playback.play(pcm),
      clear: () => playback.clear(),
      leave: async () => this.close(),
    };
  }

  #send(frame: Buffer): void {
    try {
      this.#track.sendMessageBinary(this.#writer.packet(frame));
    } catch {
      // Another thread has just closed the track, and the news of that is on its way.
    }
  }

  /** With `why`, the room's listener is told. */
  close(why?: string): void {
    if (this.#closing.signal.aborted) return;
    const listener = this.#listener;
    [this.#listener, this.#hear] = [undefined, undefined];
    this.#closing.abort();
    this.#playback?.close();
    for (const part of [this.#line, this.#track, this.#connection]) part.close();
    if (why) listener?.ended(why);
  }
}
