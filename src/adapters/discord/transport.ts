import type { RESTOptions } from "discord.js";
import { z } from "zod";
import { proxyDispatcher } from "../../base/proxy.ts";
import { DefaultRestOptions } from "./sdk.ts";

const TIMEOUT_MS = 15_000;
const Limited = z.object({ retry_after: z.number() });

type Send = RESTOptions["makeRequest"];
type Request = Parameters<Send>[1];

/** A dispatcher can encode only the FormData of its own version of undici, and there are several here. */
async function encoded(request: Request): Promise<Request> {
  if (!(request.body instanceof FormData)) return request;
  const form = new Response(request.body);
  const headers = { ...request.headers, ...Object.fromEntries(form.headers) } as Record<string, string>;
  return { ...request, headers, body: await form.arrayBuffer() };
}

const makeRequest: Send = async (url, request) => {
  const dispatcher = (await proxyDispatcher()) as Request["dispatcher"];
  const response = await DefaultRestOptions.makeRequest(url, { ...(await encoded(request)), dispatcher });
  if (response.status !== 429) return response;
  // Discord states the wait in a header and in the body, and discord.js reads only the header.
  const stated = Limited.safeParse(await response.json().catch(() => undefined)).data?.retry_after ?? 0;
  if (stated > Number(response.headers.get("retry-after"))) response.headers.set("retry-after", `${stated}`);
  return response;
};

/** One attempt a call, no waiting for a rate limit, and through the proxy if there is one. */
export const restOptions = (apiUrl: string): Partial<RESTOptions> => ({
  api: apiUrl,
  makeRequest,
  retries: 0,
  offset: 0,
  timeout: TIMEOUT_MS,
  rejectOnRateLimit: () => true,
  handlerSweepInterval: 10_000,
});
