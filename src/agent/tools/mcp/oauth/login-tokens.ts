import { OAuthError, OAuthErrorCode, refreshAuthorization } from "@modelcontextprotocol/client";
import { SetupError } from "../../../../base/errors.ts";
import { randomId } from "../../../../base/ids.ts";
import type { CredentialsDeps, TokenSource } from "../credentials.ts";
import { reasonOf } from "../failure.ts";
import { missingScope } from "./discovery.ts";
import { type Login, Logins } from "./logins.ts";
import type { OAuthServer } from "./reach.ts";
import { accept, configuredClient, isDue, tokenRequestOptions } from "./token-request.ts";

/** Tokens from a person's login. Each request reads the store, so a login, a logout or a renewal holds at once everywhere. */
export class LoginTokens implements TokenSource {
  #renewing: Promise<void> | undefined;
  #lastSeen: string | undefined;

  constructor(private readonly server: OAuthServer & CredentialsDeps) {}

  async current(): Promise<string | undefined> {
    const login = await this.#read();
    return (login && isDue(login) ? await this.#renewed(login) : login)?.accessToken;
  }

  async afterRefusal(response: Response, sent: string | undefined): Promise<string | undefined> {
    const scope = missingScope(response);
    if (scope) await (await this.#logins())?.wanted.set(this.server.name, { scope });
    const login = await this.#read();
    const isSpent = login && (login.accessToken === sent ? response.status === 401 : isDue(login));
    const token = (isSpent ? await this.#renewed(login) : login)?.accessToken;
    return token === sent ? undefined : token;
  }

  async hasNewLogin(): Promise<boolean> {
    const before = this.#lastSeen;
    return (await this.#read())?.id !== before;
  }

  async settled(): Promise<void> {
    await this.#renewing;
  }

  async #logins(): Promise<Logins | undefined> {
    const store = await this.server.loginStore();
    return store && new Logins(store);
  }

  async #read(): Promise<Login | undefined> {
    const login = await (await this.#logins())?.of(this.server);
    this.#lastSeen = login?.id;
    return login;
  }

  /** No call's stop reaches this: an answer that was dropped would take the next refresh token with it. */
  async #renewed(stale: Login): Promise<Login | undefined> {
    const { refreshToken } = stale;
    if (!refreshToken) return stale;
    this.#renewing ??= this.#logins()
      .then((logins) => logins?.replace(this.server, stale, () => this.#refresh(stale, refreshToken)))
      .finally(() => {
        this.#renewing = undefined;
      });
    await this.#renewing;
    return this.#read();
  }

  async #refresh(login: Login, refreshToken: string): Promise<Login> {
    const { server } = this;
    const { issuer, metadata, resource, client } = login;
    try {
      const tokens = await refreshAuthorization(issuer, {
        ...tokenRequestOptions(server),
        ...{ metadata, resource, refreshToken },
        clientInformation: client ?? configuredClient(server) ?? { client_id: "" },
      });
      return { ...login, id: randomId(), ...accept(server, tokens) };
    } catch (error) {
      if (!(error instanceof OAuthError)) throw error;
      // The login has ended. The MCP server's own refusal will now say so, and nobody tries this token again.
      if (error.code === OAuthErrorCode.InvalidGrant) return { ...login, id: randomId(), refreshToken: undefined };
      throw new SetupError(
        `The login could not be renewed (${reasonOf(error, server.redactor)}).`,
        `If that lasts, an operator must run \`threadhand mcp login ${server.name}\`.`,
      );
    }
  }
}
