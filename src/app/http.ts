import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { Hono } from "hono";
import type { Logger } from "pino";
import { configuredPlatforms } from "../adapters/platforms.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import type { Settings } from "../settings/load.ts";

interface Listening {
  port: number;
  close(): void;
}

const SPARE_PORTS = 50;

/** Whether people or services, and not only probes, must find this gateway at its port. */
const takesRequests = (settings: Settings): boolean =>
  settings.api !== undefined ||
  configuredPlatforms(settings).some(({ platform, section }) => platform.needsPort?.(section)) ||
  Object.values(settings.triggers).some(({ webhook }) => webhook);

/** Serves on the `chosen` port, else on `http.port`. A cluster shares one config, so there a taken port is skipped. */
export async function serve(
  http: Hono,
  settings: Settings,
  log: Logger,
  role: string,
  chosen?: number,
): Promise<Listening> {
  const { host, port } = settings.http;
  const movable = chosen === undefined && settings.redis && (role === "worker" || !takesRequests(settings));
  const server = await listen(http, { host, port: chosen ?? port }, movable ? SPARE_PORTS : 0);
  if (movable && port !== 0 && server.port !== port) {
    log.warn(`Port ${port} is in use, so health and metrics are on ${server.port}. Use --port to choose.`);
  }
  return server;
}

/** It is loaded by the first request, since it brings Node's fetch and HTTP/2, which would slow the start. */
function listenerOf(http: Hono): RequestListener {
  let loading: Promise<RequestListener> | undefined;
  return (request, response) => {
    loading ??= import("@hono/node-server").then(({ getRequestListener }) =>
      getRequestListener(http.fetch, { overrideGlobalObjects: false }),
    );
    loading.then((listener) => listener(request, response)).catch(() => response.destroy());
  };
}

async function listen(http: Hono, { host, port }: { host: string; port: number }, spares: number): Promise<Listening> {
  const server = createServer(listenerOf(http));
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const inUse = error instanceof Error && "code" in error && error.code === "EADDRINUSE";
    if (inUse && spares > 0) return listen(http, { host, port: port + 1 }, spares - 1);
    throw new SetupError(
      inUse ? `Port ${port} is in use.` : `Cannot listen on ${host}:${port}: ${messageOf(error)}.`,
      "Set another `http.port` in the config (PORT without one), give this process a --port, or stop what uses it.",
    );
  }
  const address = server.address();
  return {
    port: typeof address === "object" && address ? address.port : port,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
