import { afterEach, expect, it, vi } from "vitest";
import { proxyFor } from "../../src/base/proxy.ts";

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
