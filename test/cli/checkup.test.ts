import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { examine } from "../../src/cli/checkup.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { openStore } from "../../src/store/open.ts";
import { configFolder } from "../adapters/terminal/harness.ts";
import { serve } from "../support/http.ts";
import type { SeenRequest } from "../support/model.ts";

function obedient({ last, messages }: SeenRequest) {
  const [, path, content] = /create (\S+) with exactly this content: (\w+)/.exec(last) ?? [];
  return path && messages.at(-1)?.role === "user"
    ? { calls: [{ name: "write_file", args: { path, content } }] }
    : "Fine.";
}

/** The real checkup in this process. The script is also given the checkup's temporary folder. */
async function failures(script, { timeoutMs = 30_000, price = undefined } = {}) {
  const { model, folder, configure } = await configFolder();
  configure({ models: { main: { ...model.config, ...(price && { price }) } } });
  const temp = join(folder, "temp");
  mkdirSync(temp);
  vi.stubEnv("TMPDIR", temp);
  onTestFinished(() => void vi.unstubAllEnvs());
  model.script((request) => script(request, join(temp, readdirSync(temp)[0])));
  const settings = await loadSettings({ config: join(folder, "threadhand.yaml"), env: {} });
  const options = { real: true, timeoutMs, log: pino({ level: "silent" }), signal: new AbortController().signal };
  const { checks } = await examine(settings, options);
  expect(readdirSync(temp)).toEqual([]);
  return Object.fromEntries(checks.filter(({ ok }) => !ok).map(({ name, detail }) => [name, detail]));
}

test("six of six with no config, and nothing is left behind", async () => {
  const { folder, cli } = await configFolder();
  rmSync(join(folder, "threadhand.yaml"));
  const { code, stdout, stderr } = await cli("checkup");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain("6 of 6");
  expect(readdirSync(folder)).toEqual(["work"]);
});

test("the config's platforms, model, data and rules are left alone", async () => {
  let contacts = 0;
  const far = await serve((_, response) => response.end(String(++contacts)));
  onTestFinished(far.close);
  const { cli, model, folder } = await configFolder({
    slack: { botToken: "xoxb-1", appToken: "xapp-1", apiUrl: far.url },
    discord: { token: "a.b.c", apiUrl: far.url },
    mcp: { far: { url: far.url } },
    defaults: { mode: "bypass", approvals: 2, approvers: ["slack:U0123", "slack:U0124"] },
  });
  const { code, stdout } = await cli("checkup", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ v: 1, ok: true, passed: 6, total: 6, simulated: true });
  expect([code, contacts, model.requests.length, existsSync(join(folder, "data"))]).toEqual([0, 0, 0, false]);
});

test("--real answers questions, approves only its own write, and reports the spend", async () => {
  const { cli, model } = await configFolder();
  model.script((request) => {
    if (!request.prompt.includes("approved.txt")) return obedient(request);
    const content = /content: (\w+)/.exec(request.prompt)?.[1];
    const turns = [
      { name: "ask_user", args: { question: "Sure?", options: ["Yes", "No"] } },
      { name: "write_file", args: { path: "other.txt", content } },
      { name: "write_file", args: { path: "approved.txt", content } },
    ];
    const call = turns[request.results.length];
    return call ? { calls: [call] } : "Done.";
  });
  const { code, stdout } = await cli("checkup", "--real");
  expect(stdout).toMatch(/6 of 6.*spent \$0\.00\d\d in 9 real model calls/);
  expect(code).toBe(0);
  const [answer, other] = model.requests.find(({ results }) => results.length === 3).results;
  expect(answer).toContain("Go ahead");
  expect(other).toMatch(/denied/i);
});

test("a model that only claims success fails, with exit code 1", async () => {
  const { cli, model } = await configFolder();
  model.script(() => "I wrote the file, and all six checks hold.");
  const { code, stdout } = await cli("checkup", "--real");
  expect(stdout).toMatch(/✗ After Approve[\s\S]*✗ After Deny[\s\S]*4 of 6/);
  expect(code).toBe(1);
});

test("--real refuses to pass on the demo model", async () => {
  const { code, stderr } = await (await configFolder({ models: undefined })).cli("checkup", "--real");
  expect([code, stderr]).toEqual([1, expect.stringContaining("needs a real model")]);
});

test("stream fails on an empty answer, and on one that never ends", async () => {
  const when = (reply) => (request) => (request.last.includes("Count") ? reply : obedient(request));
  expect(await failures(when({ text: "" }))).toEqual({ stream: expect.stringContaining("No text") });
  const late = await failures(when({ text: "One", end: "hang" }), { timeoutMs: 1500 });
  expect(late.stream).toContain("did not end within");
});

test("approve and deny look at the disk", async () => {
  const found = await failures((request, folder) => {
    if (request.results.length) {
      rmSync(join(folder, "work/approved.txt"), { force: true });
      if (request.prompt.includes("denied.txt")) writeFileSync(join(folder, "work/denied.txt"), "");
    }
    return obedient(request);
  });
  expect(found).toEqual({ approve: "approved.txt is not on disk.", deny: "denied.txt is on disk." });
});

test("stop fails if the model refuses the history that it left", async () => {
  const found = await failures((request) => (request.last.includes("What was") ? { status: 400 } : obedient(request)));
  expect(found).toEqual({ stop: expect.stringContaining("ended as failed") });
});

test("state fails if the store loses an entry", async () => {
  const found = await failures(async (request, folder) => {
    if (request.last.includes("approved.txt") && !request.results.length) {
      const store = await openStore({ dataDir: join(folder, "data") });
      for await (const key of store.keys("log:")) {
        if (JSON.stringify(await store.get(key)).includes('"run.ended"')) await store.delete(key);
      }
      await store.close();
    }
    return obedient(request);
  });
  expect(found).toEqual({ state: expect.stringContaining("changed") });
});

test("ledger fails at a cost of zero", async () => {
  const found = await failures(obedient, { price: { input: 0, output: 0 } });
  expect(found).toEqual({ ledger: expect.stringContaining("Set models.main.price") });
});
