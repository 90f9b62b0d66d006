import { createHash, randomBytes } from "node:crypto";
import { z } from "zod";
import type { ApiSettings } from "../api/settings.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

const SignIn = z.object({
  at: z.number(),
  /** Who they are in chat. */
  user: z.string(),
  /** A hash of the provider and the email address that let them in. */
  account: z.string(),
});

/** By the hash of each one's secret, so that a copy of the store signs nobody in. */
export const signInsIn = (store: Store) => new Records(store, "sign-in", SignIn);

const hash = (text: string) => createHash("sha256").update(text).digest("hex");

/** Only A to Z, since Unicode's lower case would turn other addresses into these. */
const lowerCase = (email: string) => email.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

const accountOf = ({ signIn }: ApiSettings, email: string) =>
  hash(JSON.stringify([signIn?.issuer, signIn?.clientId, lowerCase(email)]));

/** Who is signed in to the console. It is in the store, so it holds across restarts and on every gateway. */
export class SignIns {
  readonly #records;

  constructor(store: Store) {
    this.#records = signInsIn(store);
  }

  /** The secret for the browser to keep, or undefined if `api.people` lacks this address. */
  async start(api: ApiSettings, email: string): Promise<string | undefined> {
    const [, user] = Object.entries(api.people).find(([listed]) => lowerCase(listed) === lowerCase(email)) ?? [];
    if (!user) return undefined;
    const secret = randomBytes(32).toString("base64url");
    await this.#records.set(hash(secret), { at: Date.now(), user, account: accountOf(api, email) });
    return secret;
  }

  /** It ends a sign-in that has expired, or that today's config would not give. */
  async userOf(api: ApiSettings, secret: string): Promise<string | undefined> {
    const record = await this.#records.get(hash(secret));
    if (!record) return undefined;
    const { at, user, account } = record;
    const isListed = Object.entries(api.people).some(([email, id]) => id === user && accountOf(api, email) === account);
    if (isListed && Date.now() < at + (api.signIn?.sessionLength ?? 0)) return user;
    await this.end(secret);
    return undefined;
  }

  end(secret: string): Promise<void> {
    return this.#records.delete(hash(secret));
  }
}
