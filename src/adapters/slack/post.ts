import type { FetchFunction } from "@slack/web-api";
import { sendRequest } from "../../base/http-client.ts";

/** Narrower than what `fetch` takes: the SDK sends a form only for binary arguments, and no call here has any. */
type Post = Pick<Parameters<typeof sendRequest>[1], "headers" | "body" | "signal">;

/** The `fetch` that Slack's SDK gets. */
export async function post(url: string | URL, { headers, body, signal }: Post = {}): ReturnType<FetchFunction> {
  const response = await sendRequest(String(url), { method: "POST", headers, body, signal });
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
