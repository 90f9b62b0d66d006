import { createHash, randomBytes } from "node:crypto";
import { z } from "zod";
import type { ApiSettings } from "../api/settings.ts";
import { Records } from "../store/log.ts";
import { LISTED, type Store } from "../store/store.ts";

const SignIn = z.object({
  at: z.number(),
  /** Who they are in chat. */
  user: z.string(),
  /** A hash of the provider and the email address that let them in. */
  account: z.string(),
});

/** By the hash of each one's secret, so that a copy of the store signs nobody in. */
export const signInsIn = (store: Store) => new Records(store, `${LISTED}sign-in`, SignIn);

const hash = (text: string) => createHash("sha256").update(text).digest("hex");

/** Only A to Z, since Unicode's lower case would turn other addresses into these. */
const lowerCase = (email: string) => email.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

const accountOf = ({ signIn }: ApiSettings, email: string) =>
  hash(JSON.stringify([signIn?.issuer, signIn?.clientId, lowerCase(email)]));

/** Whether it has not expired, and today's config would still give it. */
function holds({ at, user, account }: z.infer<typeof SignIn>, api: ApiSettings | undefined): boolean {
  if (!api?.signIn || Date.now() >= at + api.signIn.sessionLength) return false;
  return Object.entries(api.people).some(([email, id]) => id === user && accountOf(api, email) === account);
}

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

  async userOf(api: ApiSettings, secret: string): Promise<string | undefined> {
    const record = await this.#records.get(hash(secret));
    return record && holds(record, api) ? record.user : undefined;
  }

  /** Removes those that no longer hold, so that listing a person again does not bring their old ones back. */
  async removeLapsed(apiNow: () => ApiSettings | undefined): Promise<void> {
    for await (const id of this.#records.ids()) {
      const record = await this.#records.get(id);
      if (record && !holds(record, apiNow())) await this.#records.delete(id);
    }
  }

  end(secret: string): Promise<void> {
    return this.#records.delete(hash(secret));
  }
}
