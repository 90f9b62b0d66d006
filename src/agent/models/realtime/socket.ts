import { WebSocket } from "ws";
import { proxyAgent } from "../../../base/proxy.ts";
import { parseJson } from "../json.ts";
import { errorBody, HttpError } from "../transport.ts";

const PING_MS = 15_000;
/** So many pings in a row without a sign of life, or about a minute of unsent audio, mean that the line is dead. */
const SILENT_PINGS = 3;
const UNSENT_BYTES = 4 * 1024 * 1024;
const MESSAGE_BYTES = 16 * 1024 * 1024;
const CLOSING_MS = 1000;

/** The provider ended the connection. The message is its reason. */
export class ClosedError extends Error {
  constructor(
    readonly status: number,
    reason: string,
  ) {
    super(reason);
  }
}

interface SocketListener {
  opened(): void;
  received(message: unknown): void;
  /** May be called more than once. The first error is the cause. */
  ended(error: unknown): void;
}

export interface JsonSocket {
  send(message: object): void;
  close(): void;
}

/** A WebSocket that carries JSON, through the proxy if one is set. It follows no redirect with the key. */
export async function openSocket(
  url: URL,
  headers: Record<string, string>,
  listener: SocketListener,
): Promise<JsonSocket> {
  const agent = await proxyAgent(url);
  const socket = new WebSocket(url, { headers, agent, maxPayload: MESSAGE_BYTES, perMessageDeflate: false });
  let silentPings = 0;
  const pinging = setInterval(() => {
    if (++silentPings > SILENT_PINGS) socket.terminate();
    else if (socket.readyState === WebSocket.OPEN) socket.ping();
  }, PING_MS).unref();

  socket.on("open", listener.opened);
  socket.on("pong", () => {
    silentPings = 0;
  });
  socket.on("message", (data) => {
    silentPings = 0;
    listener.received(parseJson(String(data)));
  });
  socket.on("unexpected-response", async (_request, response) => {
    listener.ended(new HttpError(response.statusCode ?? 0, response.headers, await errorBody(response)));
  });
  socket.on("error", listener.ended);
  socket.on("close", (status, reason) => listener.ended(new ClosedError(status, String(reason))));
  return {
    send(message) {
      if (socket.bufferedAmount > UNSENT_BYTES) socket.terminate();
      else if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
    },
    close() {
      clearInterval(pinging);
      socket.close(1000);
      setTimeout(() => socket.terminate(), CLOSING_MS).unref();
    },
  };
}
