/** A windowed sinc at 48 kHz, which is twice the one rate and three times the other. It passes up to about 7 kHz. */
const REACH = 48;
const TAPS = Array.from({ length: 2 * REACH + 1 }, (_, at) => {
  const [x, cutoff] = [at - REACH, 7000 / 48_000];
  const sinc = x ? Math.sin(2 * Math.PI * cutoff * x) / (Math.PI * x) : 2 * cutoff;
  return 2 * sinc * (0.54 + 0.46 * Math.cos((Math.PI * x) / REACH));
});

/** Turns a stream of 24 kHz samples into 16 kHz, 1 ms late. How the stream is cut into pieces changes nothing. */
export function downsampler(): (pcm: Buffer) => Buffer {
  let kept = Buffer.alloc(REACH * 2);
  /** Where the next sample's taps begin in `kept`, counted at 48 kHz. */
  let start = 0;
  return (pcm) => {
    const input = Buffer.concat([kept, pcm]);
    const end = (input.length >> 1) * 2 - 2 * REACH;
    const output = Buffer.alloc(Math.max(0, Math.ceil((end - start) / 3)) * 2);
    for (let at = 0; start < end; start += 3, at += 2) {
      let sum = 0;
      // Only even places hold a sample, and such a place is also that sample's offset in bytes.
      for (let tap = start % 2; tap < TAPS.length; tap += 2) sum += input.readInt16LE(start + tap) * (TAPS[tap] ?? 0);
      output.writeInt16LE(Math.max(-32_768, Math.min(32_767, Math.round(sum))), at);
    }
    kept = input.subarray(start - (start % 2));
    start %= 2;
    return output;
  };
}
