import type { Rate } from "../adapter.ts";

// A budget this small, such as one thread's, has nothing to spare as headroom.
const SMALL_LIMIT = 5;
// Frames space out as the budget fills, and settle a little under what they may use.
const FRAME_SPACING = 1.2;

/** One sliding budget. A call counts from when it ends, so that network delay can never bunch calls up. */
export class RateWindow {
  /** Places kept for the last edits of open drafts. */
  held = 0;
  readonly #endedAt: number[] = [];
  #inFlight = 0;
  #blockedUntil = 0;
  #lastFrameAt = 0;

  constructor(private readonly rate: Rate) {}

  /** When `places` more will fit. Infinity if that depends on a call or a draft ending first. */
  roomAt(now: number, places: number, headroom: number): number {
    this.#expire(now);
    const excess = this.#taken + places - this.#ceiling(headroom);
    const freeAt = excess > 0 ? (this.#endedAt[excess - 1] ?? Number.POSITIVE_INFINITY) + this.rate.perMs : 0;
    return Math.max(freeAt, this.#blockedUntil);
  }

  nextFrameAt(headroom: number): number {
    const ceiling = this.#ceiling(headroom);
    return this.#lastFrameAt + (this.#taken / ceiling) * (this.rate.perMs / ceiling) * FRAME_SPACING;
  }

  begin(frameAt: number | undefined): void {
    this.#inFlight++;
    this.#lastFrameAt = frameAt ?? this.#lastFrameAt;
  }

  end(usedAt: number | undefined): void {
    this.#inFlight--;
    if (usedAt !== undefined) this.#endedAt.push(usedAt);
  }

  get blockedUntil(): number {
    return this.#blockedUntil;
  }

  block(until: number): void {
    this.#blockedUntil = Math.max(this.#blockedUntil, until);
  }

  isIdle(now: number): boolean {
    this.#expire(now);
    return this.#taken === 0 && this.#blockedUntil <= now;
  }

  get #taken(): number {
    return this.#endedAt.length + this.#inFlight + this.held;
  }

  #ceiling(headroom: number): number {
    const { limit } = this.rate;
    return limit - Math.floor(Math.max(0, limit - SMALL_LIMIT) * headroom);
  }

  #expire(now: number): void {
    while ((this.#endedAt[0] ?? now) + this.rate.perMs <= now) this.#endedAt.shift();
  }
}
