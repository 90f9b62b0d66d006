import { once } from "node:events";
import { Redis, type RedisOptions } from "ioredis";
import type { Logger } from "pino";
import { answeredWithin } from "./deadline.ts";
import { messageOf, SetupError } from "./errors.ts";
import { backoff } from "./retry.ts";

export const ANSWER_MS = 2000;
/** Longer than a BullMQ worker's blocking read, which lasts up to 10 s. */
const SILENCE_MS = 15_000;

/** A key that is never set. Deleting it changes nothing, works on a full Redis, and is refused by a replica. */
export const PRIMARY_PROBE = "threadhand:primary";

/** Names a server without its password. */
export const redisAddress = (url: string): string => (URL.canParse(url) && new URL(url).host) || "the given address";

/** A failover has made the server a replica, so it refused the call. Its address may by now lead to the new primary. */
export const isDemoted = (error: unknown): boolean =>
  /\b(READONLY|MASTERDOWN) |^UNBLOCKED .*instance state changed/.test(messageOf(error));

/** A host name with several addresses fails with one error for each, and no message of its own. */
export const reasonOf = (error: unknown): string =>
  messageOf(error instanceof AggregateError ? error.errors[0] : error);

/** Every client is made here. It dials again when its socket drops, goes silent or leads to a replica. */
export function redisClient(url: string, options: Omit<RedisOptions, "replyMapping">): Redis {
  const client = new Redis(url, {
    retryStrategy: (failures) => backoff(failures, 50, 250),
    reconnectOnError: isDemoted,
    socketTimeout: SILENCE_MS,
    disconnectTimeout: 100,
    ...options,
  });
  // If the handshake's SELECT fails, ioredis would carry on in database 0. Other faults reject the calls that they hit.
  return client.on("error", () => client.status === "connect" && client.stream.destroy());
}

/** A client whose calls fail at once while Redis is down, and soon while it is silent. No call is ever sent twice. */
export class RedisConnection {
  #nextDial: Promise<unknown> | undefined;

  private constructor(readonly client: Redis) {}

  static async open(url: string): Promise<RedisConnection> {
    let connection: RedisConnection | undefined;
    try {
      if (!/^(\/\d*)?$/.test(new URL(url).pathname)) throw new Error("its database is not a number");
      connection = new RedisConnection(
        redisClient(url, {
          enableOfflineQueue: false,
          maxRetriesPerRequest: 0,
          autoResendUnfulfilledCommands: false,
          autoResubscribe: false,
        }),
      );
      await connection.ready();
      return connection;
    } catch (error) {
      connection?.end();
      throw new SetupError(
        `Redis at ${redisAddress(url)} cannot be used: ${reasonOf(error).replace(/\.$/, "")}.`,
        "Start it, or correct its URL: redis://[user:password@]host:port[/database].",
      );
    }
  }

  get isReady(): boolean {
    return this.client.status === "ready" && this.client.stream.writable;
  }

  /** While disconnected, this waits for the next dial, and rejects if that one fails too. */
  async ready(): Promise<void> {
    if (this.isReady) return;
    this.#nextDial ??= once(this.client, "ready").finally(() => {
      this.#nextDial = undefined;
    });
    await this.ask(this.#nextDial);
  }

  /** Gives a call its deadline. A socket that misses it is dropped, so that the client dials again. */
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

  /** Replies come in order, so the ping lets the calls that were sent finish first. */
  async close(): Promise<void> {
    await this.ask(this.client.ping()).catch(() => {});
    this.end();
  }

  end(): void {
    this.client.disconnect();
  }
}
