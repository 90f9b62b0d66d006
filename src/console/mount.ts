import { type Context, Hono, type MiddlewareHandler } from "hono";
import type { Guard } from "../adapters/web/guard.ts";
import { callerOf, requirePerson, type SignedIn } from "../api/caller.ts";
import { nameOfPerson } from "../api/channels.ts";
import type { ApiDeps } from "../api/deps.ts";
import { problemOf, responseOf } from "../api/problem.ts";
import { Visibility } from "../api/visibility.ts";
import { builtFile, plainPage, setPageHeaders } from "../base/web-pages.ts";
import { localVisitor } from "./local-visitor.ts";
import type { Visitor } from "./protocol.ts";
import { SignInFlow } from "./sign-in-flow.ts";

const BUILT = "console-page";
const PAGES = ["/", "/runs", "/runs/:id", "/spend", "/audit"];

/**
 * Serves /console on `http`, to those who sign in and to those whom the local chat's `guard` lets in. The page's data
 * comes from /v1, which learns from the result who is asking.
 */
export function mountConsole(http: Hono, deps: ApiDeps, guard?: Guard): SignedIn {
  const flow = new SignInFlow(deps);

  const signedIn: SignedIn = async (c) => {
    const user = await flow.userOf(c);
    if (user) flow.requireOwnSite(c);
    const id = user ?? localVisitor(c, guard);
    return id === undefined ? undefined : { kind: "person", id };
  };

  const admit: MiddlewareHandler = async (c, next) => {
    if (await flow.userOf(c)) return next();
    const hasLink = guard?.hasCookie(c) || c.req.query("token") !== undefined;
    if (guard && (hasLink || !flow.isConfigured)) return guard.page(c, next);
    const { pathname, search } = new URL(c.req.url);
    return flow.begin(c, pathname + search);
  };

  const app = new Hono();
  app.use((c, next) => {
    setPageHeaders(c);
    return next();
  });
  app.onError((error, c) => {
    const problem = problemOf(deps, error);
    if (!c.req.header("accept")?.includes("text/html")) return responseOf(problem);
    const status = problem.status as 500;
    return plainPage(c, { status, title: "The console cannot be opened.", text: problem.message });
  });

  for (const path of PAGES) app.get(path, admit, (c) => builtFile(c, BUILT, "index.html"));
  // They are the same for every install, and hold no data.
  app.get("/assets/:name{[\\w-]+\\.\\w+}", (c) => builtFile(c, BUILT, `assets/${c.req.param("name")}`));

  app.get("/visitor", async (c: Context) => {
    const person = requirePerson(await callerOf(deps, c, signedIn), "use the console");
    const name = await nameOfPerson(deps, new Visibility(deps, person));
    const visitor: Visitor = { id: person.id, name, local: !(await flow.userOf(c)) };
    return c.json(visitor);
  });

  app.get("/sign-in", (c) => flow.begin(c, "/console", true));
  app.get("/callback", (c) => flow.finish(c));
  app.post("/sign-out", async (c) => {
    await flow.signOut(c);
    return c.body(null, 204);
  });
  app.get("/signed-out", (c) =>
    plainPage(c, {
      status: 200,
      title: "You are signed out of the console.",
      text: "Your sign-in provider may still remember you. On a shared computer, sign out there too.",
      link: { href: "/console/sign-in", label: "Sign in again" },
    }),
  );

  http.route("/console", app);
  http.get("/console/", (c) => c.redirect(`/console${new URL(c.req.url).search}`));
  return signedIn;
}
