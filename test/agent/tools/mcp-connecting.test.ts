import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { packagePath } from "../../../src/base/paths.ts";
import { serve } from "../../support/http.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { everything, node, start } from "./mcp-support.ts";

/** The official server over HTTP. With "reject" it speaks only revision 2026-07-28. */
async function official(legacy: "reject" | "stateless") {
  const [tools, calls] = [["ping"], [] as string[]];
  function build() {
    const server = new McpServer({ name: "official", version: "1" });
    for (const name of tools) {
      server.registerTool(name, {}, async () => ({ content: [{ type: "text", text: `call ${calls.push(name)}` }] }));
    }
    return server;
  }
  const state = {
    handler: createMcpHandler(build, { legacy }),
    refusal: undefined as (() => Response) | undefined,
  };
  const respond = (request: Request) => state.refusal?.() ?? state.handler.fetch(request);
  const { url, close } = await serve(getRequestListener(respond, { overrideGlobalObjects: false }));
  onTestFinished(close);
  async function restart() {
    await state.handler.close();
    state.handler = createMcpHandler(build, { legacy: "reject" });
  }
  return { url, tools, state, restart };
}

test("a server that speaks only 2026-07-28 connects over stdio", async () => {
  const from = (path: string) => JSON.stringify(packagePath(`node_modules/@modelcontextprotocol/server/dist/${path}`));
  const code = `
    import { McpServer } from ${from("index.mjs")};
    import { serveStdio } from ${from("stdio.mjs")};
    serveStdio(() => {
      const server = new McpServer({ name: "official", version: "1" });
      server.registerTool("ping", {}, async () => ({ content: [{ type: "text", text: "pong" }] }));
      return server;
    }, { legacy: "reject" });`;
  const { use } = start({ modern: node("--input-type=module", "--eval", code) });
  expect((await use("modern__ping")).output).toBe("pong");
});

test("over HTTP its changed tools are heard of, also after it restarts", async () => {
  const { url, tools, state, restart } = await official("reject");
  const { use, names } = start({ modern: { url } });
  const add = async (name: string) => {
    tools.push(name);
    await expect
      .poll(async () => {
        await use("modern__ping");
        state.handler.notify.toolsChanged();
        return names();
      })
      .toContain(`modern__${name}`);
  };
  await add("first");
  await add("second");
  await restart();
  await add("third");
});

test("a server that drops the older revisions between two calls is followed, and does the call once", async () => {
  const { url, restart } = await official("stateless");
  const { use } = start({ web: { url } });
  expect((await use("web__ping")).output).toBe("call 1");
  await restart();
  expect((await use("web__ping")).output).toBe("call 2");
});

test.each([
  [401, "invalid_token"],
  [403, "insufficient_scope"],
])("HTTP %d is explained, in a call and at the start", async (status, error) => {
  const { url, state } = await official("stateless");
  const { use } = start({ web: { url } });
  await use("web__ping");
  state.refusal = () =>
    Response.json({ error }, { status, headers: { "www-authenticate": `Bearer error="${error}"` } });
  const explained = `HTTP ${status}.*mcp.web.headers.Authorization.*OAuth`;
  await expect(use("web__ping")).rejects.toThrow(new RegExp(`refused the call .${explained}`));
  expect((await start({ web: { url } }).servers.diagnose())[0].detail).toMatch(new RegExp(explained));
});

test("a missing scope is not taken for a wrong revision", async () => {
  const { url, state } = await official("reject");
  state.refusal = () => {
    state.refusal = undefined;
    return new Response("", { status: 403, headers: { "www-authenticate": 'Bearer error="insufficient_scope"' } });
  };
  expect((await start({ web: { url } }).servers.diagnose())[0].detail).toMatch(/HTTP 403.*mcp login web/);
});

test("an HTTP server is reached through the proxy, and its address and headers identify it", async () => {
  const { asked } = await loopbackProxy();
  const url = (await official("reject")).url.replace("127.0.0.1", "mcp.test");
  const { use, tool } = start({ web: { url, headers: { "x-team": "ops" } } });
  expect((await use("web__ping")).output).toBe("call 1");
  expect(asked).toContain(`POST ${new URL(url).host}`);
  expect((await tool("web__ping")).settings).toEqual({ url, headers: { "x-team": "ops" } });
});

test("a program gets the proxy variables, unless it has its own", async () => {
  const { url } = await loopbackProxy();
  vi.stubEnv("no_proxy", "bot.test");
  const { use } = start({ demo: { ...everything, env: { NO_PROXY: "own.test" } } });
  const env = JSON.parse((await use("demo__get-env")).output);
  expect([env.HTTPS_PROXY, env.NO_PROXY, env.no_proxy]).toEqual([url, "own.test", undefined]);
});
