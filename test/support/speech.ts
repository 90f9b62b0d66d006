import { execFileSync } from "node:child_process";

const WAV_HEADER_BYTES = 44;
const made = new Map<string, Int16Array>();

/** A text as espeak-ng says it: mono, at 24 kHz unless another rate is given, with no silence added. */
export function speech(text: string, rate = 24_000): Int16Array {
  const known = made.get(`${rate} ${text}`);
  if (known) return known;
  // Short pauses at punctuation would otherwise be long enough to end an utterance.
  const input = text.replace(/[^\p{L}\p{N}']+/gu, " ").trim() || "hm";
  const wav = execFileSync("espeak-ng", ["--stdout", "--stdin", "-z"], { input, maxBuffer: 2 ** 27 });
  const step = wav.readUInt32LE(24) / rate;
  const last = ((wav.length - WAV_HEADER_BYTES) >> 1) - 1;
  const sample = (at: number) => wav.readInt16LE(WAV_HEADER_BYTES + 2 * Math.min(at, last));
  const samples = Int16Array.from({ length: Math.floor(last / step) }, (_, at) => {
    const [whole, part] = [Math.floor(at * step), (at * step) % 1];
    return sample(whole) * (1 - part) + sample(whole + 1) * part;
  });
  made.set(`${rate} ${text}`, samples);
  return samples;
}

export const bytesOf = (samples: Int16Array): Buffer =>
  Buffer.from(samples.buffer, samples.byteOffset, samples.byteLength);

/** The root mean square. Speech is in the thousands. */
export const loudness = (samples: Int16Array): number =>
  Math.sqrt(samples.reduce((sum, sample) => sum + sample * sample, 0) / (samples.length || 1));
