import { createHash, randomBytes } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import { isSameSecret } from "../../base/http-request.ts";
import { WEB_TOKEN_PREFIX } from "../../base/secret-shapes.ts";
import { type PlainPage, plainPage, setPageHeaders } from "../../base/web-pages.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const COOKIE_SECONDS = 30 * 86_400;

const digest = (text: string) => createHash("sha256").update(text).digest();
const parseUrl = (text: string) => (URL.canParse(text) ? new URL(text) : undefined);
const isNavigation = (c: Context) => c.req.header("sec-fetch-dest") === "document";

/** Made once and kept, so that an open tab outlives a restart. */
export async function storedToken(store: Store): Promise<string> {
  const tokens = new Records(store, "webtoken", z.object({ token: z.string() }));
  const token = WEB_TOKEN_PREFIX + randomBytes(24).toString("hex");
  await tokens.create("link", { token });
  return (await tokens.get("link"))?.token ?? token;
}

/** Lets through only a request that has the token, under a known host name, and not on behalf of another site. */
export interface Guard {
  /** For a page. It also takes the token from the link, and moves it into a cookie. */
  page: MiddlewareHandler;
  /** For what a page loads. */
  data: MiddlewareHandler;
  /** Whether the browser has opened the link. It may still be refused. */
  hasCookie(c: Context): boolean;
  refusalOf(c: Context): PlainPage | undefined;
}

export function guard(token: string, ownHost: string, hosts: string[]): Guard {
  // Cookies ignore ports, so each bot names its own.
  const cookie = `threadhand-${digest(`cookie ${token}`).toString("hex").slice(0, 12)}`;
  const isToken = (given: string | undefined) => isSameSecret(given, token);
  const listed = (url: URL) => hosts.includes(url.host) || hosts.includes(url.hostname);

  function refusalOf(c: Context, inLink?: string): PlainPage | undefined {
    // Any port will do, as behind a tunnel: it is the name that a rebinding site cannot fake.
    const host = parseUrl(`http://${c.req.header("host") ?? ""}`);
    if (!host || !([...LOOPBACK, ownHost].includes(host.hostname) || listed(host))) {
      const text = "Open the link that the bot printed, or add this host name to web.hosts in its config.";
      return { status: 403, title: "The chat does not answer under this name.", text };
    }

    // A proxy may have rewritten Host. Then the origin must be listed exactly, since another port is another site.
    const origin = c.req.header("origin");
    const from = origin === undefined ? host.host : (parseUrl(origin)?.host ?? "");
    // Another site's script or image sends no Origin with a GET. Its link to a page is fine.
    const embeds = /^(same|cross)-site$/.test(c.req.header("sec-fetch-site") ?? "") && !isNavigation(c);
    if (embeds || (from !== host.host && !hosts.includes(from))) {
      const text = "Use the chat's own page. Behind a proxy, add its public host to web.hosts.";
      return { status: 403, title: "This request came from another site.", text };
    }

    if ([inLink, getCookie(c, cookie), c.req.header("authorization")?.replace(/^Bearer /i, "")].some(isToken))
      return undefined;
    const text = "Open the whole link that “threadhand start” printed in its terminal, with the part after “?token=”.";
    return { status: 401, title: "This chat needs its link.", text };
  }

  return {
    refusalOf,
    hasCookie: (c) => isToken(getCookie(c, cookie)),

    async page(c, next) {
      setPageHeaders(c);
      const inLink = c.req.query("token");
      const refusal = refusalOf(c, inLink);
      if (refusal) return plainPage(c, refusal);
      const secure = c.req.header("x-forwarded-proto") === "https";
      // Lax, or a link that is clicked on another site would lose the cookie in the redirect.
      setCookie(c, cookie, token, { httpOnly: true, sameSite: "Lax", secure, maxAge: COOKIE_SECONDS });
      return inLink === undefined ? next() : c.redirect(new URL(c.req.url).pathname, 303);
    },

    async data(c, next) {
      setPageHeaders(c);
      const refusal = refusalOf(c);
      return refusal ? c.json({ error: `${refusal.title} ${refusal.text}` }, refusal.status) : next();
    },
  };
}
