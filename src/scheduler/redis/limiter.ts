import { randomUUID } from "node:crypto";
import { z } from "zod";
import { KeyedMutex, Wakeup } from "../../base/async.ts";
import type { Limit, Limiter, Permit } from "../../base/limiter.ts";
import type { RedisConnection } from "../../base/redis.ts";
import type { Bus } from "../scheduler.ts";
import { HeldLock } from "./held-lock.ts";
import { Lease, RENEW_MS } from "./lease.ts";
import { keysOf, PAUSE, PLACE_MS, RELEASE, RENEW, RENEW_LOCK, TAKE, TOOK_OVER } from "./limiter-scripts.ts";

/** A release is announced on the bus. A lease that lapses is not, so the first in line also asks this often. */
const ASK_MS = PLACE_MS / 4;

/** After an outage no lock is taken for this long, so that its holder can first take it back. */
const HEAD_START_MS = 3000;

const Answer = z.number();

/** Each process keeps its own line for a key, and the first of each line waits in Redis. */
export class RedisLimiter implements Limiter {
  readonly #lines = new KeyedMutex();
  readonly #leases = new Set<Lease | HeldLock>();
  readonly #waiting = new Set<Wakeup>();
  /** The key of each try that got no answer, by its token. Redis may still have taken those permits, and nobody would release them. */
  readonly #unanswered = new Map<string, string>();
  #noLocksUntil = 0;
  #closed = false;

  constructor(
    private readonly connection: RedisConnection,
    private readonly bus: Bus,
  ) {
    connection.client.on("ready", () => {
      this.#noLocksUntil = performance.now() + HEAD_START_MS;
      for (const [token, key] of this.#unanswered) void this.#abandon(key, token);
      this.#unanswered.clear();
    });
  }

  async tryAcquire(key: string, limit: Limit): Promise<Permit | undefined> {
    const token = randomUUID();
    const sent = this.connection.client.status === "ready";
    try {
      const answer = await this.#take(key, token, limit, "try");
      return answer > 0 ? undefined : this.#permit(key, token, limit, answer);
    } catch (error) {
      if (sent && this.connection.client.stream.destroyed) this.#unanswered.set(token, key);
      throw error;
    }
  }

  acquire(key: string, limit: Limit, signal: AbortSignal): Promise<Permit | undefined> {
    return new Promise((resolve, reject) => {
      if (signal.aborted) return resolve(undefined);
      const leave = () => resolve(undefined);
      signal.addEventListener("abort", leave, { once: true });
      const waitInRedis = async () => {
        const token = randomUUID();
        if (signal.aborted) return;
        const answer = await this.#wait(key, token, limit, signal);
        if (answer === undefined || signal.aborted) return this.#abandon(key, token);
        signal.removeEventListener("abort", leave);
        resolve(this.#permit(key, token, limit, answer));
      };
      this.#lines.run(waitInRedis, key).catch(reject);
    });
  }

  async pause(key: string, ms: number): Promise<void> {
    if (ms > 0) await this.#run(PAUSE, key, Math.ceil(ms));
  }

  close(): void {
    this.#closed = true;
    for (const lease of this.#leases) lease.lose();
    for (const wakeup of this.#waiting) wakeup.notify();
  }

  /** `TAKE`'s answer once the permit is taken, or undefined after an abort. An outage only makes the wait longer. */
  async #wait(key: string, token: string, limit: Limit, signal: AbortSignal): Promise<number | undefined> {
    const wakeup = new Wakeup();
    let unsubscribe: (() => void) | undefined;
    signal.addEventListener("abort", wakeup.notify);
    this.#waiting.add(wakeup);
    try {
      while (!signal.aborted && !this.#closed) {
        const wait = await this.#take(key, token, limit, "wait").catch(() => ASK_MS);
        if (wait <= 0) {
          // It stood in line, so the next process must learn that it is now first.
          if (unsubscribe) this.#announce(key);
          return wait;
        }
        if (!unsubscribe) {
          unsubscribe = await this.bus.subscribe(`limit:${key}`, wakeup.notify).catch(() => undefined);
          if (unsubscribe) continue;
        }
        await wakeup.wait(Math.min(wait, ASK_MS));
      }
      return undefined;
    } finally {
      unsubscribe?.();
      signal.removeEventListener("abort", wakeup.notify);
      this.#waiting.delete(wakeup);
    }
  }

  #permit(key: string, token: string, limit: Limit, answer: number): Permit {
    // A rate has nothing to hold or to give back.
    if (limit.concurrent === undefined) return { lost: new AbortController().signal, release: async () => {} };
    if (limit.graceMs === undefined) return this.#leased(key, token);
    const { graceMs } = limit;
    const calls = { renew: () => this.#run(RENEW_LOCK, key, token, graceMs), release: () => this.#release(key, token) };
    const lock: HeldLock = new HeldLock(calls, graceMs, answer === TOOK_OVER, () => this.#leases.delete(lock));
    this.#leases.add(lock);
    if (this.#closed) lock.lose();
    return lock;
  }

  #leased(key: string, token: string): Permit {
    const lease = new Lease();
    const renewal = setInterval(() => {
      this.#run(RENEW, key, token).then(
        (kept) => (kept ? lease.renewed() : lease.lose()),
        // The lease runs out by itself if this goes on.
        () => {},
      );
    }, RENEW_MS);
    const end = () => {
      clearInterval(renewal);
      lease.end();
      this.#leases.delete(lease);
    };
    this.#leases.add(lease);
    lease.signal.addEventListener("abort", end);
    if (this.#closed) lease.lose();
    return {
      lost: lease.signal,
      release: () => {
        end();
        return this.#abandon(key, token);
      },
    };
  }

  async #take(key: string, token: string, limit: Limit, mode: "wait" | "try"): Promise<number> {
    const { concurrent = "", perMinute, graceMs = "" } = limit;
    const headStart = this.#noLocksUntil - performance.now();
    if (graceMs && headStart > 0) return headStart;
    return this.#run(TAKE, key, token, concurrent, perMinute === undefined ? "" : Math.ceil(perMinute), graceMs, mode);
  }

  #release(key: string, token: string): Promise<number> {
    return this.#run(RELEASE, key, token).finally(() => this.#announce(key));
  }

  /** Releases a permit or a place in line. If that fails, it lapses by itself. */
  async #abandon(key: string, token: string): Promise<void> {
    await this.#release(key, token).catch(() => {});
  }

  #announce(key: string): void {
    this.bus.publish(`limit:${key}`, null);
  }

  async #run(script: string, key: string, ...values: (string | number)[]): Promise<number> {
    const keys = keysOf(key);
    const call = this.connection.client.eval(script, keys.length, ...keys, ...values);
    return Answer.parse(await this.connection.ask(call));
  }
}
