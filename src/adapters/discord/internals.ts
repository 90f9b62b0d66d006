// The workarounds that rely on how discord.js works inside. package.json pins its version for their sake.
// Checked against: discord.js 14.28.1, @discordjs/ws 1.2.3, @discordjs/rest 2.6.3.
// After an upgrade, read each one against the new source and update that line. A test compares it with what is installed.
import { createRequire } from "node:module";
import type { Client, REST, SessionInfo, SimpleShardingStrategy } from "discord.js";
import { proxyDispatcher, proxyFor } from "../../base/proxy.ts";

export type Manager = ConstructorParameters<typeof SimpleShardingStrategy>[0];
export type Strategy = typeof SimpleShardingStrategy;

/** Drops the queues of one channel or server, so that later calls do not wait behind one that hangs. */
export function abandonQueues(rest: REST, scope: string | undefined): void {
  rest.handlers.sweep(({ id }) => id.endsWith(`:${scope}`));
}

/** A shard that is between two tries ignores `destroy` and dials again. It first asks for its session, so that hangs. */
export function stopDialling(manager: Manager): void {
  Object.assign(manager.options, { retrieveSessionInfo: () => new Promise<SessionInfo>(() => {}) });
}

/** The socket's events, which a client does not pass on. Only a debug line tells that a resume is being tried. */
export function watchSocket(manager: Manager, on: Record<"hello" | "heartbeat" | "closed" | "resuming", () => void>) {
  const events: { on(event: string, listener: (detail: { message?: string }) => void): unknown } = manager;
  for (const event of ["hello", "heartbeat", "closed"] as const) events.on(event, on[event]);
  events.on("debug", ({ message }) => message?.startsWith("Resuming session") && on.resuming());
}

const CACHED_EVENTS = /^(READY|RESUMED|(GUILD|GUILD_ROLE|CHANNEL)_(CREATE|UPDATE|DELETE))$/;

/**
 * Lets discord.js parse only the events that keep its servers, channels and roles up to date. The rest are read raw, and
 * its parsers throw on shapes that they do not expect. Threads are dropped too, as no setting bounds their cache.
 */
export function cacheOnlyServers(client: Client): void {
  const socket = client.ws as unknown as { handlePacket(packet?: { t: string }, shard?: unknown): boolean };
  const handle = socket.handlePacket.bind(socket);
  socket.handlePacket = (packet, shard) => {
    if (packet && !CACHED_EVENTS.test(packet.t)) return true;
    const handled = handle(packet, shard);
    if (packet?.t === "GUILD_CREATE") forgetThreads(client);
    return handled;
  };
}

function forgetThreads(client: Client): void {
  for (const channel of client.channels.cache.values()) {
    if (!channel.isThread()) continue;
    client.channels.cache.delete(channel.id);
    channel.guild.channels.cache.delete(channel.id);
  }
}

let proxied: Strategy | undefined;

/**
 * A strategy whose sockets use the proxy, or undefined if none is set. @discordjs/ws takes no agent, and keeps the
 * WebSocket class that it finds on loading. So a private copy of it is loaded, while `ws` offers a class that has one.
 */
export async function proxiedStrategy(): Promise<Strategy | undefined> {
  if (!(await proxyDispatcher())) return undefined;
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  if (proxied) return proxied;
  const path = createRequire(createRequire(import.meta.url).resolve("discord.js")).resolve("@discordjs/ws");
  const load = createRequire(path);
  const ws: { WebSocket: new (url: string, protocols: string[], options: object) => object } = load("ws");
  const [Direct, shared] = [ws.WebSocket, load.cache[path]];
  ws.WebSocket = class extends Direct {
    constructor(url: string, protocols: string[], options: object) {
      const proxy = proxyFor(url);
      super(url, protocols, { ...options, agent: proxy && new HttpsProxyAgent(proxy) });
    }
  };
  delete load.cache[path];
  try {
    proxied = load(path).SimpleShardingStrategy;
  } finally {
    ws.WebSocket = Direct;
    load.cache[path] = shared;
  }
  return proxied;
}
