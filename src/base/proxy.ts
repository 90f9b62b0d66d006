import type { Agent } from "node:http";
import { BlockList, isIP } from "node:net";
import type { Dispatcher } from "undici";
import { SetupError } from "./errors.ts";

/** A proxy cannot reach this machine's own servers, such as a local model. */
const ALWAYS_DIRECT = ["localhost", "127.0.0.0/8", "::1"];

const variable = (name: string): string => (process.env[name.toLowerCase()] || process.env[name] || "").trim();

/** One entry of NO_PROXY, as curl reads it: a domain with its subdomains, an address or a range, with an optional port. */
function exempts(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, name = "", bits, only = port] =
    /^\[?(.+?)\]?(?:\/(\d+))?(?::(\d+))?$/.exec(isIP(entry) ? `[${entry}]:${port}` : entry) ?? [];
  if (only !== port) return false;
  if (!isIP(name)) return `.${host}`.endsWith(`.${name.replace(/^\*?\./, "")}`);
  const [family, width] = isIP(name) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const range = new BlockList();
  range.addSubnet(name, Math.min(Number(bits ?? width), width), family);
  return isIP(host) === isIP(name) && range.check(host, family);
}

/** The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for an http, https, ws or wss address. */
export function proxyFor(address: string | URL): string | undefined {
  const { protocol, hostname, port } = new URL(address);
  const secure = protocol === "https:" || protocol === "wss:";
  const name = secure ? "HTTPS_PROXY" : "HTTP_PROXY";
  const written = variable(name);
  if (!written) return undefined;
  const host = hostname.replace(/^\[|\]$/g, "");
  const entries = [
    ...ALWAYS_DIRECT,
    ...variable("NO_PROXY")
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean),
  ];
  if (entries.some((entry) => exempts(entry, host, port || (secure ? "443" : "80")))) return undefined;
  const proxy = written.includes("://") ? written : `http://${written}`;
  if (/^https?:\/\//i.test(proxy) && URL.canParse(proxy)) return proxy;
  throw new SetupError(`${name} is not the address of an HTTP proxy.`, "Write it like http://proxy.example.com:3128.");
}

/** As for Node's own agent. A proxy or firewall may forget an idle connection silently, and a request on it then hangs. */
export const IDLE_MS = 5000;

const agents = new Map<string, Agent>();

/** For node:http, node:https and ws. Undefined where the address is reached directly. */
export async function proxyAgent(address: string | URL): Promise<Agent | undefined> {
  const proxy = proxyFor(address);
  if (!proxy) return undefined;
  // Many proxies tunnel only to port 443, so plain HTTP is handed to them as it is.
  const tunnel = new URL(address).protocol !== "http:";
  const Kind = tunnel
    ? (await import("https-proxy-agent")).HttpsProxyAgent
    : (await import("http-proxy-agent")).HttpProxyAgent;
  const key = `${tunnel} ${proxy}`;
  const known = agents.get(key);
  if (known) return known;
  const agent = new Kind(proxy, { keepAlive: true });
  // HttpsProxyAgent forgets this option when its constructor is given it.
  agent.options.timeout = IDLE_MS;
  agents.set(key, agent);
  return agent;
}

const dispatchers = new Map<boolean, Dispatcher>();

/**
 * For fetch and undici. It chooses for each origin, so it also follows redirects. Undefined if no proxy is set.
 * A WebSocket needs `tunnel`, also without TLS.
 */
export async function proxyDispatcher(tunnel = false): Promise<Dispatcher | undefined> {
  if (!variable("HTTPS_PROXY") && !variable("HTTP_PROXY")) return undefined;
  const { Agent, Pool, ProxyAgent } = await import("undici");
  const dispatcher =
    dispatchers.get(tunnel) ??
    new Agent({
      factory(origin, options) {
        const proxy = proxyFor(origin);
        return proxy ? new ProxyAgent({ uri: proxy, proxyTunnel: tunnel }) : new Pool(origin, options);
      },
    });
  dispatchers.set(tunnel, dispatcher);
  return dispatcher;
}

/** `fetch`, through the proxy that the environment names for the address. */
export const proxiedFetch = async (url: string | URL, init?: RequestInit): Promise<Response> =>
  fetch(url, { ...init, dispatcher: await proxyDispatcher() } as RequestInit);
