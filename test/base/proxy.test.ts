import { once } from "node:events";
import { get } from "node:http";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { proxyAgent, proxyFor } from "../../src/base/proxy.ts";
import { serve } from "../support/http.ts";
import { loopbackProxy } from "../support/loopback-proxy.ts";

const PROXY = "http://proxy.test:3128";

function set(variables: Record<string, string>) {
  for (const name of ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((each) => [each, each.toLowerCase()]))
    vi.stubEnv(name, variables[name] ?? "");
}
afterEach(() => vi.unstubAllEnvs());

it("chooses by the scheme, and takes a proxy in lower case or without one", () => {
  set({ https_proxy: "proxy.test:3128" });
  const addresses = ["https://a.test", "wss://a.test", "http://a.test", "ws://a.test"];
  expect(addresses.map(proxyFor)).toEqual([PROXY, PROXY, undefined, undefined]);
});

it.each([
  ["", "https://localhost:11434", true],
  ["", "https://127.0.0.2", true],
  ["", "https://[::1]:8443", true],
  ["*", "https://a.test", true],
  ["b.test, corp.test", "https://llm.corp.test", true],
  [".corp.test", "https://corp.test", true],
  ["corp.test", "https://notcorp.test", false],
  ["corp.test:8443", "https://corp.test:8443", true],
  ["corp.test:8443", "https://corp.test", false],
  ["192.0.2.0/24", "https://192.0.2.7", true],
  ["192.0.2.0/24", "https://198.51.100.7", false],
  ["2001:db8::/32", "https://[2001:db8::7]", true],
])("with NO_PROXY=%s, reaches %s directly: %s", (NO_PROXY, address, direct) => {
  set({ HTTPS_PROXY: PROXY, NO_PROXY });
  expect(proxyFor(address)).toBe(direct ? undefined : PROXY);
});

it("names the variable that holds no HTTP proxy", () => {
  set({ HTTPS_PROXY: "socks5://proxy.test" });
  expect(() => proxyFor("https://a.test")).toThrow("HTTPS_PROXY is not the address of an HTTP proxy.");
});

it.each(["http", "ws"])(
  "lets go of an idle connection to the proxy for %s before its other end does",
  async (scheme) => {
    // It announces a limit and never enforces it, so only the client can close the connection.
    const { port, server, close } = await serve((_, response) => response.setHeader("keep-alive", "timeout=2").end());
    server.keepAliveTimeout = 0;
    onTestFinished(close);
    const proxy = await loopbackProxy();
    proxy.server.keepAliveTimeout = 0;
    const agent = await proxyAgent(`${scheme}://a.test:${port}`);
    const [response] = await once(get(`http://a.test:${port}`, { agent }), "response");
    const { socket } = response;
    await once(response.resume(), "end");
    await expect.poll(() => socket.destroyed).toBe(true);
  },
);
