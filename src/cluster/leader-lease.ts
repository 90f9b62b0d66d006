import type { Logger } from "pino";
import { z } from "zod";
import { pause } from "../base/async.ts";
import { randomId } from "../base/ids.ts";
import type { Limiter, Permit } from "../base/limiter.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

const KEY = "gateway";
const ONE = { concurrent: 1 };
const CHECK_MS = 250;
/** Much shorter than the lease. An older status means that this process was frozen, and may have been replaced. */
const FRESH_MS = 2000;
/** After an outage a standby holds back this long, so that the gateway which is still connected keeps its lease. */
const HEAD_START_MS = 3000;

/** "unsure": Redis cannot be reached, or has not given the lease again yet. */
export type LeaseStatus = "held" | "unsure" | "superseded";

/** The limiter's permit lapses in an outage too. This record of who last took it tells an outage from a successor. */
const holdersIn = (store: Store) => new Records(store, "seat", z.object({ holder: z.string() }));

/** The right to be the one active gateway, from taking it until another has. */
export class LeaderLease {
  readonly #holder = randomId();
  readonly #ended = new AbortController();
  /** Aborts once another gateway has the lease, or it was released. */
  readonly ended: AbortSignal = this.#ended.signal;
  #last: { status: LeaseStatus; at: number } = { status: "held", at: performance.now() };
  #checking: Promise<LeaseStatus> | undefined;

  private constructor(
    private readonly limiter: Limiter,
    private readonly store: Store,
    private readonly log: Logger,
    private permit: Permit,
  ) {}

  /** Undefined if another gateway has it. */
  static async tryTake(limiter: Limiter, store: Store, log: Logger): Promise<LeaderLease | undefined> {
    const permit = await limiter.tryAcquire(KEY, ONE);
    if (!permit) return undefined;
    const lease = new LeaderLease(limiter, store, log, permit);
    await lease.#recordHolder().catch(async (error) => {
      await permit.release();
      throw error;
    });
    void lease.#watch();
    return lease;
  }

  /** Undefined if `signal` aborts first. */
  static async waitFor(
    limiter: Limiter,
    store: Store,
    log: Logger,
    signal: AbortSignal,
  ): Promise<LeaderLease | undefined> {
    for (let notBefore = 0; !signal.aborted; await pause(CHECK_MS, signal)) {
      try {
        if (performance.now() < notBefore) {
          await holdersIn(store).get(KEY);
          notBefore = Math.min(notBefore, performance.now() + HEAD_START_MS);
          continue;
        }
        const lease = await LeaderLease.tryTake(limiter, store, log);
        if (lease) return lease;
      } catch {
        // The head start counts from Redis's first answer.
        notBefore = Number.POSITIVE_INFINITY;
      }
    }
    return undefined;
  }

  /** Ask before each act that only the active gateway may do. It costs nothing unless there is doubt. */
  async status(): Promise<LeaseStatus> {
    const { status, at } = this.#last;
    if (status === "superseded" || (status === "held" && performance.now() - at < FRESH_MS)) return status;
    return this.#check();
  }

  async release(): Promise<void> {
    this.#end();
    await this.#checking;
    await this.permit.release();
  }

  #end(): void {
    this.#last = { status: "superseded", at: performance.now() };
    this.#ended.abort();
  }

  #recordHolder(): Promise<void> {
    return holdersIn(this.store).set(KEY, { holder: this.#holder });
  }

  async #watch(): Promise<void> {
    while (!this.ended.aborted) {
      await this.#check();
      await pause(CHECK_MS, this.ended);
    }
  }

  #check(): Promise<LeaseStatus> {
    const at = performance.now();
    this.#checking ??= this.#judge()
      .catch((): LeaseStatus => "unsure")
      .then((status) => {
        this.#checking = undefined;
        if (status === "superseded") this.#end();
        if (this.ended.aborted) return "superseded";
        this.#last = { status, at };
        // The process may have been frozen while this very answer was on its way.
        return status === "held" && performance.now() - at >= FRESH_MS ? this.#check() : status;
      });
    return this.#checking;
  }

  async #judge(): Promise<LeaseStatus> {
    const { limiter, store, log } = this;
    const recorded = await holdersIn(store).get(KEY);
    if (recorded && recorded.holder !== this.#holder) return "superseded";
    if (!this.permit.lost.aborted) return "held";
    // Redis may still count the old permit.
    await this.permit.release();
    const permit = await limiter.tryAcquire(KEY, ONE);
    if (!permit) return "unsure";
    this.permit = permit;
    if (!recorded) await this.#recordHolder();
    log.info("this gateway has its lease again");
    return "held";
  }
}
