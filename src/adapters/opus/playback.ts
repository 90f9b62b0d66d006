import { SAMPLE_RATE } from "../../channels/audio.ts";
import type { Opus } from "./codec.ts";

export const FRAME_MS = 20;
const FRAME_SAMPLES = (SAMPLE_RATE * FRAME_MS) / 1000;
/** After a stall, more than this in one burst would only fill the listener's buffer, which `clear` cannot empty. */
const MOST_CATCH_UP_MS = 60;

const SILENCE = Buffer.of(0xf8, 0xff, 0xfe);
/** Sent after speech, so that the far end does not take the pause for lost packets and make up sound. */
const SILENT_FRAMES = 5;

interface Outlet {
  /** While this is false, the sound waits. */
  ready(): boolean;
  /** Takes one packet of `FRAME_MS`. Must not throw. */
  send(packet: Buffer): void;
  /** All that was given to `play` has been sent. */
  drained(): void;
  /** No packet follows until the next `play`. */
  paused?(): void;
}

/** Sends queued PCM as Opus packets, at the pace at which it is spoken. It keeps no timer while it is silent. */
export class Playback {
  readonly #encode: (frame: Int16Array) => Buffer;
  #pieces: Int16Array[] = [];
  #samples = 0;
  #silentFramesOwed = 0;
  #dueAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(
    opus: Opus,
    private readonly outlet: Outlet,
  ) {
    this.#encode = opus.encoder();
  }

  play(pcm: Int16Array): void {
    if (this.#closed || pcm.length === 0) return;
    this.#pieces.push(pcm);
    this.#samples += pcm.length;
    if (this.#timer) return;
    // Less than a frame is probably the start of more, and padding it would put a gap in a word.
    this.#dueAt = performance.now() + (this.#samples < FRAME_SAMPLES ? FRAME_MS : 0);
    this.#schedule();
  }

  /** Drops what is queued, and returns its length in milliseconds. */
  clear(): number {
    const unheardMs = (this.#samples * 1000) / SAMPLE_RATE;
    this.#pieces = [];
    this.#samples = 0;
    return unheardMs;
  }

  close(): void {
    this.#closed = true;
    this.clear();
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    this.#timer = setTimeout(() => this.#tick(), Math.max(0, this.#dueAt - performance.now()));
  }

  #tick(): void {
    if (this.#samples === 0 && this.#silentFramesOwed === 0) {
      this.#timer = undefined;
      this.outlet.paused?.();
      return;
    }
    this.#dueAt = Math.max(this.#dueAt, performance.now() - MOST_CATCH_UP_MS) + FRAME_MS;
    this.#schedule();
    if (this.#samples === 0) {
      this.#silentFramesOwed--;
      if (this.outlet.ready()) this.outlet.send(SILENCE);
    } else if (this.outlet.ready()) {
      this.#silentFramesOwed = SILENT_FRAMES;
      this.outlet.send(this.#encode(this.#takeFrame()));
      if (this.#samples === 0) this.outlet.drained();
    }
  }

  #takeFrame(): Int16Array {
    const frame = new Int16Array(FRAME_SAMPLES);
    let filled = 0;
    for (let piece = this.#pieces[0]; piece && filled < FRAME_SAMPLES; piece = this.#pieces[0]) {
      const part = piece.subarray(0, FRAME_SAMPLES - filled);
      frame.set(part, filled);
      filled += part.length;
      if (part.length === piece.length) this.#pieces.shift();
      else this.#pieces[0] = piece.subarray(part.length);
    }
    this.#samples -= filled;
    return frame;
  }
}
