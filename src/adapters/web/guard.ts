import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { html } from "hono/html";
import { z } from "zod";
import { WEB_TOKEN_PREFIX } from "../../base/secret-shapes.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const COOKIE_SECONDS = 30 * 86_400;

const REFUSAL_STYLE =
  ":root{color-scheme:light dark;font:17px/1.6 system-ui,sans-serif}" +
  "body{max-width:32rem;margin:22vh auto 0;padding:0 1.5rem}h1{font-size:1.5rem;line-height:1.25}";

const digest = (text: string) => createHash("sha256").update(text).digest();
const parseUrl = (text: string) => (URL.canParse(text) ? new URL(text) : undefined);

/** Made once and kept, so that an open tab outlives a restart. */
export async function storedToken(store: Store): Promise<string> {
  const tokens = new Records(store, "webtoken", z.object({ token: z.string() }));
  const token = WEB_TOKEN_PREFIX + randomBytes(24).toString("hex");
  await tokens.create("link", { token });
  return (await tokens.get("link"))?.token ?? token;
}

function refuse(c: Context, status: 401 | 403, problem: string, fix: string): Response | Promise<Response> {
  if (c.req.path !== "/") return c.json({ error: `${problem} ${fix}` }, status);
  const style = digest(REFUSAL_STYLE).toString("base64");
  c.header("content-security-policy", `default-src 'none'; style-src 'sha256-${style}'; frame-ancestors 'none'`);
  return c.html(
    html`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Threadhand</title><style>${REFUSAL_STYLE}</style><main><h1>${problem}</h1><p>${fix}</p></main></html>`,
    status,
  );
}

/** Lets through only a request that has the token, under a known host name, and not on behalf of another site. */
export function guard(token: string, ownHost: string, hosts: string[]): MiddlewareHandler {
  // Cookies ignore ports, so each bot names its own.
  const cookie = `threadhand-${digest(`cookie ${token}`).toString("hex").slice(0, 12)}`;
  const isToken = (given: string | undefined) => given !== undefined && timingSafeEqual(digest(given), digest(token));
  const listed = (url: URL) => hosts.includes(url.host) || hosts.includes(url.hostname);

  return async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);

    // Any port will do, as behind a tunnel: it is the name that a rebinding site cannot fake.
    const host = parseUrl(`http://${c.req.header("host") ?? ""}`);
    if (!host || !([...LOOPBACK, ownHost].includes(host.hostname) || listed(host))) {
      const fix = "Open the link that the bot printed, or add this host name to web.hosts in its config.";
      return refuse(c, 403, "The chat does not answer under this name.", fix);
    }

    // A proxy may have rewritten Host. Then the origin must be listed exactly, since another port is another site.
    const origin = c.req.header("origin");
    const from = origin === undefined ? host.host : (parseUrl(origin)?.host ?? "");
    if (from !== host.host && !hosts.includes(from)) {
      const fix = "Use the chat's own page. Behind a proxy, add its public host to web.hosts.";
      return refuse(c, 403, "This request came from another site.", fix);
    }

    const isPage = c.req.path === "/";
    const inLink = isPage ? c.req.query("token") : undefined;
    if (![inLink, getCookie(c, cookie), c.req.header("authorization")?.replace(/^Bearer /i, "")].some(isToken)) {
      const fix = "Open the whole link that “threadhand start” printed in its terminal, with the part after “?token=”.";
      return refuse(c, 401, "This chat needs its link.", fix);
    }

    if (isPage) {
      const secure = c.req.header("x-forwarded-proto") === "https";
      // Lax, or a link that is clicked on another site would lose the cookie in the redirect.
      setCookie(c, cookie, token, { httpOnly: true, sameSite: "Lax", secure, maxAge: COOKIE_SECONDS });
    }
    return inLink === undefined ? next() : c.redirect("/", 303);
  };
}
