import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { shellTool } from "../../../src/agent/tools/shell.ts";
import { LocalWorkspace } from "../../../src/workspace/local/local-workspace.ts";
import { probeSandbox } from "../../../src/workspace/local/process/sandbox.ts";
import { has } from "../../support/programs.ts";
import { scene } from "../permissions/support.ts";

const hasBubblewrap = await has("bubblewrap");
const sleeper = () => `sleep 600.${randomInt(1e9)}`;
const countOf = (command) =>
  execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.trim() === command).length;

function shell(kind, { context, root, options }, { network = false, signal = context.signal, ...limits } = {}) {
  const workspace = new LocalWorkspace(root, { ...options, sandbox: kind === "none" ? undefined : { network } });
  const tool = shellTool({ sandbox: kind, network, timeoutMs: 60_000, maxBytes: 1e6, ...limits });
  return (command) => tool.run({ command }, { ...context, workspace, signal });
}

describe.each(hasBubblewrap ? ["none", "bubblewrap"] : ["none"])("with sandbox %s", (kind) => {
  it("works in the workspace, and reports a failure with its code", async () => {
    const place = scene();
    const run = shell(kind, place);
    expect(await run("echo é > a; cat a -")).toEqual({ output: "é\n" });
    expect(readFileSync(join(place.root, "a"), "utf8")).toBe("é\n");
    expect(await run("echo no >&2; exit 3")).toEqual({ output: "no\n[Exit code 3.]", failed: true });
  });

  it("passes on none of the bot's variables", async () => {
    vi.stubEnv("SOME_TOKEN", "made-up-value");
    onTestFinished(() => vi.unstubAllEnvs());
    const { output } = await shell(kind, scene())("env");
    expect(output).toContain("PATH=");
    expect(output).not.toContain("made-up-value");
  });

  it.runIf(process.platform === "linux")("ends the whole tree on stop", async () => {
    const [place, stop, sleep] = [scene(), new AbortController(), sleeper()];
    const script = `trap '' TERM; (setsid ${sleep} &); env -i setsid ${sleep} & ${sleep}; touch after`;
    const running = shell(kind, place, { signal: stop.signal })(script);
    await expect.poll(() => countOf(sleep)).toBe(3);
    stop.abort();
    expect((await running).output).toContain("Stopped");
    await expect.poll(() => countOf(sleep)).toBe(0);
    expect(existsSync(join(place.root, "after"))).toBe(false);
  });

  it("ends at the timeout", async () => {
    const result = await shell(kind, scene(), { timeoutMs: 100 })(sleeper());
    expect(result).toMatchObject({ failed: true, output: expect.stringContaining("Timed out") });
  });

  it("is not held up by a child in the background", async () => {
    const sleep = sleeper();
    expect(await shell(kind, scene())(`${sleep} & echo started`)).toEqual({ output: "started\n" });
    await expect.poll(() => countOf(sleep)).toBe(0);
  });

  it("caps endless output between characters", async () => {
    const { output } = await shell(kind, scene(), { maxBytes: 12 })("yes 😀");
    expect(output).toMatch(/^😀\n😀\n\[Ended because its output/);
  });

  it("starts nothing once stopped", async () => {
    const place = scene();
    await shell(kind, place, { signal: AbortSignal.abort() })("touch a");
    expect(existsSync(join(place.root, "a"))).toBe(false);
  });
});

it("keeps the operator's git config from unasked commands only", async () => {
  const place = scene({ a: "1", "../.gitconfig": "[format]\npretty = format:from home %s\n" });
  place.commit();
  vi.stubEnv("HOME", place.home);
  onTestFinished(() => vi.unstubAllEnvs());
  const run = shell("none", place);
  expect((await run("git log")).output).toMatch(/^commit /);
  expect((await run("touch b; git log")).output).toMatch(/^from home/);
});

describe.runIf(hasBubblewrap)("bubblewrap", () => {
  it("shows and changes nothing but the workspace, less the bot's files", async () => {
    const files = { "../beside": "private", "own/bot.yaml": "private", "data/db": "private", open: "public" };
    const place = scene(files, ["own/bot.yaml", "data", "missing", ".."]);
    const run = shell("bubblewrap", place);
    const { output } = await run(
      "cat ../beside own/bot.yaml data/db open; echo x > ../beside; mv own moved; rm -r data own",
    );
    expect(output).toContain("public");
    expect(output).not.toContain("private");
    for (const path of ["../beside", "own/bot.yaml", "data/db"]) {
      expect(readFileSync(join(place.root, path), "utf8")).toBe("private");
    }
  });

  it("has a network only where the channel allows it", async () => {
    const server = createServer((socket) => socket.end("hello"));
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
    onTestFinished(() => server.close());
    const command = `cat < /dev/tcp/127.0.0.1/${server.address().port}`;
    expect((await shell("bubblewrap", scene())(command)).failed).toBe(true);
    expect(await shell("bubblewrap", scene(), { network: true })(command)).toEqual({ output: "hello" });
  });
});

it("names the fix where bubblewrap is missing", async () => {
  vi.stubEnv("PATH", scene().root);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await probeSandbox()).toMatchObject({ status: "fail", fix: expect.stringContaining("install bubblewrap") });
});

it("passes on the proxy variables where there is a network", async () => {
  vi.stubEnv("HTTPS_PROXY", "http://127.0.0.1:3128");
  vi.stubEnv("no_proxy", "internal");
  onTestFinished(() => vi.unstubAllEnvs());
  const seen = async (kind, network) => (await shell(kind, scene(), { network })("echo $HTTPS_PROXY,$no_proxy")).output;
  expect(await seen("none", false)).toBe("http://127.0.0.1:3128,internal\n");
  if (!hasBubblewrap) return;
  expect(await seen("bubblewrap", true)).toBe("http://127.0.0.1:3128,internal\n");
  expect(await seen("bubblewrap", false)).toBe(",\n");
});

it("ends the whole tree on a system without /proc", async () => {
  const { platform } = process;
  Object.defineProperty(process, "platform", { value: "darwin" });
  onTestFinished(() => Object.defineProperty(process, "platform", { value: platform }));
  const [stop, sleep] = [new AbortController(), sleeper()];
  const running = shell("none", scene(), { signal: stop.signal })(`set -m; (${sleep} &); env -i ${sleep} & wait`);
  await expect.poll(() => countOf(sleep)).toBe(2);
  stop.abort();
  await running;
  await expect.poll(() => countOf(sleep)).toBe(0);
});

it("names the sandbox and its network as its settings", () => {
  const settingsOf = (kind, network) => JSON.stringify(shellTool({ sandbox: kind, network, timeoutMs: 1 }).settings);
  const all = [settingsOf("none", true), settingsOf("bubblewrap", true), settingsOf("bubblewrap", false)];
  expect(new Set(all).size).toBe(3);
});
