import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer as createHttpServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { request as secureRequest } from "node:https";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { messageOf } from "../../../base/errors.ts";
import { admits, type HostPattern, hostPatternOf } from "../../../base/hosts.ts";
import { proxyAgent, proxyFor } from "../../../base/proxy.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const USUAL_PROXY_PORT = 3128;

/** A port inside the sandbox, and the socket file that it leads to. */
export interface Forward {
  host: string;
  port: number;
  path: string;
}

const unbracketed = (host: string) => host.replace(/^\[|\]$/g, "");

/** Connects directly, or through the proxy that the bot itself would use. */
async function dial(host: string, port: number, signal: AbortSignal): Promise<Duplex> {
  const proxy = proxyFor(`https://${host}:${port}`);
  if (!proxy) {
    const socket = connect({ host: unbracketed(host), port, signal, allowHalfOpen: true });
    await once(socket, "connect");
    return socket;
  }
  const { protocol, origin, username, password } = new URL(proxy);
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  const path = `${host}:${port}`;
  const headers = { host: path, ...(username && { "proxy-authorization": `Basic ${login}` }) };
  const tunnel = (protocol === "https:" ? secureRequest : request)(origin, {
    method: "CONNECT",
    path,
    headers,
    signal,
  });
  const [response, socket, head] = await once(tunnel.end(), "connect");
  if (response.statusCode === 200) {
    socket.unshift(head);
    return socket;
  }
  socket.destroy();
  throw new Error(`The proxy answered ${response.statusCode}.`);
}

const splice = (near: Duplex, far: Duplex) => pipeline(near, far, near, () => {});

/**
 * The only way out of a sandbox that has no network: an HTTP proxy on a socket file, which connects to `hosts` and
 * nowhere else. Go programs use no proxy for a loopback address, so each listed one also gets a socket of its own.
 */
export async function openHostProxy(hosts: HostPattern[]) {
  const folder = await mkdtemp(join(tmpdir(), "threadhand-"));
  const closing = new AbortController();
  const { signal } = closing;
  const [servers, sockets] = [[] as Server[], new Set<Duplex>()];
  /** What went wrong with a connection, by its address. */
  const problems = new Map<string, string>();

  function admitted(authority: string, usualPort?: number): { name: string; port: number } {
    const { name = "*", port = "*" } = hostPatternOf(authority, usualPort) ?? {};
    if (port !== "*" && !name.includes("*") && hosts.some((host) => admits(host, name, port))) return { name, port };
    throw new Error("it is not among the listed hosts");
  }

  async function tunnel(authority: string, near: Duplex, greeting = "", head?: Buffer) {
    try {
      const { name, port } = admitted(authority);
      const far = await dial(name, port, signal);
      sockets.add(far);
      near.write(greeting);
      if (head?.length) far.write(head);
      splice(near, far);
    } catch (error) {
      problems.set(authority, messageOf(error));
      near.end(greeting && "HTTP/1.1 502 Bad Gateway\r\n\r\n");
    }
  }

  async function relay(incoming: IncomingMessage, outgoing: ServerResponse) {
    const url = URL.canParse(incoming.url ?? "") ? new URL(incoming.url ?? "") : undefined;
    try {
      admitted(url?.protocol === "http:" ? url.host : "", 80);
      const { method, headers } = incoming;
      const onward = request(url ?? "", { method, headers, signal, agent: (await proxyAgent(url ?? "")) ?? false });
      pipeline(incoming, onward, () => {});
      const [answer] = await once(onward, "response");
      pipeline(answer, outgoing.writeHead(answer.statusCode, answer.rawHeaders), () => {});
    } catch (error) {
      problems.set(url?.host ?? "", messageOf(error));
      // A status from here would pass for the server's own.
      outgoing.destroy();
    }
  }

  async function close() {
    closing.abort();
    for (const server of servers) server.close();
    for (const socket of sockets) socket.destroy();
    await rm(folder, { recursive: true, force: true });
  }

  const forwards: Forward[] = [];
  async function listen(server: Server, host: string, port: number) {
    const path = join(folder, String(servers.push(server)));
    server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
    await once(server.listen(path), "listening");
    forwards.push({ host, port, path });
  }

  let proxyPort = USUAL_PROXY_PORT;
  while (hosts.some(({ port }) => port === proxyPort)) proxyPort++;
  try {
    const proxy = createHttpServer(relay).on("connect", ({ url = "" }, near, head) =>
      tunnel(url, near, "HTTP/1.1 200 OK\r\n\r\n", head),
    );
    await listen(proxy, "127.0.0.1", proxyPort);
    for (const { name, port } of hosts) {
      if (!LOOPBACK.test(name) || port === "*") continue;
      const direct = createServer({ allowHalfOpen: true }, (near) => tunnel(`${name}:${port}`, near));
      await listen(direct, unbracketed(name), port);
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { folder, forwards, url: `http://127.0.0.1:${proxyPort}`, problems, close };
}
