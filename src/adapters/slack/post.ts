import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import type { FetchFunction } from "@slack/web-api";
import { proxyAgent } from "../../base/proxy.ts";

interface Post {
  headers?: Record<string, string>;
  /** The SDK makes a form only of binary arguments, and no call here has any. */
  body?: unknown;
  signal?: AbortSignal;
}

/**
 * Posts to Slack, through the proxy that the environment names, and follows no redirect. It stands in for `fetch`,
 * which takes several times the CPU for each call.
 */
export async function post(url: string | URL, { headers, body, signal }: Post = {}): ReturnType<FetchFunction> {
  const request = /^https:/i.test(String(url)) ? httpsRequest : httpRequest;
  const agent = await proxyAgent(url);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    // Node reports an abort only once the request has a socket, which a silent proxy never gives it.
    signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
    request(url, { method: "POST", headers, agent, signal }, resolve).on("error", reject).end(body);
  });
  const bytes = Buffer.concat(await response.toArray());
  const { statusCode: status = 0, statusMessage: statusText = "" } = response;
  const fields = new Map(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
  return {
    ok: status >= 200 && status < 300,
    status,
    statusText,
    url: String(url),
    headers: { get: (name) => fields.get(name) ?? null, entries: () => fields },
    arrayBuffer: async () => Uint8Array.from(bytes).buffer,
    text: async () => bytes.toString(),
    json: async () => JSON.parse(bytes.toString()),
  };
}
