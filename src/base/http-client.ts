import { request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { proxyAgent } from "./proxy.ts";

interface Sending extends Pick<RequestOptions, "method" | "headers" | "signal"> {
  body?: unknown;
  /** Called as the request is made. */
  onBegun?(): void;
  /** Called once it may have reached the server. */
  onReached?(): void;
}

/**
 * Sends one request, through the proxy that the environment names, and resolves when the answer begins. Unlike `fetch`
 * it knows whether the request left this machine, follows no redirect, and takes a fraction of the CPU.
 */
export async function sendRequest(url: string, { body, onBegun, onReached, ...options }: Sending) {
  const agent = await proxyAgent(url);
  const { signal } = options;
  signal?.throwIfAborted();
  let onAbort = () => {};
  return new Promise<IncomingMessage>((resolve, reject) => {
    // Node reports an abort only once the request has a socket, which a silent proxy never gives it.
    onAbort = () => reject(signal?.reason);
    signal?.addEventListener("abort", onAbort);
    const secure = /^https:/i.test(url);
    const outgoing = (secure ? httpsRequest : httpRequest)(url, { ...options, agent }, resolve);
    onBegun?.();
    outgoing.on("socket", (socket) => {
      // An abort just as the answer ends fails a socket that Node has already pooled, and an error with no listener is fatal.
      if (!outgoing.reusedSocket) socket.on("error", () => {});
      // A proxy's socket is connected already, but nothing passes through its tunnel before the handshake.
      if (outgoing.reusedSocket || !(secure || socket.connecting)) onReached?.();
      else if (onReached) socket.once(secure ? "secureConnect" : "connect", onReached);
    });
    outgoing.on("error", reject);
    outgoing.end(body);
  }).finally(() => signal?.removeEventListener("abort", onAbort));
}
