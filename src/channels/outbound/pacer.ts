import { Wakeup } from "../../base/async.ts";
import type { Target } from "../../base/place.ts";
import { type Limits, type Operation, PlatformError, type Rate } from "../adapter.ts";
import { HEADROOM, RANKS, type Rank, SCARCE_HEADROOM } from "./ranks.ts";
import { RateWindow } from "./rate-window.ts";

/** A draft's place in the scarce edit budget, which is kept for its last edit. */
export interface ReservedEdit {
  window?: RateWindow;
}

export interface SlotRequest {
  operation: Operation;
  target: Target;
  rank: Rank;
  /** Since when it has waited, which orders equal ranks. */
  since: number;
  notBefore?: number;
  /** Of the message that it writes. A draft takes a place in it; any other write uses that place up. */
  hold?: ReservedEdit;
}

export interface Slot<Wanted extends SlotRequest> {
  need: Wanted;
  use<T>(call: () => Promise<T>): Promise<T>;
  /** Gives the turn back unused. Harmless after `use`. */
  forgo(): void;
}

interface Waiter {
  need: SlotRequest;
  rates: Rate[];
  order: number;
  /** As last worked out. */
  readyAt: number;
  grant(windows: RateWindow[]): void;
}

const isDraft = ({ rank }: SlotRequest) => rank === "opening" || rank === "frame";
const SWEEP_ABOVE = 500;

/** Spends one platform's rate limits for all threads. It never opens a draft that it cannot afford to finish. */
export class Pacer {
  /** How often the platform said "too many" all the same. */
  limited = 0;
  readonly #windows = new Map<string, RateWindow>();
  readonly #claims = new Set<Waiter>();
  #sweepAt = SWEEP_ABOVE;
  #timer: NodeJS.Timeout | undefined;
  #queued = false;
  #givenBack = false;

  constructor(private readonly limits: Pick<Limits, "rates">) {}

  get backlog(): number {
    return this.#claims.size;
  }

  /** The places kept for the last edits of open drafts. */
  get held(): number {
    return [...this.#windows.values()].reduce((total, { held }) => total + held, 0);
  }

  /** Until when the platform has asked for no such calls. */
  blockedUntil({ operation, target }: SlotRequest): number {
    return Math.max(0, ...this.limits.rates(operation, target).map((rate) => this.#window(rate).blockedUntil));
  }

  /** Waits until one of the needs is granted, or until the bell rings or the time is up. */
  async turn<Wanted extends SlotRequest>(
    needs: Wanted[],
    wakeup: Wakeup,
    timeoutMs?: number,
  ): Promise<Slot<Wanted> | undefined> {
    let granted: Slot<Wanted> | undefined;
    const withdraw = () => {
      for (const claim of claims) this.#claims.delete(claim);
    };
    const claims = needs.map(
      (need): Waiter => ({
        need,
        rates: this.limits.rates(need.operation, need.target),
        order: RANKS.indexOf(need.rank),
        readyAt: 0,
        grant: (windows) => {
          withdraw();
          granted = this.#grant(need, windows);
          wakeup.notify();
        },
      }),
    );
    for (const claim of claims) this.#claims.add(claim);
    this.#serveSoon();
    await wakeup.wait(timeoutMs);
    withdraw();
    if (!this.#claims.size) clearTimeout(this.#timer);
    return granted;
  }

  /** One call in its turn. It fails as "limited" if none comes within `patienceMs`. */
  async call<T>(need: Omit<SlotRequest, "since">, patienceMs: number, call: () => Promise<T>): Promise<T> {
    const grant = await this.turn([{ ...need, since: Date.now() }], new Wakeup(), patienceMs);
    if (!grant) throw new PlatformError("limited", "The platform's rate limit left no room.");
    return grant.use(call);
  }

  release(hold: ReservedEdit): void {
    if (!hold.window) return;
    hold.window.held--;
    hold.window = undefined;
    this.#givenBack = true;
    this.#serveSoon();
  }

  #grant<Wanted extends SlotRequest>(need: Wanted, windows: RateWindow[]): Slot<Wanted> {
    const end = (usedAt?: number) => {
      if (!windows.length) return;
      for (const window of windows.splice(0)) window.end(usedAt);
      this.#givenBack ||= usedAt === undefined;
      this.#serveSoon();
    };
    const use = async <T>(call: () => Promise<T>) => {
      try {
        return await call();
      } catch (error) {
        if (error instanceof PlatformError && error.kind === "limited") {
          this.limited++;
          windows[0]?.block(Date.now() + error.retryAfterMs);
        }
        throw error;
      } finally {
        end(Date.now());
      }
    };
    return { need, use, forgo: () => end() };
  }

  #serveSoon(): void {
    if (this.#queued || !this.#claims.size) return;
    this.#queued = true;
    queueMicrotask(() => {
      this.#queued = false;
      this.#serve();
    });
  }

  #serve(): void {
    const now = Date.now();
    // Most events change nobody's turn, and going through a crowd for each would take quadratic time.
    let anyReady = this.#givenBack;
    this.#givenBack = false;
    for (const claim of anyReady ? [] : this.#claims) {
      if (claim.readyAt <= now || claim.readyAt === Number.POSITIVE_INFINITY) claim.readyAt = this.#readyAt(claim, now);
      anyReady ||= claim.readyAt <= now;
    }
    const line = anyReady ? [...this.#claims].sort((a, b) => a.order - b.order || a.need.since - b.need.since) : [];
    for (const claim of line) {
      // Another need of the same turn may just have been granted.
      if (!this.#claims.has(claim)) continue;
      claim.readyAt = this.#readyAt(claim, now);
      if (claim.readyAt <= now) claim.grant(this.#take(claim, now));
    }
    let soonest = Number.POSITIVE_INFINITY;
    for (const { readyAt } of this.#claims) soonest = Math.min(soonest, readyAt);
    clearTimeout(this.#timer);
    if (this.#claims.size && Number.isFinite(soonest)) this.#timer = setTimeout(() => this.#serve(), soonest - now);
    this.#sweep(now);
  }

  #readyAt({ need, rates }: Waiter, now: number): number {
    const { rank, hold, notBefore = 0 } = need;
    const placeIn = isDraft(need) && hold && !hold.window ? this.#scarceWindow(need.target) : undefined;
    const times = rates.map((rate) => {
      const window = this.#window(rate);
      if (!isDraft(need) && hold?.window === window) return window.roomAt(now, 0, 0);
      const roomAt = window.roomAt(now, window === placeIn ? 2 : 1, (rate.scarce ? SCARCE_HEADROOM : HEADROOM)[rank]);
      return rank === "frame" && rate.scarce ? Math.max(roomAt, window.nextFrameAt(SCARCE_HEADROOM.frame)) : roomAt;
    });
    return Math.max(notBefore, placeIn?.roomAt(now, 1, SCARCE_HEADROOM[rank]) ?? 0, ...times);
  }

  #take({ need, rates }: Waiter, now: number): RateWindow[] {
    const windows = rates.map((rate) => this.#window(rate));
    for (const window of windows) window.begin(need.rank === "frame" ? now : undefined);
    const { hold } = need;
    if (hold && isDraft(need) && !hold.window) {
      hold.window = this.#scarceWindow(need.target);
      if (hold.window) hold.window.held++;
    } else if (hold && !isDraft(need)) {
      this.release(hold);
    }
    return windows;
  }

  #scarceWindow(target: Target): RateWindow | undefined {
    const rate = this.limits.rates("edit", target).find(({ scarce }) => scarce);
    return rate && this.#window(rate);
  }

  #window(rate: Rate): RateWindow {
    const window = this.#windows.get(rate.key) ?? new RateWindow(rate);
    this.#windows.set(rate.key, window);
    return window;
  }

  /** Discord has budgets for every thread, so those not in use are dropped. */
  #sweep(now: number): void {
    if (this.#windows.size < this.#sweepAt) return;
    for (const [key, window] of this.#windows) if (window.isIdle(now)) this.#windows.delete(key);
    this.#sweepAt = this.#windows.size + SWEEP_ABOVE;
  }
}
