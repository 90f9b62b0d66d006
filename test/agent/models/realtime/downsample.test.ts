import { expect, test } from "vitest";
import { downsampler } from "../../../../src/agent/models/realtime/downsample.ts";
import { bytesOf, loudness } from "../../../support/speech.ts";

const tone = (hertz: number, rate: number, lateMs = 0) =>
  Int16Array.from({ length: rate }, (_, at) => 10_000 * Math.sin(2 * Math.PI * hertz * (at / rate - lateMs / 1000)));
const samplesOf = (pcm: Buffer) => new Int16Array(Uint8Array.from(pcm).buffer);

test.each([310, 3100, 6100])("a tone of %i Hz keeps its pitch and level", (hertz) => {
  const output = samplesOf(downsampler()(bytesOf(tone(hertz, 24_000))));
  const ideal = tone(hertz, 16_000, 1);
  expect(output).toHaveLength(16_000);
  expect(loudness(output.map((sample, at) => sample - ideal[at]).subarray(100))).toBeLessThan(50);
});

test("a tone that 16 kHz cannot hold is removed, and does not come back lower", () => {
  expect(loudness(samplesOf(downsampler()(bytesOf(tone(9000, 24_000)))).subarray(100))).toBeLessThan(50);
});

test("pieces of any size, also half a sample, give the same stream", () => {
  const input = bytesOf(tone(440, 24_000));
  const next = downsampler();
  const pieces: Buffer[] = [];
  for (let at = 0, size = 0; at < input.length; at += size++) pieces.push(next(input.subarray(at, at + size)));
  expect(Buffer.concat(pieces).equals(downsampler()(input))).toBe(true);
});
