import { proxyDispatcher } from "../../base/proxy.ts";

/** Every HTTP request to Slack goes through here, and so through the proxy that the environment names. */
export const slackFetch = async (url: string | URL, init?: RequestInit): Promise<Response> =>
  fetch(url, { ...init, dispatcher: await proxyDispatcher() } as RequestInit);
