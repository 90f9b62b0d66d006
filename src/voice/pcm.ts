import { SAMPLE_RATE } from "../channels/audio.ts";

/** The root mean square from which sound counts as a voice: about 42 dB below full scale. */
const VOICE_LEVEL = 250;

export const msOf = (pcm: Int16Array): number => (pcm.length * 1000) / SAMPLE_RATE;

export const silence = (ms: number): Int16Array => new Int16Array((ms * SAMPLE_RATE) / 1000);

export function hasVoice(pcm: Int16Array): boolean {
  let energy = 0;
  for (const sample of pcm) energy += sample * sample;
  return energy > pcm.length * VOICE_LEVEL ** 2;
}

export const toBytes = (pcm: Int16Array): Buffer => Buffer.from(pcm.buffer, pcm.byteOffset, pcm.byteLength);

/** A copy, since the bytes may start at an odd offset. */
export const toSamples = (bytes: Buffer): Int16Array =>
  new Int16Array(new Uint8Array(bytes).buffer, 0, Math.floor(bytes.length / 2));
