import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { createServer } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { webFetchTool } from "../../../src/agent/tools/web/fetch.ts";
import { serve } from "../../support/http.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { toolHarness } from "./support.ts";

// No name server is asked. These addresses are reserved for examples, and only the test's proxy hears of them.
vi.mock("node:dns/promises", () => ({
  async lookup(host: string) {
    const known = { "docs.test": ["192.0.2.1"], "wiki.test": ["192.0.2.2"], "both.test": ["192.0.2.1", "192.0.2.2"] };
    const addresses = known[host] ?? (host.startsWith("192.0.2.") && [host]);
    if (!addresses) throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${host}`), { code: "ENOTFOUND" });
    return addresses.map((address) => ({ address, family: 4 }));
  },
}));

const fetcher = webFetchTool({ allowed: (address) => address === "192.0.2.1" });
const get = (url: string) => toolHarness().output(fetcher, { url });

async function site() {
  const { port, close } = await serve(({ url, headers }, response) => {
    const location = url === "/moved" && `http://wiki.test:${port}/`;
    response.writeHead(location ? 302 : 200, location ? { location } : {}).end(`Served for ${headers.host}`);
  });
  onTestFinished(close);
  return port;
}

test("the proxy is asked for the address that was checked, and the site for its name", async () => {
  const [{ asked }, port] = [await loopbackProxy(), await site()];
  expect(await get(`http://docs.test:${port}/`)).toContain(`Served for docs.test:${port}`);
  expect(asked).toEqual([`CONNECT 192.0.2.1:${port}`]);
});

test("TLS through the tunnel is for the name too", async () => {
  const { asked } = await loopbackProxy();
  const SNICallback = vi.fn((_, done) => done(new Error("no certificate")));
  const server = createServer({ SNICallback }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await expect(get(`https://docs.test:${port}/`)).rejects.toThrow("Not fetched");
  expect([asked, SNICallback.mock.calls[0][0]]).toEqual([[`CONNECT 192.0.2.1:${port}`], "docs.test"]);
});

test.each(["", "1"])("a private address never reaches the proxy (trusted: %j)", async (trusted) => {
  const [{ asked }, port] = [await loopbackProxy(), await site()];
  vi.stubEnv("THREADHAND_FETCH_TRUSTS_PROXY", trusted);
  for (const host of ["wiki.test", "both.test", "192.0.2.2"]) {
    await expect(get(`http://${host}:${port}/`)).rejects.toThrow("is a private address");
  }
  expect(asked).toEqual([]);
  await expect(get(`http://docs.test:${port}/moved`)).rejects.toThrow("wiki.test is a private address");
  expect(asked).toHaveLength(1);
});

test("a name that only the proxy knows, or a proxy that refuses tunnels, needs the proxy to be trusted", async () => {
  const [{ asked }, port] = [await loopbackProxy({ tunnels: false }), await site()];
  for (const host of ["unknown.test", "docs.test"]) {
    await expect(get(`http://${host}:${port}/`)).rejects.toThrow("THREADHAND_FETCH_TRUSTS_PROXY=1");
  }
  vi.stubEnv("THREADHAND_FETCH_TRUSTS_PROXY", "1");
  expect(await get(`http://unknown.test:${port}/`)).toContain("Served for unknown.test");
  expect(asked).toEqual([`CONNECT 192.0.2.1:${port}`, `GET unknown.test:${port}`]);
});
