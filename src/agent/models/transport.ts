import type { IncomingMessage } from "node:http";
import { sendRequest } from "../../base/http-client.ts";
import { bodyStreamOf } from "./body-stream.ts";

const ERROR_BODY_CHARS = 16_384;

/** The provider answered with an HTTP error. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly headers: IncomingMessage["headers"],
    readonly body: string,
  ) {
    super(`HTTP ${status}`);
  }
}

/** What became of a request, which the SDKs do not tell. */
export interface Exchange {
  begun: boolean;
  /** It reached the provider and was not refused, so it may be charged. */
  mayBeBilled: boolean;
  /** Why the answer's body ended early. */
  broke?: Error;
  onBytes(chunk: Buffer): void;
}

/** Keyed by the request's signal, which is the only thing that passes through the SDKs unchanged. */
export const exchanges = new WeakMap<AbortSignal, Exchange>();

/** The `fetch` that the provider SDKs get. It has no timeout of its own, and follows no redirect with the key. */
export const send: typeof fetch = async (url, { method = "POST", headers, body, signal } = {}) => {
  const exchange = (signal && exchanges.get(signal)) ?? { begun: false, mayBeBilled: false, onBytes() {} };
  const fields = Object.fromEntries(new Headers(headers));
  const encoded = !body || typeof body === "string" ? undefined : new Response(body);
  if (encoded) fields["content-type"] = encoded.headers.get("content-type") ?? "application/octet-stream";
  const response = await sendRequest(String(url), {
    method,
    headers: fields,
    body: encoded ? Buffer.from(await encoded.arrayBuffer()) : body,
    signal: signal ?? undefined,
    onBegun() {
      exchange.begun = true;
    },
    onReached() {
      exchange.mayBeBilled = true;
    },
  });

  const status = response.statusCode ?? 0;
  exchange.mayBeBilled = status >= 200 && status < 300;
  if (!exchange.mayBeBilled) throw new HttpError(status, response.headers, await errorBody(response));
  const stream = bodyStreamOf(response, (error) => {
    exchange.broke = error;
  });
  response.on("data", (chunk) => exchange.onBytes(chunk));
  return new Response(stream, { headers: { "content-type": response.headers["content-type"] ?? "" } });
};

export async function errorBody(response: IncomingMessage): Promise<string> {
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

/** Adds a query, such as Azure's `api-version`, to every request. */
export const sendWithQuery = (query: string): typeof fetch =>
  query ? (url, init) => send(`${url}${String(url).includes("?") ? "&" : "?"}${query.slice(1)}`, init) : send;
