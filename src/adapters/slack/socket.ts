import type { App, ReceiverEvent } from "@slack/bolt";
import type { Logger } from "pino";
import { pause, Wakeup } from "../../base/async.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import { proxyDispatcher } from "../../base/proxy.ts";
import { backoff } from "../../base/retry.ts";
import type { Listener } from "../../channels/adapter.ts";
import { platformError, SlackApiError } from "./api.ts";
import { atStartUp, type Connection, tokenError } from "./connection.ts";
import { SocketClient } from "./socket-client.ts";

/** A connection that ends sooner than this counts as a failure, so that flapping backs off too. */
const STEADY_MS = 10_000;
const BACKOFF = { firstMs: 250, capMs: 30_000 };
/** Slack closes a socket about 10 s after its warning, and may deliver on it until then. */
const OVERLAP_MS = 15_000;

/** Socket Mode. When Slack asks for a new socket, the old one stays open until after the new one is. */
export class SocketConnection implements Connection {
  readonly #closing = new AbortController();
  readonly #change = new Wakeup();
  /** Every socket that is open or opening. */
  readonly #sockets = new Set<SocketClient>();
  #current: SocketClient | undefined;
  #fatal: SetupError | undefined;

  constructor(
    private readonly appToken: string,
    private readonly apiUrl: string,
    private readonly log: Logger,
  ) {}

  async open(app: App, listener: Listener): Promise<void> {
    await atStartUp("app", this.#closing.signal, () => this.#connect(app));
    this.#stayConnected(app, listener).catch((error) => listener.failed(error));
  }

  connected(): boolean {
    return this.#current?.up ?? false;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([...this.#sockets].map((socket) => socket.disconnect()));
  }

  /** Resolves with whether the socket that the new one replaces was still up. */
  async #connect(app: App): Promise<boolean> {
    const socket = new SocketClient(this.appToken, this.apiUrl, await proxyDispatcher(true));
    this.#closing.signal.throwIfAborted();
    this.#sockets.add(socket);
    socket.on("slack_event", ({ body, ack }: ReceiverEvent) =>
      app
        .processEvent({ body, ack })
        .catch((error) => this.log.warn({ reason: messageOf(error) }, "A Slack event could not be taken in")),
    );
    socket.on("change", () => {
      if (!socket.up) this.#ended(socket);
      this.#change.notify();
    });
    try {
      await socket.open();
    } catch (error) {
      this.#ended(socket);
      throw this.#fatal ?? error;
    }
    const replaced = this.#current;
    this.#current = socket;
    if (replaced?.up) setTimeout(() => replaced.disconnect(), OVERLAP_MS).unref();
    return replaced?.up ?? false;
  }

  #ended(socket: SocketClient): void {
    this.#sockets.delete(socket);
    if (socket.disabled)
      this.#fatal = new SetupError("Slack has turned Socket Mode off.", "Turn it on again in the app's settings.");
    if (socket === this.#current && !this.#closing.signal.aborted) this.log.warn("The connection to Slack is down");
  }

  /** Ends when closed, and rejects when the connection cannot come back. */
  async #stayConnected(app: App, listener: Listener): Promise<void> {
    const { signal } = this.#closing;
    let failures = 0;
    while (!signal.aborted) {
      const since = Date.now();
      while (this.#current?.up && !this.#current.expiring) await this.#change.wait();
      if (signal.aborted) return;
      const outcome = await this.#reconnect(app, Date.now() - since < STEADY_MS ? failures + 1 : 0);
      failures = outcome.failures;
      if (signal.aborted || outcome.seamless) continue;
      this.log.info("The connection to Slack is back");
      listener.reconnected();
    }
  }

  async #reconnect(app: App, earlierFailures: number): Promise<{ failures: number; seamless: boolean }> {
    const { signal } = this.#closing;
    for (let failures = earlierFailures, askedMs = 0; ; failures++) {
      if (this.#fatal) throw this.#fatal;
      if (failures > 0) await pause(Math.max(askedMs, backoff(failures, BACKOFF.firstMs, BACKOFF.capMs)), signal);
      try {
        return { failures, seamless: await this.#connect(app) };
      } catch (cause) {
        if (signal.aborted) return { failures, seamless: false };
        const error = platformError("a connection", cause);
        // Only a refusal by Slack itself is final. A proxy's 403 may be temporary.
        if (error instanceof SlackApiError && error.kind === "refused") throw tokenError("app", error);
        askedMs = error.kind === "limited" ? error.retryAfterMs : 0;
        this.log.warn({ failures: failures + 1, reason: error.message }, "Slack could not be reconnected yet");
      }
    }
  }
}
