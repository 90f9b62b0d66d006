import { expect, test } from "vitest";
import { rtpReader } from "../../../src/adapters/web/audio/rtp.ts";

const packet = (flagsAndType: string, sequence: string, rest: string) =>
  Buffer.from(`${flagsAndType}${sequence}${"00".repeat(8)}${rest}`, "hex");

test("sound is taken in order, across the wrap of its numbers, without headers and padding", () => {
  const read = rtpReader();
  const frames = [
    packet("806f", "fffe", "01"),
    packet("80c8", "ffff", "ee"), // An RTCP report.
    packet("806f", "0001", "02"),
    packet("806f", "0000", "ee"), // Late.
    packet("806f", "0001", "ee"), // A repeat.
    packet("b16f", "0002", "eeeeeeeebede0001eeeeeeee030002"), // With a source, an extension and padding.
    packet("906f", "0003", "be"), // Cut short.
    packet("a06f", "0004", "eeff"), // More padding than packet.
    Buffer.alloc(3),
  ].flatMap((each) => read(each)?.toString("hex") ?? []);
  expect(frames).toEqual(["01", "02", "03"]);
});
