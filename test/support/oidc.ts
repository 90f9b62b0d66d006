import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";

const CLIENT = { clientId: "threadhand", clientSecret: "a secret, with odd/characters+&=" };
let signingKey: object | undefined;

/** A real provider on loopback. The login `ana` has the address ana@example.com, which `unverified-ana` only claims. */
export async function startProvider(...origins: string[]) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  signingKey ??= generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: CLIENT.clientId,
        client_secret: CLIENT.clientSecret,
        redirect_uris: origins.map((origin) => `${origin}/console/callback`),
      },
    ],
    pkce: { required: () => true },
    jwks: { keys: [signingKey] },
    cookies: { keys: ["test"] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    claims: { email: ["email", "email_verified"] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({
        sub,
        email: `${sub.replace("unverified-", "")}@example.com`,
        email_verified: !sub.startsWith("unverified-"),
      }),
    }),
  });
  // Its own pages would load a font from the internet.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
  });
  server.on("request", provider.callback());
  function close() {
    server.close();
    server.closeAllConnections();
  }
  onTestFinished(close);
  return { signIn: { issuer, ...CLIENT }, close };
}

/** A script's cookie jar. `send` makes each request, so that a test can put a proxy in between. */
export function cookieJar(send: (url: URL, init: RequestInit) => Promise<Response> = fetch) {
  const cookies = new Map<string, string>();
  const setCookies: string[] = [];

  async function request(url: string | URL, init: RequestInit = {}): Promise<Response> {
    const cookie = Array.from(cookies, (pair) => pair.join("=")).join("; ");
    const response = await send(new URL(url), { ...init, redirect: "manual", headers: { cookie, ...init.headers } });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line);
      setCookies.push(line);
      if (value) cookies.set(name, value);
      else cookies.delete(name);
    }
    return response;
  }

  /** Follows redirects and fills in the provider's forms, up to the address that the provider sends the browser back to. */
  async function authorize(start: string, login: string): Promise<URL> {
    let [url, init]: [URL, RequestInit?] = [new URL(start)];
    while (!url.pathname.endsWith("/callback")) {
      const response = await request(url, init);
      const [location, page] = [response.headers.get("location"), await response.text()];
      const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
      if (!location && !prompt) throw new Error(`${url} answered ${response.status}: ${page}`);
      url = new URL(location ?? url, url);
      init = location ? undefined : { method: "POST", body: new URLSearchParams({ prompt, login, password: "any" }) };
    }
    return url;
  }

  return {
    cookies,
    setCookies,
    request,
    authorize,
    /** Gives the bot's answer to the callback. */
    signIn: async (start: string, login: string) => request(await authorize(start, login)),
    post: (url: string, body: object = {}, headers: Record<string, string> = {}) =>
      request(url, {
        method: "POST",
        body: JSON.stringify(body),
        headers: { "content-type": "application/json", ...headers },
      }),
  };
}
