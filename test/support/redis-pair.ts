import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { Redis } from "ioredis";
import { expect } from "vitest";
import { freePort } from "./http.ts";
import { startRedis } from "./redis.ts";

/** A real primary and its replica behind one address. A failover repoints the address, and closes no connection. */
export async function startRedisPair() {
  const old = await startRedis(["--repl-diskless-sync-delay", "0"]);
  const next = await startRedis(["--replicaof", "127.0.0.1", String(old.port)]);
  const [oldAdmin, nextAdmin] = [new Redis(old.url), new Redis(next.url)];
  await expect.poll(() => nextAdmin.info("replication")).toContain("master_link_status:up");

  let target = old.port;
  const sockets: Socket[] = [];
  const address = createServer((client) => {
    const server = connect(target, "127.0.0.1");
    for (const socket of [client, server]) sockets.push(socket.on("error", () => client.destroy()));
    client.pipe(server).pipe(client);
  });
  const port = await freePort();
  await once(address.listen(port, "127.0.0.1"), "listening");

  return {
    url: `redis://127.0.0.1:${port}`,
    /** The address of the replica, which is the primary after a failover. */
    nextUrl: next.url,
    /** The old primary follows the new one, or follows nobody and grows stale, or never answers again. */
    async failOver(fate: "follows" | "stale" | "silent") {
      await oldAdmin.set("caught-up", 1);
      await oldAdmin.wait(1, 0);
      await nextAdmin.replicaof("NO", "ONE");
      target = next.port;
      if (fate === "silent") old.freeze();
      else await oldAdmin.replicaof("127.0.0.1", fate === "follows" ? next.port : await freePort());
    },
    async close() {
      for (const admin of [oldAdmin, nextAdmin]) admin.disconnect();
      for (const socket of sockets) socket.destroy();
      address.close();
      await Promise.all([old.close(), next.close()]);
    },
  };
}
