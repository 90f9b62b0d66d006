import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { messageOf, SetupError } from "../base/errors.ts";

export interface Listening {
  port: number;
  close(): void;
}

export async function listen(http: Hono, { host, port }: { host: string; port: number }): Promise<Listening> {
  const server = createServer(getRequestListener(http.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening").catch((error: NodeJS.ErrnoException) => {
    const problem =
      error.code === "EADDRINUSE"
        ? `Port ${port} is in use.`
        : `Cannot listen on ${host}:${port}: ${messageOf(error)}.`;
    throw new SetupError(problem, "Set another `http.port` in the config (PORT without one), or stop what uses it.");
  });
  const address = server.address();
  return {
    port: typeof address === "object" && address ? address.port : port,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
