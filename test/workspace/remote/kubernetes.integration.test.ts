import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { tempFolder } from "../../agent/tools/support.ts";
import { hasKubernetes, startKubernetes } from "../../support/kubernetes.ts";
import { has } from "../../support/programs.ts";
import { run, workspaceContract } from "../contract.ts";
import { startNode } from "./stand-in-node.ts";
import { onRemote, remoteOf } from "./support.ts";

/** The role of docs/workspaces.md. */
const RULES = [
  { apiGroups: [""], resources: ["pods"], verbs: ["get", "create", "delete"] },
  { apiGroups: [""], resources: ["pods/exec"], verbs: ["get", "create"] },
];

describe.runIf(hasKubernetes && (await has("bubblewrap")))("a workspace in a pod", () => {
  const world = { cluster: undefined, node: undefined, kubeconfig: "", folder: "" };
  const settings = (more = {}) => ({
    kubernetes: { image: "ops:3", namespace: "bots", kubeconfig: world.kubeconfig, ...more },
  });
  beforeAll(async () => {
    const cluster = await startKubernetes();
    const folder = mkdtempSync(join(tmpdir(), "threadhand-node-"));
    vi.stubEnv("PATH", `${cluster.bin}:${process.env.PATH}`).stubEnv("KUBECACHEDIR", join(folder, "cache"));
    await cluster.addNamespace("bots", { "pod-security.kubernetes.io/enforce": "restricted" });
    const { kubeconfig } = await cluster.addServiceAccount("bot", "bots", RULES);
    Object.assign(world, { cluster, kubeconfig, folder, node: await startNode(cluster, "bots", folder) });
  });
  afterAll(async () => {
    world.node.close();
    await world.cluster.close();
    rmSync(world.folder, { recursive: true, force: true, maxRetries: 3 });
  });
  const podOf = async ({ machine }) =>
    (await world.node.pods()).find(({ metadata }) => metadata.name === machine.backend.container.name);

  workspaceContract(onRemote(settings));

  test("is made on first use with limits and no token, and found again after a restart", async () => {
    const same = { channel: "slack:C2", dataDir: tempFolder() };
    const first = await remoteOf(settings(), same);
    await first.workspace.identity();
    expect(await podOf(first)).toBeUndefined();
    await run(first.workspace, "echo kept > a");
    const { metadata, spec } = await podOf(first);
    expect(spec).toMatchObject({
      automountServiceAccountToken: false,
      containers: [{ resources: { limits: { cpu: "2", memory: "2Gi" } } }],
    });
    await first.close();

    const second = await remoteOf(settings(), same);
    expect((await run(second.workspace, "cat a")).output).toBe("kept\n");
    expect((await podOf(second)).metadata.uid).toBe(metadata.uid);
    expect(await second.files()).toEqual({ exist: true });
  });

  test.each([
    ["files on a claim outlive it", { volumeClaim: "work" }, "a\n"],
    ["other files are recorded as lost", {}, ""],
  ])("is removed when idle, never during a command, and %s", async (name, more, listed) => {
    const remote = await remoteOf(settings({ idle: "2s", ...more }), { channel: `slack:${name}` });
    expect((await run(remote.workspace, "sleep 3; touch a")).exitCode).toBe(0);
    expect(await podOf(remote)).toBeDefined();
    await expect.poll(() => podOf(remote), { interval: 200 }).toBeUndefined();
    expect((await run(remote.workspace, "ls")).output).toBe(listed);
    expect(Boolean((await remote.files()).lostAt)).toBe(!listed);
  });

  test("an image that cannot be pulled and a role that is too narrow each name their fix", async () => {
    const unpulled = await remoteOf(settings({ image: "absent" }));
    await expect(unpulled.workspace.resolve(".")).rejects.toThrow(/ErrImagePull.*remote\.kubernetes\.image/);
    expect(await podOf(unpulled)).toBeUndefined();
    const { kubeconfig } = await world.cluster.addServiceAccount("narrow", "bots", RULES.slice(0, 1));
    await expect((await remoteOf(settings({ kubeconfig }))).workspace.resolve(".")).rejects.toThrow(
      "get and create pods/exec",
    );
  });
});
