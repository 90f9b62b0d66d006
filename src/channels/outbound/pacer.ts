import { Wakeup } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import type { Target } from "../../base/place.ts";
import { type Limits, type Operation, PlatformError, type Rate } from "../adapter.ts";
import { HEADROOM, RANKS, type Rank, SCARCE_HEADROOM } from "./ranks.ts";
import { RateWindow } from "./rate-window.ts";

/** A draft reserves one edit from a scarce limit, so that its final text can always be shown. */
export interface ReservedEdit {
  /** Where the edit is reserved. Unset while it is not. */
  window?: RateWindow;
}

export interface SlotRequest {
  operation: Operation;
  target: Target;
  rank: Rank;
  /** When it began to wait. Of equal ranks, the oldest goes first. */
  since: number;
  notBefore?: number;
  /** The reservation of the message that is written. A draft's write makes it, and any other write spends it. */
  reservedEdit?: ReservedEdit;
}

/** Leave to make one call now. */
export interface Slot<Request extends SlotRequest = SlotRequest> {
  request: Request;
  /** Makes the call. Whatever that throws comes out as a `PlatformError`. */
  use<T>(call: () => Promise<T>): Promise<T>;
  /** Harmless after `use`. */
  giveBack(): void;
}

interface Waiter {
  request: SlotRequest;
  rates: Rate[];
  /** When its slot will be free, as last calculated. */
  readyAt: number;
  admit(windows: RateWindow[]): void;
}

const isDraft = ({ rank }: SlotRequest) => rank === "opening" || rank === "redraw";
const byPriority = ({ request: a }: Waiter, { request: b }: Waiter) =>
  RANKS.indexOf(a.rank) - RANKS.indexOf(b.rank) || a.since - b.since;
const SWEEP_ABOVE = 500;

/** Shares one platform's rate limits among all threads. It never opens a draft that it cannot afford to finish. */
export class Pacer {
  readonly #windows = new Map<string, RateWindow>();
  readonly #waiters = new Set<Waiter>();
  #sweepAt = SWEEP_ABOVE;
  #timer: NodeJS.Timeout | undefined;
  #queued = false;
  #givenBack = false;

  constructor(private readonly limits: Pick<Limits, "rates">) {}

  get backlog(): number {
    return this.#waiters.size;
  }

  get reservedEdits(): number {
    return [...this.#windows.values()].reduce((total, { reserved }) => total + reserved, 0);
  }

  /** Until when the platform has asked for no such calls. */
  blockedUntil({ operation, target }: SlotRequest): number {
    return Math.max(0, ...this.limits.rates(operation, target).map((rate) => this.#window(rate).blockedUntil));
  }

  /** Waits for a slot for any one of the requests. Undefined if `wakeup` is notified or the time is up first. */
  async acquire<Request extends SlotRequest>(
    requests: Request[],
    wakeup: Wakeup,
    timeoutMs?: number,
  ): Promise<Slot<Request> | undefined> {
    let acquired: Slot<Request> | undefined;
    const withdraw = () => {
      for (const waiter of waiters) this.#waiters.delete(waiter);
    };
    const waiters = requests.map(
      (request): Waiter => ({
        request,
        rates: this.limits.rates(request.operation, request.target),
        readyAt: 0,
        admit: (windows) => {
          withdraw();
          acquired = this.#slotFor(request, windows);
          wakeup.notify();
        },
      }),
    );
    for (const waiter of waiters) this.#waiters.add(waiter);
    this.#serveSoon();
    await wakeup.wait(timeoutMs);
    withdraw();
    if (!this.#waiters.size) clearTimeout(this.#timer);
    return acquired;
  }

  /** Waits for a slot and makes the call. It fails as "limited" if no slot comes in time. */
  async call<T>(request: Omit<SlotRequest, "since">, timeoutMs: number, call: () => Promise<T>): Promise<T> {
    const slot = await this.acquire([{ ...request, since: Date.now() }], new Wakeup(), timeoutMs);
    if (!slot) throw new PlatformError("limited", "The platform's rate limit left no room.");
    return slot.use(call);
  }

  release(reservedEdit: ReservedEdit): void {
    if (!reservedEdit.window) return;
    reservedEdit.window.reserved--;
    reservedEdit.window = undefined;
    this.#givenBack = true;
    this.#serveSoon();
  }

  #slotFor<Request extends SlotRequest>(request: Request, windows: RateWindow[]): Slot<Request> {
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
        if (!(error instanceof PlatformError)) throw new PlatformError("passing", messageOf(error));
        if (error.kind === "limited") windows[0]?.block(Date.now() + error.retryAfterMs);
        throw error;
      } finally {
        end(Date.now());
      }
    };
    return { request, use, giveBack: () => end() };
  }

  #serveSoon(): void {
    if (this.#queued || !this.#waiters.size) return;
    this.#queued = true;
    queueMicrotask(() => {
      this.#queued = false;
      this.#serve();
    });
  }

  #serve(): void {
    const now = Date.now();
    // Most events free no slot. Sorting all waiters for each event would take quadratic time, so check that first.
    let anyReady = this.#givenBack;
    this.#givenBack = false;
    for (const waiter of anyReady ? [] : this.#waiters) {
      if (waiter.readyAt <= now || waiter.readyAt === Number.POSITIVE_INFINITY)
        waiter.readyAt = this.#readyAt(waiter, now);
      anyReady ||= waiter.readyAt <= now;
    }
    const queue = anyReady ? [...this.#waiters].sort(byPriority) : [];
    for (const waiter of queue) {
      // It is withdrawn if another request of the same `acquire` has just got a slot.
      if (!this.#waiters.has(waiter)) continue;
      waiter.readyAt = this.#readyAt(waiter, now);
      if (waiter.readyAt <= now) waiter.admit(this.#take(waiter, now));
    }
    let soonest = Number.POSITIVE_INFINITY;
    for (const { readyAt } of this.#waiters) soonest = Math.min(soonest, readyAt);
    clearTimeout(this.#timer);
    if (this.#waiters.size && Number.isFinite(soonest)) this.#timer = setTimeout(() => this.#serve(), soonest - now);
    this.#sweep(now);
  }

  #readyAt({ request, rates }: Waiter, now: number): number {
    const { rank, reservedEdit, notBefore = 0 } = request;
    const reserveIn =
      isDraft(request) && reservedEdit && !reservedEdit.window ? this.#scarceWindow(request.target) : undefined;
    const times = rates.map((rate) => {
      const window = this.#window(rate);
      // The reserved edit is counted already, so the write that spends it needs no more room.
      if (!isDraft(request) && reservedEdit?.window === window) return window.roomAt(now, 0);
      const roomAt = window.roomAt(now, window === reserveIn ? 2 : 1, (rate.scarce ? SCARCE_HEADROOM : HEADROOM)[rank]);
      return rank === "redraw" && rate.scarce ? Math.max(roomAt, window.nextRedrawAt(SCARCE_HEADROOM.redraw)) : roomAt;
    });
    return Math.max(notBefore, reserveIn?.roomAt(now, 1, SCARCE_HEADROOM[rank]) ?? 0, ...times);
  }

  #take({ request, rates }: Waiter, now: number): RateWindow[] {
    const windows = rates.map((rate) => this.#window(rate));
    for (const window of windows) window.begin(request.rank === "redraw" ? now : undefined);
    const { reservedEdit } = request;
    if (reservedEdit && isDraft(request) && !reservedEdit.window) {
      reservedEdit.window = this.#scarceWindow(request.target);
      if (reservedEdit.window) reservedEdit.window.reserved++;
    } else if (reservedEdit && !isDraft(request)) {
      this.release(reservedEdit);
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

  /** Discord has limits for every thread, so idle windows are dropped to keep memory flat. */
  #sweep(now: number): void {
    if (this.#windows.size < this.#sweepAt) return;
    for (const [key, window] of this.#windows) if (window.isIdle(now)) this.#windows.delete(key);
    this.#sweepAt = this.#windows.size + SWEEP_ABOVE;
  }
}
