import { type JobsOptions, Queue } from "bullmq";
import type { Logger } from "pino";
import { z } from "zod";
import type { RedisConnection } from "../../base/redis.ts";
import { retryMs } from "../timing.ts";

/** A "wake" job runs the handler. The others ("timer", "retry" and "arm") are delayed, and only add a wake. */
export const JobData = z.object({
  key: z.string(),
  /** How often the handler has failed in a row. */
  failures: z.number().optional(),
  /** For an arm, how long it waited. */
  armedMs: z.number().optional(),
});
export type JobData = z.infer<typeof JobData>;

export const UNLIMITED = 1e9;
const FIRST_ARM_MS = 2000;
const LAST_ARM_MS = 120_000;

/** BullMQ's version check is skipped, since one made during an outage would break the queue for good. */
export const QUEUE_OPTIONS = { prefix: "threadhand:queue", skipVersionCheck: true };

/** The producing side of one BullMQ queue. */
export class Jobs {
  readonly #queue: Queue<JobData>;

  constructor(
    name: string,
    private readonly connection: RedisConnection,
    log: Logger,
  ) {
    this.#queue = new Queue(encodeURIComponent(name), {
      ...QUEUE_OPTIONS,
      connection: connection.client,
      skipWaitingForReady: true,
      streams: { events: { maxLen: 100 } },
      // A job itself fails only when it cannot reach Redis to pass its wake on.
      defaultJobOptions: { attempts: UNLIMITED, backoff: 500, stackTraceLimit: 0, removeOnComplete: true },
    });
    this.#queue.on("error", (err) => log.debug({ err, queue: name }, "A queue's connection failed"));
  }

  get queueName(): string {
    return this.#queue.name;
  }

  async wake(key: string, failures?: number): Promise<void> {
    await this.#add("wake", { key, failures }, { deduplication: merged(`wake:${key}`) });
  }

  async timer(key: string, time: number): Promise<void> {
    const delay = Math.max(0, time - Date.now());
    await this.#add("timer", { key }, { delay, deduplication: merged(`timer:${time}:${key}`) });
  }

  /** A separate job, because new wakes would merge into a delayed wake and wait with it. */
  async retry(key: string, failures: number): Promise<void> {
    const options = { delay: retryMs(failures), deduplication: merged(`retry:${key}`) };
    await this.#add("retry", { key, failures }, options);
  }

  /** Wakes the key shortly, in case the caller dies. Resolves with the function that cancels this. */
  async arm(key: string, armedMs = FIRST_ARM_MS): Promise<() => void> {
    const { id } = await this.#add("arm", { key, armedMs }, { delay: armedMs });
    return () => {
      if (id) this.connection.ask(this.#queue.remove(id)).catch(() => {});
    };
  }

  /** Turns a delayed job into its wake. */
  async fire({ key, failures, armedMs }: JobData): Promise<void> {
    await this.wake(key, failures);
    // Arm it again: whoever armed it may only be slow, and could still make its change and then die.
    if (armedMs !== undefined && armedMs < LAST_ARM_MS) await this.arm(key, armedMs * 2);
  }

  async depth(): Promise<number> {
    return this.connection.ask(this.#queue.getJobCountByTypes("waiting", "active"));
  }

  async dueKeys(): Promise<string[]> {
    const jobs = await this.connection.ask(this.#queue.getJobs(["waiting", "active"]));
    // A job that ends while the list is read comes back empty.
    return jobs.flatMap((job) => JobData.safeParse(job?.data).data?.key ?? []);
  }

  close(): Promise<void> {
    return this.#queue.close();
  }

  #add(kind: string, data: JobData, options: JobsOptions) {
    return this.connection.ask(this.#queue.add(kind, data, options));
  }
}

/** Jobs with one id merge while they wait, and one that comes while another runs follows it. */
const merged = (id: string) => ({ id, keepLastIfActive: true });
