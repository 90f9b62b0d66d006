import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { proxyAgent } from "../../base/proxy.ts";
import { streamOf } from "./gather.ts";

const ERROR_BODY_CHARS = 16_384;

/** The provider answered with an HTTP error. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly headers: IncomingMessage["headers"],
    readonly body: string,
  ) {
    super(`HTTP ${status}`);
  }
}

const accepted = new WeakSet<AbortSignal>();

/** Whether the request made with this signal reached the provider and was not refused, so that it may be charged. */
export const mayBeBilled = (signal: AbortSignal): boolean => accepted.has(signal);

/**
 * The `fetch` that the provider SDKs get. Unlike the built-in one it knows whether a request left this machine, has no
 * timeout of its own, and follows no redirect with the key.
 */
export const post: typeof fetch = async (url, { headers, body, signal } = {}) => {
  const fields = Object.fromEntries(new Headers(headers));
  const encoded = typeof body === "string" ? undefined : new Response(body);
  if (encoded) fields["content-type"] = encoded.headers.get("content-type") ?? "application/octet-stream";
  const payload = encoded ? Buffer.from(await encoded.arrayBuffer()) : body;
  const agent = await proxyAgent(String(url));

  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const secure = /^https:/i.test(String(url));
    const send = secure ? httpsRequest : httpRequest;
    const reached = () => signal && accepted.add(signal);
    const outgoing = send(
      String(url),
      { method: "POST", headers: fields, agent, signal: signal ?? undefined },
      resolve,
    );
    outgoing.on("socket", (socket) => {
      // An abort just as the answer ends fails a socket that Node has already pooled, and an unheard error is fatal.
      if (!outgoing.reusedSocket) socket.on("error", () => {});
      // A proxy's socket is connected already, but nothing passes through its tunnel before the handshake.
      if (outgoing.reusedSocket || !(secure || socket.connecting)) reached();
      else socket.once(secure ? "secureConnect" : "connect", reached);
    });
    // Node reports an abort only once the request has a socket, which a silent proxy never gives it.
    signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
    outgoing.on("error", reject);
    outgoing.end(payload);
  });

  const status = response.statusCode ?? 0;
  if (status >= 200 && status < 300) {
    if (signal) accepted.add(signal);
    return new Response(streamOf(response), { headers: { "content-type": response.headers["content-type"] ?? "" } });
  }
  const text = await errorBody(response);
  if (signal) accepted.delete(signal);
  throw new Refusal(status, response.headers, text);
};

async function errorBody(response: IncomingMessage): Promise<string> {
  let text = "";
  try {
    for await (const chunk of response.setEncoding("utf8")) {
      text += chunk;
      if (text.length > ERROR_BODY_CHARS) break;
    }
  } catch {
    // The status says enough.
  }
  return text;
}
