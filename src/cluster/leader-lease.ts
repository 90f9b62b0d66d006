import type { Logger } from "pino";
import { z } from "zod";
import { pause } from "../base/async.ts";
import { randomId } from "../base/ids.ts";
import type { Limiter, Permit } from "../base/limiter.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

const KEY = "gateway";
const ONE = { concurrent: 1 };
const LOOK_MS = 250;
/** Well within the lease. An older verdict means that this process was held up, and may have been replaced. */
const FRESH_MS = 2000;
/** After an outage a standby holds back this long, so that the gateway which is still connected keeps its seat. */
const HEAD_START_MS = 3000;

/** "unsure": Redis cannot be reached, or has not granted the seat again yet. */
export type LeaseStatus = "held" | "unsure" | "superseded";

interface Parts {
  limiter: Limiter;
  store: Store;
  log: Logger;
}

/** The limiter's permit lapses in an outage too. Who last took the seat tells an outage from a successor. */
const holdersIn = (store: Store) => new Records(store, "seat", z.object({ holder: z.string() }));

/** The right to be the one active gateway, from taking it until another has. */
export class LeaderLease {
  readonly #holder = randomId();
  readonly #ended = new AbortController();
  /** Aborts once the seat is another's, or was left. */
  readonly ended: AbortSignal = this.#ended.signal;
  #verdict: { hold: LeaseStatus; at: number } = { hold: "held", at: performance.now() };
  #looking: Promise<LeaseStatus> | undefined;

  private constructor(
    private readonly parts: Parts,
    private permit: Permit,
  ) {}

  /** Undefined if it is taken. */
  static async tryTake(parts: Parts): Promise<LeaderLease | undefined> {
    const permit = await parts.limiter.tryAcquire(KEY, ONE);
    if (!permit) return undefined;
    const lease = new LeaderLease(parts, permit);
    await lease.#sign().catch(async (error) => {
      await permit.release();
      throw error;
    });
    void lease.#keep();
    return lease;
  }

  /** Undefined if `signal` aborts first. */
  static async waitFor(parts: Parts, signal: AbortSignal): Promise<LeaderLease | undefined> {
    for (let notBefore = 0; !signal.aborted; await pause(LOOK_MS, signal)) {
      try {
        if (performance.now() < notBefore) {
          await holdersIn(parts.store).get(KEY);
          notBefore = Math.min(notBefore, performance.now() + HEAD_START_MS);
          continue;
        }
        const lease = await LeaderLease.tryTake(parts);
        if (lease) return lease;
      } catch {
        // The head start counts from Redis's first answer.
        notBefore = Number.POSITIVE_INFINITY;
      }
    }
    return undefined;
  }

  /** Ask before each act that only the active gateway may do. It costs nothing unless there is doubt. */
  async hold(): Promise<LeaseStatus> {
    const { hold, at } = this.#verdict;
    if (hold === "superseded" || (hold === "held" && performance.now() - at < FRESH_MS)) return hold;
    return this.#look();
  }

  async leave(): Promise<void> {
    this.#end();
    await this.#looking;
    await this.permit.release();
  }

  #end(): void {
    this.#verdict = { hold: "superseded", at: performance.now() };
    this.#ended.abort();
  }

  #sign(): Promise<void> {
    return holdersIn(this.parts.store).set(KEY, { holder: this.#holder });
  }

  async #keep(): Promise<void> {
    while (!this.ended.aborted) {
      await this.#look();
      await pause(LOOK_MS, this.ended);
    }
  }

  #look(): Promise<LeaseStatus> {
    const at = performance.now();
    this.#looking ??= this.#judge()
      .catch((): LeaseStatus => "unsure")
      .then((hold) => {
        this.#looking = undefined;
        if (hold === "superseded") this.#end();
        if (this.ended.aborted) return "superseded";
        this.#verdict = { hold, at };
        // The process may have been frozen while this very answer was on its way.
        return hold === "held" && performance.now() - at >= FRESH_MS ? this.#look() : hold;
      });
    return this.#looking;
  }

  async #judge(): Promise<LeaseStatus> {
    const { limiter, store, log } = this.parts;
    const signed = await holdersIn(store).get(KEY);
    if (signed && signed.holder !== this.#holder) return "superseded";
    if (!this.permit.lost.aborted) return "held";
    // Redis may still count the old permit.
    await this.permit.release();
    const permit = await limiter.tryAcquire(KEY, ONE);
    if (!permit) return "unsure";
    this.permit = permit;
    if (!signed) await this.#sign();
    log.info("this gateway has its seat again");
    return "held";
  }
}
