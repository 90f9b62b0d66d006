import { Hono } from "hono";
import type { Guard } from "../adapters/web/guard.ts";

interface ApiOnDemand {
  /** Whether the config has an `api` key now. */
  isConfigured(): boolean;
  /** The local chat's. Without an `api` key, its link still opens the console, and nobody else sees an API. */
  guard?: Guard;
  serve(http: Hono): Promise<void>;
}

/** Hands the API the requests that no other route takes. Unless it is configured, it is loaded at the first of them. */
export async function serveApiOnDemand(http: Hono, { isConfigured, guard, serve }: ApiOnDemand): Promise<void> {
  const api = new Hono();
  let served = isConfigured() ? serve(api) : undefined;
  await served;
  http.notFound(async (c) => {
    const [, section] = c.req.path.split("/");
    const isLocal = guard && (section === "console" || (section === "v1" && guard.hasCookie(c)));
    if (!isLocal && !isConfigured()) return c.text("404 Not Found", 404);
    served ??= serve(api);
    await served;
    return api.fetch(c.req.raw, c.env);
  });
}
