import { codeOf, messageOf } from "../../../base/errors.ts";
import { proxiedFetch } from "../../../base/proxy.ts";
import { megabytes } from "../../../base/units.ts";
import { RequestFailure } from "./failure.ts";
import type { A2aSettings } from "./settings.ts";

const RESPONSE_BYTES = 16 * 2 ** 20;
const MOST_REDIRECTS = 3;
const REDIRECTS = [301, 302, 303, 307, 308];
const REDIRECTS_KEEPING_BODY = [307, 308];
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

/** Only the config names hosts. A card, a redirect or a file's link cannot lead the bot or its token elsewhere. */
export function isPermitted({ url, endpoint = url }: A2aSettings, address: string): boolean {
  const { origin, protocol } = URL.parse(address) ?? {};
  return /^https?:$/.test(protocol ?? "") && [url, endpoint].some((named) => new URL(named).origin === origin);
}

/** Counts bytes after decompression, so a small download cannot swell past the limit. */
async function readWhole(response: Response): Promise<Response> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > RESPONSE_BYTES)
      throw new RequestFailure("invalid", `It sent over ${megabytes(RESPONSE_BYTES)} at once.`);
    chunks.push(chunk);
  }
  return new Response(bytes ? Buffer.concat(chunks) : null, response);
}

function networkFailure(error: unknown): RequestFailure {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  if (cause instanceof AggregateError) cause = cause.errors[0];
  const kind = NOT_CONNECTED.test(String(codeOf(cause))) ? "unreached" : "unanswered";
  return new RequestFailure(kind, `The connection failed: ${messageOf(cause)}.`);
}

function checkStatus(name: string, { status }: Response): void {
  if (status === 401 || status === 403) {
    throw new RequestFailure("unauthorized", `It answered HTTP ${status}. Check agents.${name}.a2a.token or headers.`);
  }
  if (status === 429) throw new RequestFailure("unreached", "It answered HTTP 429, too many requests.");
  if (status > 500) throw new RequestFailure("unanswered", `It answered HTTP ${status}.`);
}

/** The only way to a remote agent: with its credentials, through the proxy, to permitted addresses, and limited in size. */
export function fetchFor(name: string, settings: A2aSettings): typeof fetch {
  async function follow(first: string, init: RequestInit = {}): Promise<Response> {
    const headers = new Headers(init.headers);
    for (const [key, value] of Object.entries(settings.headers ?? {})) headers.set(key, value);
    if (settings.token) headers.set("authorization", `Bearer ${settings.token}`);
    let url = first;
    for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
      if (!isPermitted(settings, url)) {
        throw new RequestFailure("invalid", `It points to ${url}, on a host that agents.${name}.a2a does not name.`);
      }
      const response = await readWhole(await proxiedFetch(url, { ...init, headers, redirect: "manual" }));
      const redirects = (init.body ? REDIRECTS_KEEPING_BODY : REDIRECTS).includes(response.status);
      const location = redirects && response.headers.get("location");
      checkStatus(name, response);
      if (!location) return response;
      url = URL.parse(location, url)?.href ?? location;
    }
    throw new RequestFailure("invalid", `It redirects more than ${MOST_REDIRECTS} times.`);
  }
  return (url, init) =>
    follow(String(url), init).catch((error) => {
      throw error instanceof RequestFailure ? error : networkFailure(error);
    });
}
