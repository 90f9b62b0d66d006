import { randomInt } from "node:crypto";
import { FRAME_MS } from "../../opus/playback.ts";

export const OPUS_PAYLOAD_TYPE = 111;
const HEADER_BYTES = 12;
/** Opus is always timed at 48 kHz, whatever its own rate. */
const TICKS_PER_MS = 48;

/** Takes the Opus out of one stream's RTP packets. Anything else, and a packet that comes late or twice, gives undefined. */
export function rtpReader(): (packet: Buffer) => Buffer | undefined {
  let latest: number | undefined;
  return (packet) => {
    if (packet.length <= HEADER_BYTES) return undefined;
    const flags = packet.readUInt8(0);
    // RTCP shares the port, and has other numbers in the place of the type.
    if (flags >> 6 !== 2 || (packet.readUInt8(1) & 0x7f) !== OPUS_PAYLOAD_TYPE) return undefined;
    const sequence = packet.readUInt16BE(2);
    const ahead = latest === undefined ? 1 : (sequence - latest) & 0xffff;
    if (ahead === 0 || ahead >= 0x8000) return undefined;
    latest = sequence;

    let start = HEADER_BYTES + 4 * (flags & 0x0f);
    const hasExtension = flags & 0x10;
    if (hasExtension) start += 4 + (start + 4 <= packet.length ? 4 * packet.readUInt16BE(start + 2) : 0);
    const end = packet.length - (flags & 0x20 ? packet.readUInt8(packet.length - 1) : 0);
    return start < end ? packet.subarray(start, end) : undefined;
  };
}

/** Wraps one stream's Opus frames in RTP. */
export class RtpWriter {
  readonly source = randomInt(1, 2 ** 31);
  readonly #began = performance.now();
  #sequence = randomInt(2 ** 15);
  #ms = 0;
  #isPaused = true;

  /** The next frame's time then shows the gap, or the browser would take that frame for very late. */
  pause(): void {
    this.#isPaused = true;
  }

  packet(frame: Buffer): Buffer {
    const sinceBegan = Math.round((performance.now() - this.#began) / FRAME_MS) * FRAME_MS;
    this.#ms = Math.max(this.#ms + FRAME_MS, this.#isPaused ? sinceBegan : 0);
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt8(0x80, 0);
    header.writeUInt8(OPUS_PAYLOAD_TYPE | (this.#isPaused ? 0x80 : 0), 1);
    header.writeUInt16BE(this.#sequence++ % 2 ** 16, 2);
    header.writeUInt32BE((this.#ms * TICKS_PER_MS) % 2 ** 32, 4);
    header.writeUInt32BE(this.source, 8);
    this.#isPaused = false;
    return Buffer.concat([header, frame]);
  }
}
