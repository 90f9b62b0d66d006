import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { WebSocketServer } from "ws";
import { spawnFar } from "./far-process.ts";

const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, close: 255 };

/** Does for the pods of one namespace what a scheduler and a kubelet would. No image is pulled, and nothing is isolated. */
export async function startNode(cluster, namespace: string, folder: string) {
  const pods = `/api/v1/namespaces/${namespace}/pods`;
  const tls = { cert: readFileSync(cluster.caFile), key: readFileSync(cluster.caFile.replace(/crt$/, "key")) };
  const server = createServer(tls);
  const sockets = new WebSocketServer({ server, handleProtocols: () => "v5.channel.k8s.io" });
  const known = new Map();
  sockets.on("connection", (socket, { url }) => {
    const { pathname, searchParams } = new URL(url, "https://node");
    const { metadata, spec } = known.get(pathname.split("/")[3]);
    const [{ env, volumeMounts }] = spec.containers;
    const disk = join(folder, spec.volumes[0].emptyDir ? metadata.uid : volumeMounts[0].subPath);
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    const child = spawnFar(disk, volumeMounts[0].mountPath, searchParams.getAll("command"), variables);
    const send = (channel, data) => socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)]));
    child.stdout.on("data", (data) => send(CHANNEL.stdout, data));
    child.stderr.on("data", (data) => send(CHANNEL.stderr, data));
    child.on("close", () => {
      send(CHANNEL.status, JSON.stringify({ status: "Success" }));
      socket.close(1000);
    });
    socket.on("message", (data) =>
      data[0] === CHANNEL.close ? child.stdin.end() : child.stdin.write(data.subarray(1)),
    );
    socket.on("close", () => child.stdin.end()).on("error", () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  await cluster.api("POST", "/api/v1/nodes", {
    metadata: { name: "stand-in" },
    status: {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
    },
  });

  async function schedule() {
    for (const pod of (await cluster.api("GET", pods)).items.filter(({ spec }) => !spec.nodeName)) {
      const { name } = pod.metadata;
      const [{ image }] = pod.spec.containers;
      known.set(name, pod);
      await cluster.api("POST", `${pods}/${name}/binding`, { metadata: { name }, target: { name: "stand-in" } });
      const state = { waiting: { reason: "ErrImagePull", message: "not found" } };
      const unpulled = {
        containerStatuses: [{ name: "workspace", image, imageID: "", ready: false, restartCount: 0, state }],
      };
      await cluster.api("PATCH", `${pods}/${name}/status`, {
        status: image === "absent" ? unpulled : { phase: "Running" },
      });
    }
  }
  const timer = setInterval(() => schedule().catch(() => {}), 100);
  return {
    pods: async () => (await cluster.api("GET", pods)).items,
    close() {
      clearInterval(timer);
      for (const socket of sockets.clients) socket.terminate();
      server.close();
    },
  };
}
