import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { webFetchTool } from "../../../src/agent/tools/web/fetch.ts";
import { checkUrl, isPublicAddress } from "../../../src/agent/tools/web/guard.ts";
import { serve } from "../../support/http.ts";
import { PNG, pdf, toolHarness } from "./support.ts";

describe("the guard, with no network", () => {
  test.each(
    `127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255
     :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a00:1 2002:a00:1:: 2001::1 nonsense`.split(/\s+/),
  )("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

  test.each(["11.0.0.1", "172.32.0.1", "2600::1", "::ffff:11.0.0.1"])("%s is public", (address) =>
    expect(isPublicAddress(address)).toBe(true),
  );

  test.each(["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "[::ffff:7f00:1]", "127.0.0.1."])(
    "%s is seen through",
    (host) => expect(() => checkUrl(`http://${host}/`, isPublicAddress)).toThrow("private address"),
  );

  test("only plain http and https URLs pass, in the one spelling that rules see", () => {
    expect(() => checkUrl("file:///notes", isPublicAddress)).toThrow("Only http");
    expect(() => checkUrl("https://docs.example@other.example", isPublicAddress)).toThrow("user name");
    expect(() => checkUrl("docs.example", isPublicAddress)).toThrow("not a URL");
    expect(checkUrl("HTTPS://Docs.Example:443/a/../b#c", isPublicAddress).href).toBe("https://docs.example/b");
  });
});

async function site(handler: Parameters<typeof serve>[0]) {
  const requests: string[] = [];
  const server = await serve((request, response) => {
    requests.push(request.url);
    return handler(request, response);
  });
  onTestFinished(server.close);
  return { ...server, requests };
}

const serving = (type: string, body: string | Buffer, status = 200) =>
  site((_, response) => response.writeHead(status, { "content-type": type }).end(body));

const allowed = (address: string) => address === "127.0.0.1";
const fetcher = webFetchTool({ allowed });

describe("over the wire", () => {
  test("by default the server is never reached, by address or by name", async () => {
    const { port, requests } = await serving("text/plain", "internal");
    for (const host of ["127.0.0.1", "localhost"]) {
      await expect(toolHarness().run("web_fetch", { url: `http://${host}:${port}/` })).rejects.toThrow(
        "private address",
      );
    }
    expect(requests).toEqual([]);
  });

  test.each(["127.0.0.1", "localhost"])("a redirect to %s is checked again", async (host) => {
    const inner = await serving("text/plain", "internal");
    const outer = await site((_, response) =>
      response.writeHead(302, { location: `http://${host}:${inner.port}/` }).end(),
    );
    const onlyTheFirstHop = webFetchTool({ allowed: () => outer.requests.length === 0 });
    await expect(toolHarness().call(onlyTheFirstHop, { url: outer.url })).rejects.toThrow("private address");
    expect([outer.requests, inner.requests]).toEqual([["/"], []]);
    const open = webFetchTool({ allowed: () => true });
    expect(await toolHarness().output(open, { url: outer.url })).toBe(
      `[http://${host}:${inner.port}/: HTTP 200]\ninternal`,
    );
  });

  test("it asks, with the URL as the subject", async () => {
    const { url, requests } = await serving("text/plain", "");
    expect(await toolHarness().effect(fetcher, { url })).toEqual({ acts: [{ kind: "run", subject: `${url}/` }] });
    expect(requests).toEqual([]);
  });

  test("a status page keeps its structure and links, and loses its scripts", async () => {
    const { url } = await serving(
      "text/html",
      `<!doctype html><html><head><title>Status</title><style>p{}</style></head><body><script>track()</script>
       <h2>Now</h2><table><tr><td>api</td><td>down &amp; out</td></tr></table>
       <ul><li><a href="/i/1">Incident</a></li></ul><pre>a\n  b</pre></body></html>`,
    );
    expect(await toolHarness().output(fetcher, { url })).toBe(
      `[${url}/: HTTP 200]\n# Status\n\n## Now\n\napi | down & out |\n\n- [Incident](${url}/i/1)\n\n\`\`\`\na\n  b\n\`\`\``,
    );
  });

  test("an article comes without the menus around it", async () => {
    const text = `<p>${"The failover began at three, and the replica took over without loss. ".repeat(8)}</p>`.repeat(
      3,
    );
    const { url } = await serving(
      "text/html",
      `<html><body><nav>Pricing</nav><article>${text}</article></body></html>`,
    );
    const output = await toolHarness().output(fetcher, { url });
    expect(output).toContain("The failover began");
    expect(output).not.toContain("Pricing");
  });

  test.each([
    ["application/json", '{"a":"<b>"}', '{"a":"<b>"}'],
    ["text/html", "<p>a fragment</p>", "a fragment"],
    ["text/html", "<!doctype html><title>T</title><p>no body tag", "no body tag"],
    ["text/html", "<body><p>no html tag</p></body>", "no html tag"],
    ["text/html", Buffer.from('<meta charset="windows-1251"><p>\xe4\xe0</p>', "latin1"), "да"],
    ["text/plain; charset=nonsense", "é", "é"],
    ["application/pdf", pdf("Postmortem"), "Postmortem"],
  ])("reads %s (%#)", async (type, body, expected) => {
    expect(await toolHarness().output(fetcher, { url: (await serving(type, body)).url })).toContain(expected);
  });

  test("an error status, an image and a redirect loop are failures", async () => {
    const { call } = toolHarness();
    expect((await call(fetcher, { url: (await serving("text/plain", "gone", 404)).url })).failed).toBe(true);
    await expect(call(fetcher, { url: (await serving("image/png", PNG)).url })).rejects.toThrow("not text");
    const loop = await site((_, response) => response.writeHead(301, { location: "/" }).end());
    await expect(call(fetcher, { url: loop.url })).rejects.toThrow("redirects more than 5");
  });

  test("size is bounded after decompression", async () => {
    const { url } = await site((_, response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync("x".repeat(2 ** 24))),
    );
    const output = await toolHarness().output(webFetchTool({ allowed, maxBytes: 2 ** 20 }), { url });
    expect(output.split("\n").map((line) => line.replace(/x+/, (run) => String(run.length)))).toEqual([
      `[${url}/: HTTP 200; only the first 1 MB]`,
      String(2 ** 20),
    ]);
  });

  test("a body that never ends meets the time limit, or a stop", async () => {
    let open = 0;
    const { url } = await site((_, response) => {
      open++;
      response.on("close", () => open--).write("start");
    });
    const { call, stop } = toolHarness();
    await expect(call(webFetchTool({ allowed, timeoutMs: 200 }), { url })).rejects.toThrow("Gave up after 0.2s");
    await expect.poll(() => open).toBe(0);
    const running = call(fetcher, { url });
    await expect.poll(() => open).toBe(1);
    stop.abort();
    await expect(running).rejects.toThrow("Stopped");
    await expect.poll(() => open).toBe(0);
  });
});
