import { request } from "node:http";
import { connect } from "node:net";
import { onTestFinished, vi } from "vitest";
import { serve } from "./http.ts";

/** The environment's proxy for one test. Whatever host it is asked for, it goes to that port on loopback. */
export async function loopbackProxy({ tunnels = true } = {}) {
  const asked: string[] = [];
  const { url, server, close } = await serve((incoming, response) => {
    const { host, port, pathname: path } = new URL(incoming.url ?? "");
    const { method, headers } = incoming;
    asked.push(`${method} ${host}`);
    const onward = request({ host: "127.0.0.1", port, path, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", ({ url: target = "" }, socket) => {
    asked.push(`CONNECT ${target}`);
    if (!tunnels) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    const onward = connect(Number(target.split(":").at(-1)), "127.0.0.1", () =>
      socket.write("HTTP/1.1 200 OK\r\n\r\n"),
    );
    for (const end of [socket, onward]) end.on("error", () => {});
    socket.pipe(onward).pipe(socket);
  });
  for (const name of ["http_proxy", "https_proxy", "no_proxy", "NO_PROXY"]) vi.stubEnv(name, undefined);
  for (const name of ["HTTP_PROXY", "HTTPS_PROXY"]) vi.stubEnv(name, url);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await close();
  });
  return { url, asked, server };
}
