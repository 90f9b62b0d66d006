import type { Logger } from "pino";
import type { RedisConnection } from "../../base/redis.ts";
import type { Queue, WakeHandler } from "../scheduler.ts";
import { dueTime } from "../timing.ts";
import { Consumer } from "./consumer.ts";
import { Jobs } from "./jobs.ts";

export class RedisQueue implements Queue {
  readonly #jobs: Jobs;
  #consumer: Consumer | undefined;
  #closed = false;

  constructor(
    private readonly name: string,
    private readonly url: string,
    connection: RedisConnection,
    private readonly log: Logger,
  ) {
    this.#jobs = new Jobs(name, connection, log);
  }

  async wake(key: string, change?: () => Promise<void>): Promise<void> {
    if (!change) return this.#jobs.wake(key);
    const disarm = await this.#jobs.arm(key);
    // A change that fails may still land, so it leaves the key armed.
    await change();
    // The change is made, and the arm wakes the key in any case. So a fault here is only logged.
    await this.#jobs.wake(key).then(disarm, (err) => this.log.warn({ err, queue: this.name, key }, "A wake is late"));
  }

  async wakeAt(key: string, time: number): Promise<void> {
    await this.#jobs.timer(key, dueTime(time));
  }

  async serve(handler: WakeHandler): Promise<void> {
    if (this.#closed) throw new Error("The scheduler is closed.");
    if (this.#consumer) throw new Error(`The queue ${this.name} is already served.`);
    this.#consumer = new Consumer(this.url, this.#jobs, handler, this.log);
  }

  async drain(): Promise<void> {
    const consumer = this.#consumer;
    await consumer?.drain();
    if (this.#consumer === consumer) this.#consumer = undefined;
  }

  depth(): Promise<number> {
    return this.#jobs.depth();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([this.#consumer?.close(), this.#jobs.close()]);
  }
}
