import type { Rate } from "../adapter.ts";

/** A limit this small, such as one thread's, has nothing to spare as headroom. */
const SMALL_LIMIT = 5;
/** Redraws slow down as the window fills. This factor keeps them a little under their share. */
const REDRAW_SPACING = 1.2;

/** The calls made under one rate limit. Each counts from when it ends, so that network delay cannot bunch them up. */
export class RateWindow {
  /** How many open drafts have reserved their last edit here. */
  reserved = 0;
  /** The platform has asked for no calls before this time. */
  blockedUntil = 0;
  readonly #endedAt: number[] = [];
  #inFlight = 0;
  #lastRedrawAt = 0;

  constructor(private readonly rate: Rate) {}

  /** When there will be room for so many more calls. Infinity if a call or a draft must end first. */
  roomAt(now: number, calls: number, headroom = 0): number {
    this.#expire(now);
    const excess = this.#taken + calls - this.#ceiling(headroom);
    const freeAt = excess > 0 ? (this.#endedAt[excess - 1] ?? Number.POSITIVE_INFINITY) + this.rate.perMs : 0;
    return Math.max(freeAt, this.blockedUntil);
  }

  nextRedrawAt(headroom = 0): number {
    const ceiling = this.#ceiling(headroom);
    return this.#lastRedrawAt + (this.#taken / ceiling) * (this.rate.perMs / ceiling) * REDRAW_SPACING;
  }

  begin(redrawAt: number | undefined): void {
    this.#inFlight++;
    this.#lastRedrawAt = redrawAt ?? this.#lastRedrawAt;
  }

  end(usedAt: number | undefined): void {
    this.#inFlight--;
    if (usedAt !== undefined) this.#endedAt.push(usedAt);
  }

  block(until: number): void {
    this.blockedUntil = Math.max(this.blockedUntil, until);
  }

  isIdle(now: number): boolean {
    this.#expire(now);
    return this.#taken === 0 && this.blockedUntil <= now;
  }

  get #taken(): number {
    return this.#endedAt.length + this.#inFlight + this.reserved;
  }

  #ceiling(headroom: number): number {
    const { limit } = this.rate;
    return limit - Math.floor(Math.max(0, limit - SMALL_LIMIT) * headroom);
  }

  #expire(now: number): void {
    while ((this.#endedAt[0] ?? now) + this.rate.perMs <= now) this.#endedAt.shift();
  }
}
