import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { loaderTool } from "../../../src/agent/tools/mcp/loader.ts";
import { McpSettings } from "../../../src/agent/tools/mcp/settings.ts";
import { toolName } from "../../../src/agent/tools/mcp/tool.ts";
import { packagePath } from "../../../src/base/paths.ts";
import { readBytes } from "../../../src/workspace/workspace.ts";
import { fakeTimers } from "../../support/clock.ts";
import { freePort, serve } from "../../support/http.ts";
import { chromiumPath } from "../../support/programs.ts";
import { everything, node, odd, real, start } from "./mcp-support.ts";

const isRunning = (pid: string) =>
  /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);

describe("real servers", () => {
  test("server-everything over stdio: text, errors, images, and only its own environment", async () => {
    vi.stubEnv("BOT_ONLY", "1");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { use, tool, workspace } = start({ demo: { ...everything, env: { MINE: "yes" } } });
    expect(await use("demo__echo", { message: "hi" })).toEqual({ output: "Echo: hi", failed: false });
    expect((await use("demo__get-sum", { a: "one" })).failed).toBe(true);
    const { image } = await use("demo__get-tiny-image");
    expect((await readBytes(workspace, image.path)).toString("latin1", 1, 4)).toBe("PNG");
    const env = JSON.parse((await use("demo__get-env")).output);
    expect([env.MINE, env.BOT_ONLY]).toEqual(["yes", undefined]);
    expect(await tool("demo__echo")).toMatchObject({ group: "demo", parameters: { required: ["message"] } });
  });

  test("server-filesystem: read-only hints count only with trust", async () => {
    const files = node(real("filesystem"), ".");
    const { effect, tool, use, configDir } = start({ mine: { ...files, trust: true }, theirs: files });
    const kind = async (name: string) => (await effect(await tool(name), {})).acts[0].kind;
    expect(await kind("mine__read_text_file")).toBe("read");
    expect(await kind("mine__write_file")).toBe("run");
    expect(await kind("theirs__read_text_file")).toBe("run");
    await use("mine__write_file", { path: join(configDir, "a.txt"), content: "written" });
    expect(readFileSync(join(configDir, "a.txt"), "utf8")).toBe("written");
  });

  test("many tools load on demand, and a channel with few gets them at once", async () => {
    const files = node(real("filesystem"), ".");
    const { servers, tool, call } = start({ demo: everything, one: files, two: files });
    const all = await servers.tools([]);
    const loader = loaderTool(all);
    expect(loader.description).toContain("demo__echo");
    expect(all.filter((each) => !each.onDemand)).toEqual([]);
    expect((await call(loader, { names: ["demo__echo", "none"] })).loaded).toEqual(["demo__echo"]);
    expect((await call(loader, { query: "sum of numbers" })).loaded[0]).toBe("demo__get-sum");
    const narrowed = loaderTool(await servers.tools(["demo__echo"]));
    await expect(call(narrowed, { names: ["demo__echo"] })).rejects.toThrow("No tool matches");
    expect((await servers.tools(["one", "two"], 4000)).every((each) => each.onDemand)).toBe(true);
    expect((await servers.tools(["one", "two"])).some((each) => each.onDemand)).toBe(false);
    expect(await tool("demo__echo")).toBe(await tool("demo__echo"));
  });

  test("server-everything over HTTP, across its death and restart", async () => {
    const port = await freePort();
    // The server has no setting for its host, and would listen on every interface.
    const loopback = `import { Server } from "node:net"; const { listen } = Server.prototype;
      Server.prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };`;
    async function launch() {
      const args = ["--import", `data:text/javascript,${loopback}`, real("everything"), "streamableHttp"];
      const child = spawn(process.execPath, args, { env: { PORT: String(port) }, stdio: ["ignore", "ignore", "pipe"] });
      onTestFinished(() => void child.kill("SIGKILL"));
      let said = "";
      child.stderr.on("data", (chunk) => {
        said += chunk;
      });
      await expect.poll(() => said).toContain("listening");
      return child;
    }
    const first = await launch();
    const { use, names } = start({ web: { url: `http://127.0.0.1:${port}/mcp` } });
    expect((await use("web__echo", { message: "1" })).output).toBe("Echo: 1");
    first.kill("SIGKILL");
    await once(first, "exit");
    await expect(use("web__echo", { message: "2" })).rejects.toThrow("The MCP server web");
    expect(await names()).toContain("web__echo");
    await launch();
    expect((await use("web__echo", { message: "3" })).output).toBe("Echo: 3");
  });

  test("the browser example reads a local page", async ({ skip }) => {
    skip(!chromiumPath);
    const page = await serve((_, response) =>
      response.writeHead(200, { "content-type": "text/html" }).end("<script>document.write('db-' + 3)</script>"),
    );
    // Whatever Chromium might ask of the internet ends at this proxy.
    const proxy = await serve((_, response) => response.writeHead(502).end());
    onTestFinished(page.close);
    onTestFinished(proxy.close);
    const { browser } = parse(readFileSync(packagePath("config/examples/browser.yaml"), "utf8")).mcp;
    const env = {
      PLAYWRIGHT_MCP_SANDBOX: "false",
      PLAYWRIGHT_MCP_PROXY_SERVER: proxy.url,
      PLAYWRIGHT_MCP_PROXY_BYPASS: "127.0.0.1",
      npm_config_offline: "true",
      npm_config_update_notifier: "false",
    };
    const { use, configDir, servers } = start({ browser: { ...browser, env } });
    symlinkSync(packagePath("node_modules"), join(configDir, "node_modules"));
    expect(await use("browser__browser_navigate", { url: page.url })).toMatchObject({ failed: false });
    expect((await use("browser__browser_snapshot")).output).toContain("db-3");
    const browsers = () => spawnSync("pgrep", ["-f", `proxy-server=${proxy.url}`, "-a"], { encoding: "utf8" }).stdout;
    expect(browsers()).toContain("--disable-background-networking");
    await servers.close();
    await expect.poll(browsers).toBe("");
  });
});

describe("faults", () => {
  test("a server starts once, and not for a channel that disables it", async () => {
    const { names, starts } = start({ odd });
    expect([await names(["odd"]), starts()]).toEqual([[], []]);
    await Promise.all([names(), names(), names()]);
    expect(await names(["odd__pid"])).not.toContain("odd__pid");
    expect(starts()).toHaveLength(1);
  });

  test("a crash is one failed call, never repeated, and the next call has a new server with the same tools", async () => {
    const { use, names, heard, starts } = start({ odd });
    const before = await names();
    await expect(use("odd__crash")).rejects.toThrow("The outcome is unknown");
    expect(await names()).toEqual(before);
    expect((await use("odd__pid")).output).toBe(starts()[1]);
    expect(await names()).toEqual(before);
    expect(heard().filter((line) => line === "crash")).toHaveLength(1);
  });

  test("slow calls time out, and a server that stays hung is replaced", async () => {
    const { use, heard, starts } = start({ odd: { ...odd, timeout: "2m" } });
    fakeTimers("Timeout");
    for (const calls of [1, 2, 3]) {
      const timedOut = expect(use("odd__hang")).rejects.toThrow("did not answer within 2m");
      await expect.poll(() => heard().filter((line) => line === "hang")).toHaveLength(calls);
      expect(starts()).toHaveLength(1);
      vi.advanceTimersByTime(120_000);
      await timedOut;
    }
    expect((await use("odd__pid")).output).toBe(starts()[1]);
  });

  test("stop cancels the call at the server, which stays up", async () => {
    const { use, stop, heard, starts } = start({ odd });
    const running = use("odd__hang");
    await expect.poll(heard).toContain("hang");
    stop.abort();
    await expect(running).rejects.toThrow("Stopped");
    await expect.poll(heard).toContain("notifications/cancelled");
    expect(starts().map(isRunning)).toEqual([true]);
  });

  test("a silent server is waited for once", async () => {
    const { names, heard, starts, servers } = start({ odd: { ...odd, env: { SILENT: "1" } } }, 50);
    expect(await names()).toEqual(["odd__reconnect"]);
    await expect.poll(heard).toContain("initialize");
    // With the clock frozen, any further wait would never end.
    vi.useFakeTimers();
    expect(await names().finally(() => vi.useRealTimers())).toEqual(["odd__reconnect"]);
    await servers.close();
    expect(starts().map(isRunning)).toEqual([false]);
  });

  test("a server that cannot start says why, and does not affect the others", async () => {
    let authorization: string | undefined;
    const refusing = await serve((request, response) => {
      authorization = request.headers.authorization;
      response.writeHead(401).end("bad token");
    });
    onTestFinished(refusing.close);
    const { use, servers } = start({
      missing: { command: "./not-there" },
      dying: node("-e", "console.error('API_KEY is not set'); process.exit(1)"),
      locked: { url: refusing.url, headers: { Authorization: "Bearer made-up" } },
      odd,
    });
    expect((await use("odd__a_b")).output).toBe("a_b");
    await expect(use("dying__reconnect")).rejects.toThrow("API_KEY is not set");
    expect(await servers.diagnose()).toMatchObject([
      { status: "fail", detail: expect.stringContaining("ENOENT"), fix: expect.stringContaining("mcp.missing") },
      { status: "fail" },
      { status: "fail", detail: expect.stringMatching(/401|bad token/) },
      { status: "ok" },
    ]);
    expect(authorization).toBe("Bearer made-up");
  });

  test("a tool that a server adds later appears", async () => {
    const { use, names } = start({ odd });
    await use("odd__grow");
    await expect.poll(names).toContain("odd__grown");
  });

  test.runIf(process.platform === "linux")("close ends a stubborn server behind a launcher, for good", async () => {
    const launcher = {
      command: "sh",
      args: ["-c", '"$0" "$1"; true', odd.command, ...odd.args],
      env: { STUBBORN: "1" },
    };
    const { use, servers, starts } = start({ odd: launcher });
    const { output: pid } = await use("odd__pid");
    await servers.close();
    await expect.poll(() => isRunning(pid)).toBe(false);
    await expect(use("odd__pid")).rejects.toThrow("not available");
    expect(starts()).toEqual([pid]);
  });
});

test("names suit every provider, and never collide", async () => {
  expect(toolName("github", "create-issue")).toBe("github__create-issue");
  const part = fc.string({
    unit: fc.constantFrom("a", "_", "__", ".", "1", "é", "x".repeat(40)),
    minLength: 1,
    maxLength: 3,
  });
  const pairs = fc.uniqueArray(fc.tuple(part, part), { selector: (pair) => pair.join("/"), minLength: 100 });
  const distinctAndSafe = fc.property(pairs, (all) => {
    const names = all.map(([server, tool]) => toolName(server, tool));
    return new Set(names).size === all.length && names.every((name) => /^[A-Za-z][\w-]{0,63}$/.test(name));
  });
  fc.assert(distinctAndSafe, { seed: 7, numRuns: 50 });
  const { names, use } = start({ odd });
  expect(new Set(await names()).size).toBe((await names()).length);
  expect((await use(toolName("odd", "a.b"))).output).toBe("a.b");
});

test.each([
  [{}, "either"],
  [{ command: "a", url: "http://a.example" }, "either"],
  [{ command: "a", headers: {} }, "only applies"],
  [{ url: "ws://a.example" }, "http://"],
])("the settings %j are refused", (settings, message) => {
  expect(McpSettings.safeParse(settings).error.issues[0].message).toContain(message);
});
