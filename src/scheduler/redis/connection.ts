import { Redis } from "ioredis";
import type { Logger } from "pino";
import { answeredWithin } from "../../base/deadline.ts";
import { isDemoted } from "../../base/redis.ts";
import { backoff } from "../../base/retry.ts";

export const ANSWER_MS = 2000;
/** Longer than a BullMQ worker's blocking read, which lasts up to 10 s. */
const SILENCE_MS = 15_000;

const RECONNECTING = {
  retryStrategy: (failures: number) => backoff(failures, 50, 1000),
  reconnectOnError: isDemoted,
  socketTimeout: SILENCE_MS,
  disconnectTimeout: 100,
};

/** For a BullMQ worker, whose calls wait out an outage. */
export function patientClient(url: string): Redis {
  return new Redis(url, { ...RECONNECTING, maxRetriesPerRequest: null }).on("error", () => {});
}

/** A connection whose calls fail at once while Redis is down, and soon while it is silent. It reconnects by itself. */
export class Connection {
  private constructor(readonly client: Redis) {}

  static async open(url: string): Promise<Connection> {
    const client = new Redis(url, {
      ...RECONNECTING,
      lazyConnect: true,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
    });
    // `connect` says only that the connection closed. The event says why.
    let reason: unknown;
    client.on("error", (error) => {
      reason ??= error;
    });
    const connection = new Connection(client);
    try {
      await connection.ask(client.connect());
      if (reason) throw reason;
      return connection;
    } catch (error) {
      connection.end();
      throw reason ?? error;
    }
  }

  ask<T>(call: Promise<T>): Promise<T> {
    const { stream } = this.client;
    return answeredWithin(call, ANSWER_MS, "Redis", () => stream?.destroy());
  }

  /** Logs once when Redis goes, and once when it is back. */
  reportOutages(log: Logger): void {
    let down = false;
    this.client.on("reconnecting", () => {
      if (!down) log.warn("Redis is unreachable; reconnecting");
      down = true;
    });
    this.client.on("ready", () => {
      if (down) log.info("Redis is back");
      down = false;
    });
  }

  /** Lets the calls under way finish first. */
  async close(): Promise<void> {
    await this.ask(this.client.ping()).catch(() => {});
    this.end();
  }

  end(): void {
    this.client.disconnect();
  }
}
