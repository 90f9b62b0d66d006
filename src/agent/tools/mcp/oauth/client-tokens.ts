import {
  ClientCredentialsProvider,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  fetchToken,
  OAuthError,
} from "@modelcontextprotocol/client";
import { SetupError } from "../../../../base/errors.ts";
import type { TokenSource } from "../credentials.ts";
import { reasonOf } from "../failure.ts";
import { type Challenge, discover, missingScope } from "./discovery.ts";
import type { OAuthServer } from "./reach.ts";
import { accept, isDue, tokenRequestOptions } from "./token-request.ts";

/** Tokens by the client credentials grant. They cost no person anything, so each process gets its own and stores none. */
export class ClientTokens implements TokenSource {
  #token: ReturnType<typeof accept> | undefined;
  #fetching: Promise<string> | undefined;
  #challenge: Challenge = {};
  /** All that has been asked for so far. */
  #scope: string | undefined;

  constructor(private readonly server: OAuthServer) {}

  /** The first request goes without a token, since its refusal says where to get one. */
  async current(): Promise<string | undefined> {
    return this.#token && isDue(this.#token) ? this.#renew() : this.#token?.accessToken;
  }

  async afterRefusal(response: Response, sent: string | undefined): Promise<string | undefined> {
    if (response.status === 403 && sent) {
      const missing = missingScope(response);
      if (!missing || this.server.settings.oauth?.scopes) return undefined;
      this.#scope = computeScopeUnion(this.#scope, missing);
    } else if (this.#token && this.#token.accessToken !== sent) {
      return this.current();
    } else {
      this.#challenge = extractWWWAuthenticateParams(response);
    }
    return this.#renew();
  }

  #renew(): Promise<string> {
    this.#fetching ??= this.#fetch().finally(() => {
      this.#fetching = undefined;
    });
    return this.#fetching;
  }

  async #fetch(): Promise<string> {
    const { server } = this;
    const { clientId = "", clientSecret = "", scopes } = server.settings.oauth ?? {};
    const { issuer, metadata, resource, scope } = await discover(server, this.#challenge);
    this.#scope = scopes?.join(" ") ?? computeScopeUnion(this.#scope, scope);
    const { addClientAuthentication, fetchFn } = tokenRequestOptions(server);
    const client = new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer: issuer });
    const options = { metadata, resource, scope: this.#scope, fetchFn };
    const tokens = await fetchToken(Object.assign(client, { addClientAuthentication }), issuer, options).catch(
      (error) => {
        if (!(error instanceof OAuthError)) throw error;
        throw new SetupError(
          `The authorization server gave no token (${reasonOf(error, server.redactor)}).`,
          `Check the client and scopes in mcp.${server.name}.oauth.`,
        );
      },
    );
    this.#token = accept(server, tokens);
    return this.#token.accessToken;
  }
}
