import { createHash } from "node:crypto";
import type { AuthorizationServerMetadata } from "@modelcontextprotocol/client";
import { z } from "zod";
import { pause } from "../../../../base/async.ts";
import { Records } from "../../../../store/log.ts";
import type { Store } from "../../../../store/store.ts";
import { type OAuthServer, REQUEST_MS } from "./reach.ts";
import { keepSecret } from "./token-request.ts";

/** A claim this old belongs to a process that has died. */
const CLAIM_MS = 2 * REQUEST_MS;
const POLL_MS = 100;

const Login = z.object({
  /** Changes with every renewal. */
  id: z.string(),
  /** From `bindingOf`. */
  binding: z.string(),
  issuer: z.string(),
  /** As it was at the login, so that the MCP server cannot later have the refresh token sent elsewhere. */
  metadata: z.custom<AuthorizationServerMetadata>().optional(),
  resource: z.string().optional(),
  /** A client that the login registered. Without it, the config names one. */
  client: z
    .object({
      client_id: z.string(),
      client_secret: z.string().optional(),
      token_endpoint_auth_method: z.string().optional(),
    })
    .optional(),
  scope: z.string().optional(),
  accessToken: z.string(),
  refreshToken: z.string().optional(),
  renewAt: z.number().optional(),
});
export type Login = z.infer<typeof Login>;

/** A login holds only for the address and client that it was made for. The address may hold a secret, hence the hash. */
export const bindingOf = ({ settings: { url, oauth } }: OAuthServer): string =>
  createHash("sha256")
    .update(JSON.stringify([url, oauth?.issuer, oauth?.clientId]))
    .digest("hex");

/** What `threadhand mcp login` leaves in the store, for every process of the bot. */
export class Logins {
  readonly records: Records<Login>;
  /** The scope that a server last said was missing. The next login asks for it. */
  readonly wanted: Records<{ scope: string }>;
  readonly #claims: Records<{ at: number }>;

  constructor(store: Store) {
    this.records = new Records(store, "mcp-login", Login);
    this.wanted = new Records(store, "mcp-scope", z.object({ scope: z.string() }));
    this.#claims = new Records(store, "mcp-renewal", z.object({ at: z.number() }));
  }

  async of(server: OAuthServer): Promise<Login | undefined> {
    const login = await this.records.get(server.name);
    if (login) keepSecret(server, login.accessToken, login.refreshToken, login.client?.client_secret);
    return login?.binding === bindingOf(server) ? login : undefined;
  }

  /** Tells whether there was a login. */
  async remove(name: string): Promise<boolean> {
    const login = await this.records.get(name);
    await Promise.all([this.records.delete(name), this.wanted.delete(name)]);
    return login !== undefined;
  }

  /**
   * Has one process replace `stale` by what `renew` gives, while the others wait for that. A refresh token that is used
   * twice may end the whole login. The claim is in the store, since the embedded scheduler's locks do not reach a
   * `threadhand doctor` or `chat` beside the bot.
   */
  async replace(server: OAuthServer, stale: Login, renew: () => Promise<Login>): Promise<void> {
    const isStored = async () => (await this.of(server))?.id === stale.id;
    const lapsed: string[] = [];
    while (await isStored()) {
      const claim = `${stale.id}:${lapsed.length}`;
      if (!(await this.#claims.create(claim, { at: Date.now() }))) {
        const held = await this.#claims.get(claim);
        if (held && Date.now() - held.at > CLAIM_MS) lapsed.push(claim);
        else await pause(POLL_MS);
        continue;
      }
      try {
        const renewed = (await isStored()) && (await renew());
        // Somebody may have logged out, or in afresh, meanwhile.
        if (renewed && (await isStored())) await this.records.set(server.name, renewed);
        if (lapsed.length) await this.#claims.delete(...lapsed);
      } finally {
        await this.#claims.delete(claim);
      }
    }
  }
}
