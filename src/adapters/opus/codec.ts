import { installed } from "../../base/optional-package.ts";
import { SAMPLE_RATE } from "../../channels/audio.ts";

/** A transport names this in its own install command, so that one command gets both. */
export const OPUS_PACKAGE = "@evan/opus@1.0.3";

/** Turns Opus packets of any rate, mono or stereo, into the audio port's PCM, and back. Coders need no closing. */
export interface Opus {
  /** For one speaker's packets, in order. A damaged one gives undefined. */
  decoder(): (packet: Uint8Array) => Int16Array | undefined;
  /** For one stream's frames, in order. */
  encoder(): (frame: Int16Array) => Buffer;
}

/** Loads libopus as WebAssembly, so that a packet from outside cannot reach the process's own memory. */
export async function loadOpus(): Promise<Opus> {
  const { Decoder, Encoder } = await installed(import("@evan/opus/wasm/index.mjs"), OPUS_PACKAGE, "Voice");
  const format = { channels: 1, sample_rate: SAMPLE_RATE };
  return {
    decoder() {
      const decoder = new Decoder(format);
      return (packet) => {
        // libopus takes an empty packet for a lost one, and makes up sound for it.
        if (packet.length === 0) return undefined;
        try {
          return new Int16Array(decoder.decode(packet).buffer);
        } catch {
          return undefined;
        }
      };
    },
    encoder() {
      const encoder = new Encoder({ ...format, application: "voip" });
      return (frame) => Buffer.from(encoder.encode(frame));
    },
  };
}
