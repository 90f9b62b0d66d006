import type { Context } from "hono";
import { z } from "zod";
import type { ApiDeps } from "../api/deps.ts";
import { originOf } from "../api/origin.ts";
import { Problem } from "../api/problem.ts";
import { formatPerson } from "../audit/people.ts";
import { messageOf } from "../base/errors.ts";
import { LruMap } from "../base/lru-map.ts";
import { type PlainPage, plainPage } from "../base/web-pages.ts";
import { SignIns } from "./sign-ins.ts";
import { type Cookies, cookiesAt, requireOwnSite } from "./site.ts";

const CALLBACK = "/console/callback";
const SESSION = "session";
const ATTEMPT = "attempt-";
const ATTEMPT_MS = 15 * 60_000;
/** Each tab has its own attempt. More would make the browser's requests too large. */
const MOST_ATTEMPTS = 4;
const REMEMBERED_STRANGERS = 10_000;

/** Only one of the console's own pages. */
const ReturnPath = z
  .string()
  .max(600)
  .regex(/^\/console([/?][!-~]*)?$/)
  .catch("/console");

/** A sign-in under way. The browser keeps it, so a stranger's visit stores nothing. */
const Attempt = z.object({ state: z.string(), nonce: z.string(), verifier: z.string(), returnTo: ReturnPath });

function takeAttempt(cookies: Cookies, state: string | undefined) {
  const kept = state && cookies.get(ATTEMPT + state);
  if (!kept) return undefined;
  cookies.delete(ATTEMPT + state);
  return Attempt.safeParse(Object.fromEntries(new URLSearchParams(kept))).data;
}

/** Takes a browser to the provider and back, and afterwards tells whose it is. */
export class SignInFlow {
  readonly #signIns;
  readonly #strangers = new LruMap<true>(REMEMBERED_STRANGERS);

  constructor(private readonly deps: Pick<ApiDeps, "config" | "store" | "audit" | "log">) {
    this.#signIns = new SignIns(deps.store);
  }

  get isConfigured(): boolean {
    return this.deps.config().api?.signIn !== undefined;
  }

  /** The chat id of whoever is signed in. It does not ask which site the request is for. */
  async userOf(c: Context): Promise<string | undefined> {
    if (!this.isConfigured) return undefined;
    const { api, cookies } = this.#site(c);
    const secret = cookies.get(SESSION);
    return secret ? this.#signIns.userOf(api, secret) : undefined;
  }

  requireOwnSite(c: Context): void {
    requireOwnSite(c, this.#site(c).origin);
  }

  async begin(c: Context, returnTo: string, afresh = false): Promise<Response> {
    const { signIn, origin, cookies } = this.#site(c);
    const { authorization } = await import("./oidc.ts");
    try {
      const { url, checks } = await authorization(signIn, origin + CALLBACK, afresh);
      const earlier = cookies.names().filter((name) => name.startsWith(ATTEMPT));
      for (const name of earlier.slice(0, 1 - MOST_ATTEMPTS)) cookies.delete(name);
      const attempt = new URLSearchParams({ ...checks, returnTo: ReturnPath.parse(returnTo) });
      cookies.set(ATTEMPT + checks.state, String(attempt), ATTEMPT_MS);
      return c.redirect(url.href);
    } catch (error) {
      this.#logFailure(error);
      const text = "An operator can check `api.signIn.issuer`. The bot's log has the error.";
      return this.#refuse(c, { status: 502, title: "The sign-in provider is out of reach.", text });
    }
  }

  async finish(c: Context): Promise<Response> {
    const { api, signIn, origin, cookies } = this.#site(c);
    const attempt = takeAttempt(cookies, c.req.query("state"));
    if (!attempt) {
      const text = "It took too long, began in another browser or under another address, or cookies are off.";
      return this.#refuse(c, { status: 400, title: "This sign-in is no longer valid.", text });
    }
    const { verifiedEmail } = await import("./oidc.ts");
    let email: string | undefined;
    try {
      email = await verifiedEmail(signIn, new URL(origin + CALLBACK + new URL(c.req.url).search), attempt);
    } catch (error) {
      this.#logFailure(error);
      const text = "The provider refused, or its answer did not hold. The bot's log has the error.";
      return this.#refuse(c, { status: 403, title: "You were not signed in.", text });
    }
    if (!email) {
      this.#logFailure(new Error("The provider gave no verified email address."));
      const text = "Verify it with the provider. If you have, an operator can check that it sends `email_verified`.";
      return this.#refuse(c, { status: 403, title: "Your email address is not verified.", text });
    }
    const secret = await this.#signIns.start(api, email);
    await this.#endSession(cookies);
    if (!secret) {
      await this.#recordStranger(email);
      const text = `An operator can add ${email} to \`api.people\` in the config.`;
      return this.#refuse(c, { status: 403, title: "The bot does not know who you are in chat.", text });
    }
    cookies.set(SESSION, secret, signIn.sessionLength);
    return c.redirect(attempt.returnTo, 303);
  }

  async signOut(c: Context): Promise<void> {
    this.requireOwnSite(c);
    const { cookies } = this.#site(c);
    await this.#endSession(cookies);
    cookies.delete(SESSION);
  }

  async #endSession(cookies: Cookies): Promise<void> {
    const secret = cookies.get(SESSION);
    if (secret) await this.#signIns.end(secret);
  }

  #site(c: Context) {
    const { api } = this.deps.config();
    if (!api?.signIn) throw new Problem(404, "Nobody can sign in. An operator can add `api.signIn` to the config.");
    const origin = originOf(c, api.url);
    return { api, signIn: api.signIn, origin, cookies: cookiesAt(c, origin) };
  }

  /** Once for each address that the provider vouches for. Anybody can cause the other failures, and nothing leaves the trail. */
  async #recordStranger(email: string): Promise<void> {
    if (this.#strangers.get(email)) return;
    await this.deps.audit.add({
      kind: "refused",
      requester: formatPerson({ id: "oidc", name: email }),
      subject: "console.sign-in",
      by: [],
      reason: "The address is not in api.people.",
      outcome: "refused",
    });
    this.#strangers.set(email, true);
  }

  /** The library's errors carry the provider's whole answer, which may hold tokens. */
  #logFailure(error: unknown): void {
    const { error: code, cause } = Object(error);
    const reasons = [messageOf(error), code, cause instanceof Error && cause.message];
    this.deps.log.warn({ reason: reasons.filter(Boolean).join(": ") }, "a sign-in failed");
  }

  async #refuse(c: Context, page: PlainPage): Promise<Response> {
    return plainPage(c, { ...page, link: { href: `${this.#site(c).origin}/console/sign-in`, label: "Sign in again" } });
  }
}
