import { z } from "zod";
import { pause } from "../../base/async.ts";
import { canonicalJson, digest } from "../../base/ids.ts";
import type { SettingsOf } from "../settings.ts";
import { type Backend, CONTAINER_HOME, CONTAINER_ROOT, HELPER_ARGV, STAY_UP, VOLUME } from "./backend.ts";
import { callProgram, connectThrough } from "./program.ts";

const CALL_MS = 30_000;
const START_MS = 180_000;
const POLL_MS = 500;
const HOPELESS = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainer|RunContainerError)/;

const Reason = z.object({ reason: z.string().default(""), message: z.string().default("") });
const Pod = z.object({
  metadata: z.object({ deletionTimestamp: z.string().optional() }),
  status: z.object({
    phase: z.string().default("Pending"),
    conditions: z.array(Reason).default([]),
    containerStatuses: z.array(z.object({ state: z.record(z.string(), Reason) })).default([]),
  }),
});

type Settings = Omit<SettingsOf<"kubernetes">, "idle">;

/** It passes the Pod Security level `restricted`, and gets no token of the cluster. */
function manifestOf({ image, uid, cpus, memoryMb, diskMb, volumeClaim }: Settings, name: string, owner: string) {
  const limits = { cpu: String(cpus), memory: `${memoryMb}Mi`, "ephemeral-storage": `${diskMb}Mi` };
  const requests = {
    cpu: String(Math.min(cpus, 0.1)),
    memory: `${Math.min(memoryMb, 256)}Mi`,
    "ephemeral-storage": "1Mi",
  };
  const container = {
    name: "workspace",
    image,
    command: STAY_UP,
    env: [{ name: "HOME", value: CONTAINER_HOME }],
    resources: { limits, requests },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    volumeMounts: [
      { name: "files", mountPath: VOLUME, ...(volumeClaim && { subPath: owner }) },
      { name: "tmp", mountPath: "/tmp" },
    ],
  };
  const user = { runAsNonRoot: true, runAsUser: uid, runAsGroup: uid, fsGroup: uid };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name,
      labels: { "app.kubernetes.io/managed-by": "threadhand", "app.kubernetes.io/component": "workspace" },
    },
    spec: {
      restartPolicy: "Never",
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 0,
      securityContext: { ...user, seccompProfile: { type: "RuntimeDefault" } },
      containers: [container],
      volumes: [
        { name: "files", ...(volumeClaim ? { persistentVolumeClaim: { claimName: volumeClaim } } : { emptyDir: {} }) },
        { name: "tmp", emptyDir: {} },
      ],
    },
  };
}

/** A pod, through kubectl. `owner` names its folder on the volume claim, if there is one. */
export function kubernetesBackend({ idle, ...settings }: SettingsOf<"kubernetes">, owner: string): Backend {
  const { image, namespace, kubeconfig, context, volumeClaim } = settings;
  const name = `${owner}-${digest(canonicalJson(settings)).slice(0, 8)}`;
  const flags = Object.entries({ namespace, kubeconfig, context }).flatMap(([flag, value]) =>
    value ? `--${flag}=${value}` : [],
  );
  const kubectl = (args: string[], input?: string) => callProgram(["kubectl", ...flags, ...args], CALL_MS, input);
  const remove = async (pod: string) =>
    void (await kubectl(["delete", "pod", pod, "--ignore-not-found", "--wait=false"]));

  async function ensure() {
    let [made, why] = [false, ""];
    for (const until = performance.now() + START_MS; performance.now() < until; await pause(POLL_MS)) {
      const found = await kubectl(["get", "pod", name, "--ignore-not-found", "--output=json"]);
      if (!found.trim()) {
        await kubectl(
          ["create", "--validate=false", "--filename=-"],
          JSON.stringify(manifestOf(settings, name, owner)),
        );
        made = true;
        continue;
      }
      const { metadata, status } = Pod.parse(JSON.parse(found));
      if (metadata.deletionTimestamp) continue;
      if (status.phase === "Running") return;
      const reasons = [...status.containerStatuses.flatMap(({ state }) => Object.values(state)), ...status.conditions];
      why = reasons.map(({ reason, message }) => `${reason} ${message}`.trim()).find(Boolean) ?? status.phase;
      if (status.phase === "Pending" && !HOPELESS.test(why)) continue;
      // One that was evicted is made again; one that fails as soon as it is made would only fail again.
      await remove(name);
      if (made) break;
    }
    throw new Error(`The pod ${name} did not start (${why}).`);
  }

  return {
    place: `a pod of ${image}`,
    root: CONTAINER_ROOT,
    connect: async () =>
      connectThrough(["kubectl", ...flags, "exec", "--stdin", "--container=workspace", name, "--", ...HELPER_ARGV]),
    fix(complaint) {
      if (/not installed/.test(complaint)) return "Install kubectl.";
      if (/cannot (get|create|delete) resource/.test(complaint))
        return "Let the bot's account get, create and delete pods, and get and create pods/exec: see docs/workspaces.md.";
      if (/namespaces .* not found/.test(complaint))
        return "Create the namespace, or correct remote.kubernetes.namespace.";
      if (/did not start/.test(complaint))
        return "Check that the cluster has room and can pull remote.kubernetes.image, which must have bash.";
      return "Check remote.kubernetes.kubeconfig, context and namespace with `kubectl get pods`.";
    },
    container: { name, idleMs: idle, keepsFiles: Boolean(volumeClaim), ensure, remove, destroy: () => remove(name) },
  };
}
