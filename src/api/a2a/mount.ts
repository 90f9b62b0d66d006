import type { Context, Hono } from "hono";
import type { ApiDeps } from "../deps.ts";
import { Problem, problemOf, responseOf } from "../problem.ts";

const ENDPOINT = "/a2a";

/** Serves A2A on `http` while the config has `api.a2a`. The SDK is loaded at the first request. */
export function mountA2a(http: Hono, deps: ApiDeps): void {
  const load = async () => (await import("./server.ts")).a2aServer(deps, ENDPOINT);
  let server: ReturnType<typeof load> | undefined;
  const serve = (part: "card" | "call") => async (context: Context) => {
    const settings = deps.config().api?.a2a;
    if (!settings) return context.notFound();
    context.header("cache-control", "no-store");
    context.header("x-content-type-options", "nosniff");
    server ??= load();
    return (await server)[part](context, settings.channel).catch((error) => responseOf(problemOf(deps, error)));
  };
  http.get("/.well-known/agent-card.json", serve("card"));
  http.post(ENDPOINT, serve("call"));
  http.all(ENDPOINT, (context) =>
    deps.config().api?.a2a
      ? responseOf(new Problem(405, "This route takes JSON-RPC by POST.", { allow: "POST" }))
      : context.notFound(),
  );
}
