import { expect, onTestFinished, test } from "vitest";
import { decide } from "../../../src/agent/permissions/decide.ts";
import type { PermissionSettings } from "../../../src/agent/permissions/settings.ts";
import { readBody, sendJson, serve } from "../../support/http.ts";
import { everything, start } from "./mcp-support.ts";

const DOCUMENT = "demo://resource/static/document/architecture.md";

test("resources and prompts are listed and read, a link is opened, and progress is reported", async () => {
  const { use, context, servers } = start({ demo: everything });
  const listed = (await use("demo__list_resources")).output;
  expect(listed).toContain(`${DOCUMENT} · architecture.md · text/markdown`);
  expect(listed).toContain("demo://resource/dynamic/text/{resourceId}");
  expect((await use("demo__list_resources", { query: "ARCHITECTURE" })).output.split("\n")).toHaveLength(1);
  expect((await use("demo__read_resource", { uri: DOCUMENT })).output).toContain("# Everything Server");
  expect((await use("demo__read_resource", { uri: "demo://resource/dynamic/blob/1" })).output).toContain("saved as");
  await expect(use("demo__read_resource", { uri: "demo://none" })).rejects.toThrow("not found");

  const { output, loaded } = await use("demo__get-resource-links", { count: 2 });
  const [, uri, reader] = /(demo:\S+\/text\/\d+) .* Open it with (\w+)/.exec(output);
  expect(loaded).toEqual([reader]);
  expect((await use(reader, { uri })).output).toContain("plaintext resource");

  expect((await use("demo__list_prompts")).output).toContain("args-prompt(city, state?)");
  const prompt = await use("demo__get_prompt", { name: "args-prompt", arguments: [{ name: "city", value: "Oslo" }] });
  expect(prompt.output).toMatch(/^\[user\]\n.*Oslo/);

  const reports: string[] = [];
  context.progress = (line) => reports.push(line);
  await use("demo__trigger-long-running-operation", { duration: 0.4, steps: 4 });
  expect(reports[0]).toBe("25%\n");
  expect((await servers.diagnose())[0].detail).toMatch(/^\d+ tools, resources, prompts/);
});

type Answer = (response: Parameters<typeof sendJson>[0], id: number) => unknown;

/** A server of 2025 over HTTP, whose answers the test writes. It fails at any method that it does not know. */
async function scripted(answers: Record<string, Answer | object>, settings = {}) {
  const capabilities = { tools: {}, resources: {} };
  const all = {
    initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "scripted", version: "1" } },
    "tools/list": { tools: [{ name: "work", inputSchema: { type: "object" } }] },
    "resources/templates/list": (response, id) =>
      sendJson(response, 200, { jsonrpc: "2.0", id, error: { code: -32601, message: "No such method" } }),
    ...answers,
  };
  const { url, close } = await serve(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = JSON.parse(String(await readBody(request)));
    if (id === undefined) return response.writeHead(202).end();
    const answer = all[method];
    if (typeof answer === "function") return answer(response, id);
    sendJson(response, answer ? 200 : 500, { jsonrpc: "2.0", id, result: answer });
  });
  onTestFinished(close);
  return start({ web: { url, ...settings } });
}

test("reading asks unless the server is trusted or a rule covers the address, however that is spelled", async () => {
  const rules = { allow: ["web__read_resource(docs://book/*)"], deny: ["web__read_resource(docs://book/pay/*)"] };
  async function verdicts(trust: boolean, name: string, ...uris: string[]) {
    const { tool, effect } = await scripted({}, { trust });
    const policy = { mode: "ask", ask: [], ...rules } as PermissionSettings;
    const effects = await Promise.all(uris.map(async (uri) => effect(await tool(name), { uri })));
    return effects.map((each) => decide(policy, name, each, []).verdict);
  }
  const read = (trust: boolean, ...paths: string[]) =>
    verdicts(trust, "web__read_resource", ...paths.map((path) => `docs://${path}`));
  expect(await verdicts(false, "web__list_resources", "")).toEqual(["allow"]);
  expect(await read(false, "book/a..b", "hr/a", "book/../hr", "book/%2e%2e%2fhr")).toEqual([
    "allow",
    "ask",
    "ask",
    "ask",
  ]);
  expect(await read(true, "hr/a", "book/p%61y/a", "book/a/../pay/a")).toEqual(["allow", "deny", "deny"]);
});

test("a server's own read_resource keeps its name", async () => {
  const { names, use } = await scripted({
    "tools/list": { tools: [{ name: "read_resource", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "its own" }] },
    "resources/read": { contents: [{ uri: "a:b", text: "a resource" }] },
  });
  const [own, added] = (await names()).filter((name) => name.includes("read_resource"));
  expect([own, (await use(own)).output]).toEqual(["web__read_resource", "its own"]);
  expect((await use(added, { uri: "a:b" })).output).toBe("a resource");
});

test("in revision 2026-07-28, a result that names no type counts as complete", async () => {
  const fresh = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
  const { use } = await scripted({
    initialize: undefined,
    "server/discover": { ...fresh, supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
    "tools/list": { ...fresh, tools: [{ name: "work", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "done" }] },
  });
  expect((await use("web__work")).output).toBe("done");
});

test("a long list is cut, and one without end fails", async () => {
  const resources = Array.from({ length: 250 }, (_, at) => ({ uri: `a:${at}`, name: "a" }));
  const long = await scripted({ "resources/list": { resources } });
  expect((await long.use("web__list_resources")).output).toMatch(/a:199 · a\n\[50 more\./);
  const endless = await scripted({
    "resources/list": (response, id) =>
      sendJson(response, 200, { jsonrpc: "2.0", id, result: { resources: [], nextCursor: `${id}` } }),
  });
  await expect(endless.use("web__list_resources")).rejects.toThrow("64");
});

test.each(["application/json", "text/event-stream"])("an endless answer as %s fails its call only", async (type) => {
  const megabyte = Buffer.alloc(2 ** 20, "a");
  const { use } = await scripted({
    "tools/call"(response) {
      response.writeHead(200, { "content-type": type }).on("drain", () => response.write(megabyte));
      response.write(megabyte);
    },
    "resources/read": { contents: [{ uri: "a:b", text: "still here" }] },
  });
  await expect(use("web__work")).rejects.toThrow(/more than 64 MiB.*outcome is unknown/);
  expect((await use("web__read_resource", { uri: "a:b" })).output).toBe("still here");
});

test("a stream may carry more than the limit of one message", async () => {
  const { use } = await scripted({
    "tools/call"(response, id) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const comment = Buffer.from(`:${"a".repeat(2 ** 20)}\r\n\r\n`);
      for (let count = 0; count < 65; count++) response.write(comment);
      response.end(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result: { content: [] } })}\n\n`);
    },
  });
  expect((await use("web__work")).output).toBe("[No output.]");
});
