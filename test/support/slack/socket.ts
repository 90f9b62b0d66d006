import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";
import type { PlatformServer } from "../platform-server.ts";
import type { Json } from "./screen.ts";

interface Envelope {
  type: "events_api" | "interactive" | "slash_commands";
  payload: Json;
  retry_attempt?: number;
}

/** Socket Mode's far end. An event that no socket acknowledged is sent again on the next one, as Slack retries it. */
export class Sockets {
  readonly #server: WebSocketServer;
  readonly #live = new Set<WebSocket>();
  readonly #unacknowledged = new Map<string, { socket: WebSocket; envelope: Envelope; settle(): void }>();
  readonly #waiting: Envelope[] = [];
  #sent = 0;

  constructor(
    private readonly end: PlatformServer,
    server: Server,
  ) {
    this.#server = new WebSocketServer({ server, autoPong: false }).on("connection", (socket) => this.#accept(socket));
  }

  /** Resolves once it is acknowledged, or overdue. */
  async send(envelope: Envelope): Promise<void> {
    const socket = [...this.#live][this.#sent % this.#live.size];
    if (!socket) {
      if (envelope.type !== "events_api") throw new Error("No bot is connected to Slack.");
      this.#waiting.push({ ...envelope, retry_attempt: 1 });
      return;
    }
    const envelope_id = `envelope-${++this.#sent}`;
    const { done, settle } = this.end.expectAck(envelope.payload.event?.type ?? envelope.type);
    this.#unacknowledged.set(envelope_id, { socket, envelope, settle });
    socket.send(JSON.stringify({ envelope_id, ...envelope }));
    await done;
  }

  /** Announces a refresh, and goes on delivering. The result ends the sockets that were told. */
  warn(reason: string): () => void {
    const told = [...this.#live];
    for (const socket of told) socket.send(JSON.stringify({ type: "disconnect", reason }));
    return () => {
      for (const socket of told) socket.close();
    };
  }

  /** How many sockets events can be sent on. */
  get open(): number {
    return this.#live.size;
  }

  /** Tells the bot to let go of its sockets. */
  dismiss(reason: string): void {
    for (const socket of this.#live) socket.send(JSON.stringify({ type: "disconnect", reason }));
    this.silence();
  }

  silence(): void {
    for (const socket of [...this.#live]) this.#forget(socket);
  }

  drop(): void {
    this.silence();
    for (const socket of this.#server.clients) socket.terminate();
  }

  #accept(socket: WebSocket): void {
    this.#live.add(socket);
    socket.on("ping", (data) => this.#live.has(socket) && socket.pong(data));
    socket.on("message", (data) => {
      const { envelope_id } = JSON.parse(String(data));
      this.#unacknowledged.get(envelope_id)?.settle();
      this.#unacknowledged.delete(envelope_id);
    });
    socket.on("error", () => socket.terminate());
    socket.on("close", () => this.#forget(socket));
    socket.send(JSON.stringify({ type: "hello", num_connections: this.#live.size }));
    this.end.connections++;
    for (const envelope of this.#waiting.splice(0)) void this.send(envelope);
  }

  #forget(socket: WebSocket): void {
    this.#live.delete(socket);
    for (const [id, sent] of [...this.#unacknowledged]) {
      if (sent.socket !== socket) continue;
      this.#unacknowledged.delete(id);
      sent.settle();
      if (sent.envelope.type === "events_api") void this.send({ ...sent.envelope, retry_attempt: 1 });
    }
  }
}
