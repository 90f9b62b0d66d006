import { SocketModeReceiver } from "@slack/bolt";
import type { Logger } from "pino";
import { z } from "zod";
import { Bell, backoff, pause } from "../../base/async.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import type { Listener } from "../../channels/adapter.ts";
import { clientOptions, platformError, Refusal, silent } from "./api.ts";
import { atStartUp, type Connection, tokenError } from "./connection.ts";

/** A socket that answers no ping for this long is dead. */
const SILENCE_MS = 7500;
const HELLO_MS = 20_000;
/** A connection that ends sooner than this counts as a failure, so that flapping backs off too. */
const STEADY_MS = 10_000;
const BACKOFF = { firstMs: 250, capMs: 30_000 };

const Disabled = z.object({ type: z.literal("disconnect"), reason: z.literal("link_disabled") });

function saysDisabled(frame: unknown): boolean {
  try {
    return (
      typeof frame === "string" && frame.includes("link_disabled") && Disabled.safeParse(JSON.parse(frame)).success
    );
  } catch {
    return false;
  }
}

/** Socket Mode. The SDK's own reconnection has no cap, and gives up on a network error with an unhandled rejection. */
export class SocketConnection implements Connection {
  readonly receiver: SocketModeReceiver;
  readonly #log: Logger;
  readonly #closing = new AbortController();
  readonly #change = new Bell();
  #up = false;
  #fatal: SetupError | undefined;

  constructor(appToken: string, apiUrl: string, log: Logger) {
    this.#log = log;
    this.receiver = new SocketModeReceiver({
      appToken,
      logger: silent,
      autoReconnectEnabled: false,
      clientPingTimeout: SILENCE_MS,
      installerOptions: { clientOptions: clientOptions(apiUrl) },
      processEventErrorHandler: async ({ error }) => {
        log.warn({ reason: messageOf(error) }, "A Slack event could not be taken in");
        return false;
      },
    });
    const { client } = this.receiver;
    client.on("connected", () => {
      this.#up = true;
    });
    client.on("disconnected", () => {
      this.#up = false;
      this.#change.ring();
    });
    client.on("ws_message", (frame) => {
      if (!saysDisabled(frame)) return;
      this.#fatal = new SetupError("Slack has turned Socket Mode off.", "Turn it on again in the app's settings.");
    });
  }

  async open(listener: Listener): Promise<void> {
    await atStartUp("app", this.#closing.signal, () => this.#connect());
    this.#stayConnected(listener).catch((error) => listener.failed(error));
  }

  connected(): boolean {
    return this.#up;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.receiver.client.disconnect();
  }

  async #connect(): Promise<void> {
    const { client } = this.receiver;
    this.#closing.signal.throwIfAborted();
    const timer = setTimeout(() => client.disconnect(), HELLO_MS);
    try {
      await client.start();
    } catch (error) {
      throw this.#fatal ?? error ?? new Error("the socket closed before Slack's greeting");
    } finally {
      clearTimeout(timer);
    }
  }

  /** Ends when closed, and rejects when the connection cannot come back. */
  async #stayConnected(listener: Listener): Promise<void> {
    const { signal } = this.#closing;
    let failures = 0;
    while (!signal.aborted) {
      const since = Date.now();
      while (this.#up) await this.#change.wait();
      if (signal.aborted) return;
      this.#log.warn("The connection to Slack is down");
      failures = await this.#reconnect(Date.now() - since < STEADY_MS ? failures + 1 : 0);
      if (signal.aborted) return;
      this.#log.info("The connection to Slack is back");
      listener.reconnected();
    }
  }

  /** Resolves with the number of failures so far. */
  async #reconnect(earlierFailures: number): Promise<number> {
    const { signal } = this.#closing;
    for (let failures = earlierFailures, askedMs = 0; ; failures++) {
      if (this.#fatal) throw this.#fatal;
      if (failures > 0) await pause(Math.max(askedMs, backoff(failures, BACKOFF.firstMs, BACKOFF.capMs)), signal);
      try {
        await this.#connect();
        return failures;
      } catch (cause) {
        if (signal.aborted) return failures;
        const error = platformError("a connection", cause);
        // Only Slack's own word is final; a proxy's 403 may pass.
        if (error instanceof Refusal && error.kind === "refused") throw tokenError("app", error);
        askedMs = error.kind === "limited" ? error.retryAfterMs : 0;
        this.#log.warn({ failures: failures + 1, reason: error.message }, "Slack could not be reconnected yet");
      }
    }
  }
}
