import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { Problem } from "../api/problem.ts";
import { digest } from "../base/ids.ts";

/**
 * Throws a Problem if a browser sent the request for another site, such as another port or a sibling domain, which
 * SameSite lets through. A script sends neither header, and is let in.
 */
export function requireOwnSite({ req }: Context, origin: string): void {
  const [site = "none", from = origin] = [req.header("sec-fetch-site"), req.header("origin")];
  if (from === origin && (site === "same-origin" || site === "none")) return;
  throw new Problem(
    403,
    "This request came from another site. Behind a proxy, set `api.url` to the console's address.",
  );
}

/** The console's cookies at one origin. No script can read them, and over HTTPS no other host can set them. */
export function cookiesAt(c: Context, origin: string) {
  const secure = origin.startsWith("https:");
  // Cookies ignore ports, so each bot names its own.
  const prefix = `${secure ? "__Host-" : ""}threadhand-${digest(origin).slice(0, 8)}-`;
  // Lax, since the provider sends people back from its own site.
  const options = { httpOnly: true, secure, sameSite: "Lax", path: "/" } as const;
  return {
    names: () =>
      Object.keys(getCookie(c)).flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : [])),
    get: (name: string): string | undefined => getCookie(c)[prefix + name],
    set: (name: string, value: string, ms: number) =>
      setCookie(c, prefix + name, value, { ...options, maxAge: Math.ceil(ms / 1000) }),
    delete: (name: string) => void deleteCookie(c, prefix + name, options),
  };
}
export type Cookies = ReturnType<typeof cookiesAt>;
