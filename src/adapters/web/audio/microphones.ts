import { SetupError } from "../../../base/errors.ts";
import { randomId } from "../../../base/ids.ts";
import type { Target } from "../../../base/place.ts";
import { PlatformError } from "../../../channels/adapter.ts";
import type { AudioPort, RoomListener, VoiceRoom } from "../../../channels/audio.ts";
import { type Actions, BadAction } from "../inbound.ts";
import type { CallAnswer, CallOffer, CallReply, CallRequest } from "../protocol.ts";
import type { Peer } from "./peer.ts";

const MOST_MICROPHONES = 10;
/** From the offer until sound flows. */
const CONNECT_MS = 20_000;
const BROKEN = "The connection for the sound broke as it was being made. Press the microphone again.";

interface Microphone extends CallRequest {
  room: VoiceRoom;
  peer: Peer;
  /** It is "joining" while the bot considers its `/voice`. */
  step: "offered" | "answered" | "joining" | "done";
  timedOut?: boolean;
}

/** The browsers whose microphone is on. Each is a room of its own, which the bot joins by an ordinary `/voice`. */
export class Microphones implements AudioPort {
  readonly #all = new Map<string, Microphone>();

  constructor(
    private readonly host: string,
    private readonly hasVoice: (channel: string) => boolean,
  ) {}

  async offer(request: CallRequest): Promise<CallOffer> {
    if (!this.hasVoice(request.channel)) {
      throw new BadAction("Voice is off in this channel. Name a realtime model under `voice` in the config.");
    }
    const { Peer } = await import("./peer.ts");
    const peer = await Peer.at(this.host).catch((error) => {
      throw error instanceof SetupError ? new BadAction(error.message) : error;
    });
    if (this.#all.size >= MOST_MICROPHONES) {
      peer.close();
      throw new BadAction(`${MOST_MICROPHONES} microphones are on already. Turn one off, then try again.`);
    }
    const call = randomId();
    const room = { id: `web:microphone-${call}`, name: "the browser", group: call };
    const microphone: Microphone = { ...request, room, peer, step: "offered" };
    this.#all.set(call, microphone);
    peer.onClosed(() => this.#all.delete(call));
    const timer = setTimeout(() => {
      microphone.timedOut = true;
      peer.close();
    }, CONNECT_MS);
    void peer.opened.then(() => clearTimeout(timer));
    const offer = await peer.offer;
    if (!offer) throw new BadAction(`The bot could not open a UDP port at ${this.host}. Check web.audioHost.`);
    return { call, offer };
  }

  /** Resolves once the bot is listening, or with a notice of why it is not. */
  async connect({ call, answer }: CallAnswer, actions: Actions): Promise<CallReply> {
    const microphone = this.#all.get(call);
    if (microphone?.step !== "offered") throw new BadAction("That call is over. Press the microphone again.");
    const { peer, user, channel, thread } = microphone;
    microphone.step = "answered";
    try {
      try {
        peer.accept(answer);
      } catch {
        throw new BadAction("The browser's answer could not be read. Reload the page and try again.");
      }
      if (!(await peer.opened)) {
        if (!microphone.timedOut) return { broken: true, notice: [BROKEN] };
        throw new BadAction(
          `The browser could not reach the bot by UDP at ${this.host}. Set web.audioHost to an address that it can reach; a proxy or tunnel carries no sound.`,
        );
      }
      microphone.step = "joining";
      const reply = await actions.say({ id: call, user, channel, thread, text: "/voice join" }, []);
      return peer.isInCall ? { thread: reply.thread ?? thread } : reply;
    } finally {
      microphone.step = "done";
      if (!peer.isInCall) peer.close();
    }
  }

  async roomOf(user: string, near: Target): Promise<VoiceRoom | undefined> {
    const isAsking = (each: Microphone) =>
      each.step === "joining" && each.user === user && each.channel === near.channel && each.thread === near.thread;
    const microphone = [...this.#all.values()].find(isAsking);
    // Two tabs may ask at once, and each must get its own.
    if (microphone) microphone.step = "done";
    return microphone?.room;
  }

  async join(room: VoiceRoom, listener: RoomListener) {
    const microphone = this.#all.get(room.group);
    if (!microphone) throw new PlatformError("gone", "The microphone was turned off. Press it again.");
    return microphone.peer.join(microphone.user, listener);
  }

  close(): void {
    for (const { peer } of this.#all.values()) peer.close("The chat is shutting down.");
  }
}
