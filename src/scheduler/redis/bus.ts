import type { Logger } from "pino";
import { PRIMARY_PROBE, type RedisConnection } from "../../base/redis.ts";
import { Listeners } from "../listeners.ts";
import type { Bus } from "../scheduler.ts";

/** Without pings, a subscriber would not notice a dead connection, and a publisher would not notice a replica. */
const PING_MS = 2000;

export class RedisBus implements Bus {
  readonly #listeners: Listeners;
  readonly #prefix: string;
  readonly #pinger: NodeJS.Timeout;

  constructor(
    private readonly publisher: RedisConnection,
    private readonly subscriber: RedisConnection,
    private readonly log: Logger,
  ) {
    const { client } = subscriber;
    this.#listeners = new Listeners(log);
    // Channels are shared by all of a server's databases.
    this.#prefix = `threadhand:bus:${client.options.db ?? 0}:`;
    this.#pinger = setInterval(() => {
      this.#sendOrDrop(subscriber, client.ping());
      this.#sendOrDrop(publisher, publisher.client.del(PRIMARY_PROBE));
    }, PING_MS);
    // A subscriber cannot ask whether its server is still the primary, so it reconnects whenever the publisher does.
    publisher.client.on("reconnecting", () => client.stream?.destroy());
    client.on("message", (channel, json) => this.#receive(channel.slice(this.#prefix.length), json));
    client.on("ready", () => {
      const channels = this.#listeners.topics().map((topic) => this.#prefix + topic);
      if (channels.length > 0) this.#sendOrDrop(subscriber, client.subscribe(...channels));
    });
  }

  publish(topic: string, message: unknown): void {
    try {
      const json = JSON.stringify(message ?? null);
      this.#sendOrDrop(this.publisher, this.publisher.client.publish(this.#prefix + topic, json));
    } catch (err) {
      this.log.error({ err, topic }, "A bus message is not JSON");
    }
  }

  async subscribe(topic: string, listener: (message: unknown) => void): Promise<() => void> {
    const { client } = this.subscriber;
    const remove = this.#listeners.add(topic, listener);
    const stop = () => {
      remove();
      if (!this.#listeners.has(topic)) this.#sendOrDrop(this.subscriber, client.unsubscribe(this.#prefix + topic));
    };
    try {
      await this.subscriber.ask(client.subscribe(this.#prefix + topic));
      return stop;
    } catch (error) {
      stop();
      throw error;
    }
  }

  close(): void {
    clearInterval(this.#pinger);
    this.subscriber.end();
  }

  #receive(topic: string, json: string): void {
    try {
      this.#listeners.emit(topic, JSON.parse(json));
    } catch {
      this.log.warn({ topic }, "A bus message is not JSON");
    }
  }

  /** The bus may lose messages, and each reconnect subscribes afresh. */
  #sendOrDrop(connection: RedisConnection, call: Promise<unknown>): void {
    connection.ask(call).catch(() => {});
  }
}
