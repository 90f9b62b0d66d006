import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { shellTool } from "../../../src/agent/tools/shell.ts";
import { workspaceOf } from "../../../src/app/workspaces.ts";
import { policyOf } from "../../../src/channels/policy.ts";
import { checkPresets } from "../../../src/cli/doctor/presets.ts";
import { loadSettings, parseSettings } from "../../../src/settings/load.ts";
import { folderWith } from "../../support/folder.ts";
import { serve } from "../../support/http.ts";
import { hasKubernetes, startKubernetes } from "../../support/kubernetes.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { has } from "../../support/programs.ts";
import { callsThenSays, story } from "../../support/story.ts";
import { SHELL, toolHarness } from "./support.ts";

const hasSandbox = await has("bubblewrap");

/** A channel's shell, which runs any command as if it had been approved. */
function channel(defaults: object, files: Record<string, string> = {}) {
  const configDir = folderWith({ "work/notes.txt": "hi", ...files });
  const settings = parseSettings(
    { defaults: { workspace: "work", sandbox: "bubblewrap", ...defaults } },
    { configDir, env: {} },
  );
  const { sandbox, network, inspect } = policyOf(settings, "web:main");
  const tool = shellTool({ ...SHELL, sandbox, network }, inspect);
  const { call } = toolHarness({}, { workspace: workspaceOf(settings, "web:main"), outputChars: 100_000 });
  return { run: (command: string) => call(tool, { command }), doctor: () => checkPresets(settings), configDir };
}

async function server() {
  const asked: string[] = [];
  const { url, port, close } = await serve((request, response) => {
    asked.push(`${request.method} ${request.url}`);
    response.end("healthy");
  });
  onTestFinished(close);
  return { url, port, asked };
}

/** Stands in for a preset's program, to show what any program would get in its place. */
function standIn(program: string, script: string) {
  const bin = folderWith();
  writeFileSync(join(bin, program), `#!/bin/sh\n${script}`, { mode: 0o755 });
  vi.stubEnv("PATH", `${bin}${delimiter}${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return bin;
}

it("gives a preset's variables only to a command that is read-only as a whole and uses that preset", async () => {
  standIn("gh", 'echo "token: $GH_TOKEN."');
  const inspectAccess = { gh: { env: { GH_TOKEN: "viewer" } }, aws: { env: { GH_TOKEN: "other" } } };
  const { run } = channel({ sandbox: "none", inspect: ["gh", "aws"], inspectAccess });
  expect((await run("gh pr list | cat")).output).toContain("token: viewer.");
  expect((await run("gh pr list; env")).output).toContain("token: .");
});

it("needs a preset's token only in a process that runs tools", async () => {
  const config = `defaults: { inspectAccess: { gh: { env: { GH_TOKEN: "\${READ_TOKEN}" } } } }`;
  const file = join(folderWith({ "bot.yaml": config }), "bot.yaml");
  await expect(loadSettings({ config: file, env: {}, role: "gateway" })).resolves.toBeDefined();
  await expect(loadSettings({ config: file, env: {}, role: "worker" })).rejects.toThrow("READ_TOKEN");
  const { secrets } = await loadSettings({ config: file, env: { READ_TOKEN: "made-up-4f9a1c77e2" } });
  expect(secrets).toContain("made-up-4f9a1c77e2");
});

describe.skipIf(!hasSandbox)("in the sandbox", () => {
  it("curl reaches a listed URL, and obeys no .curlrc in the workspace", async () => {
    const { url, asked } = await server();
    const { run } = channel({ inspect: [`http(${url}/**)`] }, { "work/.curlrc": "request = DELETE" });
    expect(await run(`curl -sS ${url}/health`)).toEqual({ output: "healthy" });
    const approved = await run(`curl -sS -X POST ${url}/restart`);
    expect(approved).toMatchObject({ failed: true, note: expect.stringContaining("read-only as a whole") });
    expect(asked).toEqual(["GET /health"]);
  });

  it("a program reaches its hosts and no others, and can change no file", async () => {
    const [listed, other] = [await server(), await server()];
    const ways = ["", "--proxytunnel", "--noproxy '*'"];
    const tries = [listed, other].flatMap(({ url }) => ways.map((way) => `curl -s ${way} ${url}/`));
    const bin = standIn("gh", `${tries.join("\n")}\ntouch notes.txt\n`);
    const gh = { files: [bin], hosts: [`127.0.0.1:${listed.port}`] };
    const { output } = await channel({ inspect: ["gh"], inspectAccess: { gh } }).run("gh pr list");
    expect([listed.asked.length, other.asked.length]).toEqual([3, 0]);
    expect(output).toContain(`No connection to 127.0.0.1:${other.port}: it is not among the listed hosts`);
    expect(output).toContain("Read-only file system");
  });

  it("goes through the bot's own proxy", async () => {
    const [{ port, asked }, proxy] = [await server(), await loopbackProxy()];
    const host = `api.test:${port}`;
    const bin = standIn("gh", `curl -s http://${host}/a; curl -s --proxytunnel http://${host}/b`);
    await channel({ inspect: ["gh"], inspectAccess: { gh: { files: [bin], hosts: [`*.test:${port}`] } } }).run(
      "gh pr list",
    );
    expect(proxy.asked).toEqual([`GET ${host}`, `CONNECT ${host}`]);
    expect(asked).toEqual(["GET /a", "GET /b"]);
  });

  it("ps sees the machine's processes, and df says that it does not see all", async () => {
    const { run } = channel({ inspect: ["host"] });
    expect((await run(`ps -p ${process.pid} -o pid=`)).output.trim()).toBe(String(process.pid));
    expect(await run(`ps -p ${process.pid} -o pid= && touch a`)).toMatchObject({ failed: true });
    expect((await run("df -h .")).note).toContain("sandbox's own mounts");
  });

  it("refuses credentials that lie in the workspace, and doctor names what is missing", async () => {
    const bin = standIn("gh", "echo ran");
    const inspectAccess = { gh: { files: [bin], env: { GH_CONFIG_DIR: "work/gh" } } };
    const planted = channel({ inspect: ["gh"], inspectAccess }, { "work/gh/config.yml": "" });
    await expect(planted.run("gh pr list")).rejects.toThrow("apart from the workspace");
    expect(await planted.doctor()).toMatchObject([{ status: "fail", detail: expect.stringContaining("workspace") }]);
    expect(await channel({ inspect: ["gh", "host"], inspectAccess: { gh: { files: [bin] } } }).doctor()).toMatchObject([
      { check: "Preset gh", status: "fail", detail: "In the sandbox, gh can reach no server." },
      { check: "Preset host", status: "ok" },
    ]);
  });
});

describe.skipIf(!hasSandbox || !hasKubernetes)("with a real cluster", () => {
  let cluster: Awaited<ReturnType<typeof startKubernetes>>;
  let viewer: { token: string; kubeconfig: string };
  const policyWith = (kubeconfig: string, hosts = [`127.0.0.1:${cluster.port}`]) => {
    vi.stubEnv("PATH", `${cluster.bin}${delimiter}${process.env.PATH}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    const kubectl = { env: { KUBECONFIG: kubeconfig }, files: [cluster.bin], hosts };
    return { sandbox: "bubblewrap", inspect: ["kubectl"], inspectAccess: { kubectl } };
  };

  beforeAll(async () => {
    cluster = await startKubernetes();
    await cluster.addNamespace("shop");
    const spec = { containers: [{ name: "app", image: "shop:1" }] };
    await cluster.api("POST", "/api/v1/namespaces/shop/pods", { metadata: { name: "web-0" }, spec });
    const rules = [{ apiGroups: [""], resources: ["pods", "events"], verbs: ["get", "list"] }];
    viewer = await cluster.addServiceAccount("viewer", "shop", rules);
  });
  afterAll(() => cluster?.close());

  it("kubectl looks without a card in read-only mode, as the service account", async () => {
    const defaults = { ...policyWith(viewer.kubeconfig), mode: "read-only" };
    const { model, mention } = await story("slack", { config: { defaults } });
    const commands = [
      "kubectl -n shop get pods -o wide | grep web",
      "kubectl describe pod/web-0",
      "kubectl auth whoami",
      "kubectl get nodes",
      "kubectl get secrets",
    ];
    model.script(callsThenSays(commands.map((command) => ({ name: "shell", args: { command } }))));
    await mention("What is running?").ended();
    const results = model.requests.at(-1).messages.filter(({ role }) => role === "tool");
    expect(results.map((result) => JSON.stringify(result))).toEqual(
      ["Pending", "shop:1", "system:serviceaccount:shop:viewer", "Forbidden", "holds secrets"].map((text) =>
        expect.stringContaining(text),
      ),
    );
  });

  it("no other command can read the kubeconfig", async () => {
    expect(readFileSync(viewer.kubeconfig, "utf8")).toContain(viewer.token);
    const { run } = channel(policyWith(viewer.kubeconfig));
    const { output } = await run(`echo "at: $KUBECONFIG."; cat ${viewer.kubeconfig}`);
    expect(output).toContain("at: .");
    expect(output).toContain("No such file");
  });

  it("doctor tells a viewer from an administrator, and names a host that is not listed", async () => {
    const doctor = async (...args: Parameters<typeof policyWith>) => (await channel(policyWith(...args)).doctor())[0];
    expect(await doctor(viewer.kubeconfig)).toMatchObject({ status: "ok", detail: expect.stringContaining("answers") });
    expect(await doctor(cluster.kubeconfig)).toMatchObject({
      status: "warn",
      detail: expect.stringContaining("get secrets"),
    });
    expect(await doctor(viewer.kubeconfig, ["k8s.test"])).toMatchObject({
      status: "fail",
      detail: expect.stringContaining(`127.0.0.1:${cluster.port}`),
    });
  });
});
