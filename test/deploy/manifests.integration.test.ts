import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { packagePath } from "../../src/base/paths.ts";
import { Duration } from "../../src/base/units.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { hasKubernetes, startKubernetes } from "../support/kubernetes.ts";

const MANIFESTS = ["single", "cluster"];
const CHAT = { SLACK_BOT_TOKEN: "xoxb-1-test", SLACK_APP_TOKEN: "xapp-1-test" };
const MODEL = { ANTHROPIC_API_KEY: "sk-ant-test" };
const PASSWORD = { REDIS_PASSWORD: "0123abcd" };
const SECRETS = { all: { ...CHAT, ...MODEL }, gateway: CHAT, worker: MODEL };

const fileOf = (name: string) => packagePath(`deploy/kubernetes/${name}.yaml`);
const objectsIn = (name: string) => parseAllDocuments(readFileSync(fileOf(name), "utf8")).map((each) => each.toJS());
const only = (variables: object, names: string[]) =>
  Object.fromEntries(Object.entries(variables).filter(([name]) => names.includes(name)));

it.each(MANIFESTS)("%s.yaml gives each process a config that it accepts, and that fits its pod", async (name) => {
  const objects = objectsIn(name);
  const folder = mkdtempSync(join(tmpdir(), "threadhand-manifest-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const config = join(folder, "threadhand.yaml");
  writeFileSync(config, objects.find(({ kind }) => kind === "ConfigMap").data["threadhand.yaml"]);

  const pods = objects.filter(({ kind }) => kind === "Deployment").map(({ spec }) => spec.template.spec);
  expect(pods).toHaveLength(name === "single" ? 1 : 2);
  for (const { containers, terminationGracePeriodSeconds } of pods) {
    const [{ args, env = [], ports, volumeMounts }] = containers;
    const role = args[0] === "start" ? "all" : args[0];
    const given = only(
      PASSWORD,
      env.map((each) => each.name),
    );
    const settings = await loadSettings({ config, role, env: { ...SECRETS[role], ...given } });
    expect(settings.http).toEqual({ host: "0.0.0.0", port: ports[0].containerPort });
    expect(terminationGracePeriodSeconds * 1000).toBeGreaterThan(settings.shutdownGrace + 5000);
    expect(volumeMounts).toContainEqual({ name: "data", mountPath: dirname(settings.dataDir) });
  }
});

it.each(["gateway", "worker"] as const)(
  "Compose gives the %s its own secrets, and a config that it accepts",
  async (role) => {
    const { services } = parse(readFileSync(packagePath("deploy/compose/compose.yaml"), "utf8"), { merge: true });
    const env = only({ ...SECRETS.all, ...PASSWORD }, Object.keys(services[role].environment));
    expect(env).toEqual({ ...SECRETS[role], ...PASSWORD });
    const settings = await loadSettings({ config: packagePath("deploy/compose/config/threadhand.yaml"), role, env });
    expect(services).toHaveProperty(new URL(settings.redis).hostname);
    expect(Duration.parse(services[role].stop_grace_period)).toBeGreaterThan(settings.shutdownGrace + 5000);
    expect(services[role].volumes).toContain(`data:${dirname(settings.dataDir)}`);
  },
);

describe.skipIf(!hasKubernetes)("a real API server", () => {
  let kubernetes: Awaited<ReturnType<typeof startKubernetes>>;
  beforeAll(async () => {
    kubernetes = await startKubernetes();
    // Only a controller would make the service account. The labels come from the manifests.
    await kubernetes.addNamespace("threadhand");
  });
  afterAll(() => kubernetes?.close());

  function kubectl(...args: string[]) {
    const { bin, kubeconfig } = kubernetes;
    const flags = [`--kubeconfig=${kubeconfig}`, "--warnings-as-errors"];
    return promisify(execFile)(join(bin, "kubectl"), [...flags, ...args], { env: { HOME: dirname(kubeconfig) } });
  }

  it.each(MANIFESTS)("takes %s.yaml without a warning, and admits its pods as restricted", async (name) => {
    await kubectl(
      "apply",
      "--server-side",
      "--validate=strict",
      "--selector=pod-security.kubernetes.io/enforce",
      "-f",
      fileOf(name),
    );
    const { stdout } = await kubectl(
      "apply",
      "--server-side",
      "--validate=strict",
      "--dry-run=server",
      "-f",
      fileOf(name),
    );
    const objects = objectsIn(name);
    expect(stdout.trim().split("\n")).toHaveLength(objects.length);

    const admit = (spec: object) =>
      kubernetes.api("POST", "/api/v1/namespaces/threadhand/pods?dryRun=All", { metadata: { name: "pod" }, spec });
    for (const { template, volumeClaimTemplates = [] } of objects.flatMap(({ spec }) => (spec?.template ? spec : []))) {
      const claims = volumeClaimTemplates.map(({ metadata: { name } }) => ({
        name,
        persistentVolumeClaim: { claimName: name },
      }));
      const pod = { volumes: claims, ...template.spec };
      await admit(pod);
      await expect(admit({ ...pod, securityContext: {} })).rejects.toThrow(/violates PodSecurity \\"restricted/);
    }

    const pods = objects.flatMap(({ spec }) => spec?.template ?? []);
    for (const { spec } of objects.filter(({ kind }) => kind === "Service")) {
      const { containers } = pods.find(({ metadata }) => metadata.labels.app === spec.selector.app).spec;
      expect(containers[0].ports.map((port) => port.name)).toContain(spec.ports[0].targetPort);
    }
  });
});
