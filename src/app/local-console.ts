import { type Handler, Hono } from "hono";
import type { Guard } from "../adapters/web/guard.ts";

/**
 * With no `api` key, the local chat's link still opens the console. `serve` runs at the first visit, and to a request
 * without the link's cookie, /v1 does not exist.
 */
export function serveLocalConsole(http: Hono, guard: Guard, serve: (http: Hono) => Promise<void>): void {
  const inner = new Hono();
  let served: Promise<void> | undefined;
  const forward: Handler = async (c) => {
    served ??= serve(inner);
    await served;
    return inner.fetch(c.req.raw, c.env);
  };
  http.all("/console/*", forward);
  http.all("/v1/*", (c, next) => (guard.hasCookie(c) ? forward(c, next) : c.notFound()));
}
