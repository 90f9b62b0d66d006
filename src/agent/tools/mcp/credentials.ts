import type { FetchLike } from "@modelcontextprotocol/client";
import { messageOf, SetupError } from "../../../base/errors.ts";
import type { GrowingRedactor } from "../../../base/redact.ts";
import type { Store } from "../../../store/store.ts";
import { reasonOf } from "./failure.ts";
import { hasOwnAuthorization, type McpSettings } from "./settings.ts";

export interface CredentialsDeps {
  redactor: GrowingRedactor;
  /** The store that holds the logins, if there is one. Only a server that wants OAuth asks for it. */
  loginStore(): Promise<Store | undefined>;
}

/** Where a server's access tokens come from. */
export interface TokenSource {
  /** The token to send, renewed first if it has run out. */
  current(): Promise<string | undefined>;
  /** Another token to try, if one can be had, after the server has answered 401 or 403 to `sent`. */
  afterRefusal(response: Response, sent: string | undefined): Promise<string | undefined>;
  /** Whether somebody has logged in since a token was last asked for. */
  hasNewLogin?(): Promise<boolean>;
  /** Resolves once no renewal is under way. */
  settled?(): Promise<unknown>;
}

/** No token could be had, so the server has done nothing. */
export class NoToken extends Error {}

/** Puts OAuth tokens on one server's requests. Nothing of OAuth loads until the config or a 401 calls for it. */
export class Credentials {
  #source: Promise<TokenSource> | undefined;

  constructor(
    private readonly name: string,
    private readonly settings: McpSettings,
    private readonly deps: CredentialsDeps,
  ) {}

  /** What to do about a server that refuses the bot. */
  get fix(): string {
    const { name, settings } = this;
    const header = `Put a valid token in mcp.${name}.headers.Authorization`;
    const login = `\`threadhand mcp login ${name}\``;
    if (hasOwnAuthorization(settings)) return `${header}, or remove that and use OAuth: ${login}.`;
    if (!settings.oauth) return `${header}, or log in with OAuth: ${login}.`;
    if (settings.oauth.grant === "client_credentials") return `Check the client and scopes in mcp.${name}.oauth.`;
    return `An operator must ${settings.oauth.scopes ? `check mcp.${name}.oauth.scopes, and ` : ""}run ${login}.`;
  }

  /** A request that was refused for its token was not carried out, so it is safe to send again. */
  authorize(send: FetchLike): FetchLike {
    if (hasOwnAuthorization(this.settings)) return send;
    return async (url, init) => {
      let token = this.#source || this.settings.oauth ? await this.#ask((source) => source.current()) : undefined;
      // One more try for a token that has run out, and one for a scope that it lacks.
      for (const untried = new Set([401, 403]); ; ) {
        const headers = new Headers(init?.headers);
        if (token) headers.set("authorization", `Bearer ${token}`);
        const response = await send(url, { ...init, headers });
        if (!untried.delete(response.status)) return response;
        const refusal = new Response(await response.arrayBuffer(), response);
        token = await this.#ask((source) => source.afterRefusal(refusal, token));
        if (!token) return refusal;
      }
    };
  }

  async hasNewLogin(): Promise<boolean> {
    // The server is then left out, as for any other fault, and its own next try reports the store's.
    return Boolean(await this.#source?.then((source) => source.hasNewLogin?.()).catch(() => false));
  }

  /** A renewal spends the refresh token, so a process must not end before it has stored the next. */
  async settled(): Promise<void> {
    await this.#source?.then((source) => source.settled?.()).catch(() => {});
  }

  async #ask(ask: (source: TokenSource) => Promise<string | undefined>): Promise<string | undefined> {
    const { name, settings, deps } = this;
    this.#source ??=
      settings.oauth?.grant === "client_credentials"
        ? import("./oauth/client-tokens.ts").then(({ ClientTokens }) => new ClientTokens({ name, settings, ...deps }))
        : import("./oauth/login-tokens.ts").then(({ LoginTokens }) => new LoginTokens({ name, settings, ...deps }));
    try {
      return await ask(await this.#source);
    } catch (error) {
      if (error instanceof SetupError) throw new NoToken(deps.redactor.text(messageOf(error)));
      throw new NoToken(`No OAuth token could be had (${reasonOf(error, deps.redactor)}).`);
    }
  }
}
