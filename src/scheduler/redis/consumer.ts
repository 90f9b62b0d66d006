import { type Job, Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { KeyedMutex } from "../../base/async.ts";
import { answeredWithin } from "../../base/deadline.ts";
import { ANSWER_MS, redisClient } from "../../base/redis.ts";
import type { WakeHandler } from "../scheduler.ts";
import { JobData, type Jobs, QUEUE_OPTIONS, UNLIMITED } from "./jobs.ts";
import { LEASE_MS, Lease, RENEW_MS } from "./lease.ts";

/** With the lease, this puts the takeover of a dead worker's keys at about 7 s at most. */
const STALL_CHECK_MS = 1000;

/** The serving side of one BullMQ queue. */
export class Consumer {
  readonly #client: Redis;
  readonly #worker: Worker;
  /** By job id. */
  readonly #leases = new Map<string | undefined, Lease>();
  readonly #running = new Set<Promise<unknown>>();
  /** A key that this process lost may come back to it while the old handler is still ending. */
  readonly #mutex = new KeyedMutex();
  #stopping = false;

  constructor(
    url: string,
    private readonly jobs: Jobs,
    private readonly handler: WakeHandler,
    private readonly log: Logger,
  ) {
    // A worker's calls wait out an outage instead of failing.
    this.#client = redisClient(url, { maxRetriesPerRequest: null });
    this.#worker = new Worker(jobs.queueName, (job) => this.#process(job), {
      ...QUEUE_OPTIONS,
      connection: this.#client,
      concurrency: UNLIMITED,
      lockDuration: LEASE_MS,
      lockRenewTime: RENEW_MS,
      stalledInterval: STALL_CHECK_MS,
      maxStalledCount: UNLIMITED,
      runRetryDelay: 500,
    });
    this.#worker.on("error", (err) => log.debug({ err, queue: jobs.queueName }, "A queue's worker met a fault"));
    this.#worker.on("locksRenewed", ({ jobIds }) => {
      for (const id of jobIds) this.#leases.get(id)?.renewed();
    });
    this.#worker.on("lockRenewalFailed", (jobIds) => {
      for (const id of jobIds) this.#leases.get(id)?.lose();
    });
  }

  async drain(): Promise<void> {
    this.#stopping = true;
    await this.#worker.pause(true);
    await Promise.allSettled(this.#running);
    // Jobs that are reported as done free their keys at once, and not only when their leases lapse.
    await this.#end(false);
  }

  close(): Promise<void> {
    this.#stopping = true;
    for (const lease of this.#leases.values()) lease.lose();
    return this.#end(true);
  }

  async #end(force: boolean): Promise<void> {
    await answeredWithin(this.#worker.close(force), ANSWER_MS, "Redis").catch(() => {});
    this.#client.disconnect();
  }

  async #process(job: Job): Promise<void> {
    const data = JobData.parse(job.data);
    if (job.name !== "wake") return this.jobs.fire(data);

    const { key, failures = 0 } = data;
    const lease = new Lease();
    this.#leases.get(job.id)?.lose();
    this.#leases.set(job.id, lease);
    const run = this.#mutex.run(() => this.#handle(key, lease.signal), key);
    this.#running.add(run);
    try {
      if (!(await run)) await this.jobs.wake(key, failures);
    } catch (err) {
      const context = { err, queue: this.jobs.queueName, key, failures: failures + 1 };
      this.log.warn(context, "A wake failed and will be tried again");
      await this.jobs.retry(key, failures + 1);
    } finally {
      lease.end();
      this.#running.delete(run);
      if (this.#leases.get(job.id) === lease) this.#leases.delete(job.id);
    }
  }

  /** Whether the wake is done. A handler that lost its key may have left early. */
  async #handle(key: string, lost: AbortSignal): Promise<boolean> {
    if (this.#stopping || lost.aborted) return false;
    await this.handler(key, lost);
    return !lost.aborted;
  }
}
