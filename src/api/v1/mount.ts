import { Hono } from "hono";
import { callerOf, type SignedIn } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { Problem, problemOf, responseOf } from "../problem.ts";
import { auditRoutes } from "./audit.ts";
import { cardRoutes } from "./cards.ts";
import { listRoutes } from "./lists.ts";
import { openApiOf } from "./openapi.ts";
import { runbookRoutes } from "./runbooks.ts";
import { runRoutes } from "./runs.ts";

/** Serves /v1 on `http`. Without `signedIn`, only tokens get in. */
export function mountV1(http: Hono, deps: ApiDeps, signedIn?: SignedIn): void {
  const routes = [runRoutes, listRoutes, cardRoutes, runbookRoutes, auditRoutes].flatMap((routesOf) => routesOf(deps));
  const v1 = new Hono();
  v1.use(async (context, next) => {
    await next();
    context.header("cache-control", "no-store");
    context.header("x-content-type-options", "nosniff");
  });
  v1.onError((error) => responseOf(problemOf(deps, error)));

  let document: object | undefined;
  v1.get("/openapi.json", (context) => {
    document ??= openApiOf(routes);
    return context.json(document);
  });
  for (const { method, path, serve } of routes) {
    v1[method](path, (context) => serve(context, () => callerOf(deps, context, signedIn)));
  }
  for (const path of new Set(routes.map((each) => each.path))) {
    const allow = routes.flatMap((each) => (each.path === path ? each.method.toUpperCase() : [])).join(", ");
    v1.all(path, () => responseOf(new Problem(405, `This route takes ${allow}.`, { allow })));
  }
  v1.all("*", () => responseOf(new Problem(404, "There is no such route. /v1/openapi.json lists them.")));
  http.route("/v1", v1);
}
