import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { spawnFar } from "./far-process.ts";

export const API_KEY = `e2b_${"0123456789".repeat(4)}`;
const FRAME_HEADER = 5;
const END_OF_STREAM = 2;

function frame(message: object, flags = 0) {
  const [header, body] = [Buffer.alloc(FRAME_HEADER, flags), Buffer.from(JSON.stringify(message))];
  header.writeUInt32BE(body.length, 1);
  return Buffer.concat([header, body]);
}

/** The routes of E2B's API and of its process service (Connect, in JSON) that the bot uses. */
export async function startE2b(folder: string) {
  const [sandboxes, processes] = [[], new Map()];

  function start(sandbox, { process }, response) {
    const env = { HOME: "/home/user", ...process.envs };
    const child = spawnFar(join(folder, sandbox.sandboxID), "/home/user", [process.cmd, ...process.args], env);
    processes.set(child.pid, child);
    const send = (event) => response.write(frame({ event }));
    response.writeHead(200, { "content-type": "application/connect+json" });
    send({ start: { pid: child.pid } });
    for (const name of ["stdout", "stderr"])
      child[name].on("data", (data) => send({ data: { [name]: data.toString("base64") } }));
    child.on("close", (exitCode) => {
      send({ end: { exitCode, exited: true } });
      response.end(frame({}, END_OF_STREAM));
    });
  }

  function control(method: string, { pathname, searchParams }: URL, body): [number, unknown?] {
    const [, id, action] = /\/sandboxes(?:\/([^/]+))?(?:\/(\w+))?$/.exec(pathname) ?? [];
    const sandbox = sandboxes.find(({ sandboxID }) => sandboxID === id);
    if (method === "GET" && !id) {
      const wanted = [...new URLSearchParams(searchParams.get("metadata"))];
      return [200, sandboxes.filter(({ metadata }) => wanted.every(([key, value]) => metadata[key] === value))];
    }
    if (method === "POST" && !id) {
      const made = {
        ...body,
        sandboxID: `s${Math.random().toString(36).slice(2)}`,
        state: "running",
        envdVersion: "0.6.0",
      };
      sandboxes.push(made);
      return [201, made];
    }
    if (!sandbox) return [404, { code: 404, message: "not found" }];
    if (method === "DELETE") sandboxes.splice(sandboxes.indexOf(sandbox), 1);
    if (action === "pause") sandbox.state = "paused";
    return action === "connect" ? [200, Object.assign(sandbox, { state: "running" })] : [204];
  }

  const server = createServer(async (request, response) => {
    const [url, bytes] = [new URL(request.url, "http://e2b"), await buffer(request)];
    const reply = (status: number, body?: unknown) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const [, call] = url.pathname.split("/process.Process/");
    const body = JSON.parse(String(bytes.subarray(call === "Start" ? FRAME_HEADER : 0)) || "{}");
    if (!call) {
      if (request.headers["x-api-key"] !== API_KEY) return reply(401, { code: 401, message: "Invalid API key" });
      return reply(...control(request.method, url, body));
    }
    const sandbox = sandboxes.find(({ sandboxID }) => sandboxID === request.headers["e2b-sandbox-id"]);
    if (sandbox?.state !== "running") return reply(502, { code: 502, message: "The sandbox was not found" });
    if (call === "Start") return start(sandbox, body, response);
    const child = processes.get(body.process.pid);
    if (call === "SendInput") child.stdin.write(Buffer.from(body.input.stdin, "base64"));
    else child.stdin.end();
    return reply(200, {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    sandboxes,
    // Without both addresses, the SDK would call E2B itself.
    settings: { apiKey: API_KEY, apiUrl: url, sandboxUrl: url },
    close() {
      for (const child of processes.values()) child.stdin.end();
      server.close().closeAllConnections();
    },
  };
}
