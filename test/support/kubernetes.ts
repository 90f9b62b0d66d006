import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, fetch } from "undici";
import { freePort } from "./http.ts";
import { has, kubernetesBin } from "./programs.ts";

export const hasKubernetes = await has("kube-apiserver");

const START_MS = 85_000;

interface RoleRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

/**
 * A real etcd and API server on loopback. No controller, scheduler or kubelet runs, so a test makes what they would:
 * nodes, `nodeName` and a pod's status. Exec goes to the node's InternalIP and kubelet port, as a WebSocket.
 */
export async function startKubernetes() {
  const bin = kubernetesBin ?? "";
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "threadhand-kubernetes-")));
  const [port, etcdPort, peerPort] = [await freePort(), await freePort(), await freePort()];
  const [url, etcd, peer] = [
    `https://127.0.0.1:${port}`,
    `http://127.0.0.1:${etcdPort}`,
    `http://127.0.0.1:${peerPort}`,
  ];
  const adminToken = randomUUID();
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  writeFileSync(join(folder, "accounts.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
  writeFileSync(join(folder, "tokens.csv"), `${adminToken},admin,1,system:masters\n`);

  const servers: ChildProcess[] = [];
  let output = "";
  const kill = () => {
    for (const server of servers) server.kill("SIGKILL");
  };
  process.on("exit", kill);
  function start(program: string, flags: Record<string, string | number | boolean>) {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const server = spawn(join(bin, program), args, { cwd: folder, env: {}, stdio: ["ignore", "ignore", "pipe"] });
    server.stderr.on("data", (chunk) => {
      output = (output + chunk).slice(-4000);
    });
    servers.push(server);
  }
  const isRunning = (server: ChildProcess) => server.exitCode === null && server.signalCode === null;

  start("etcd", {
    "data-dir": "etcd",
    "listen-client-urls": etcd,
    "advertise-client-urls": etcd,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
  });
  start("kube-apiserver", {
    "etcd-servers": etcd,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": port,
    "endpoint-reconciler-type": "none",
    "cert-dir": "certs",
    "token-auth-file": "tokens.csv",
    "authorization-mode": "RBAC",
    "service-account-issuer": url,
    "service-account-key-file": "accounts.key",
    "service-account-signing-key-file": "accounts.key",
    "service-cluster-ip-range": "10.0.0.0/24",
    "kubelet-preferred-address-types": "InternalIP",
    // With the cache, a watch on etcd 3.4 gives only an error.
    "watch-cache": false,
    // The server then passes a WebSocket on to the node, instead of speaking SPDY to it.
    "feature-gates": "TranslateStreamCloseWebsocketRequests=false",
  });

  const caFile = join(folder, "certs/apiserver.crt");
  let dispatcher: Agent | undefined;

  /** Calls the API as the administrator, and throws on a refusal. PATCH is a merge patch. */
  async function api(method: string, path: string, body?: object) {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { authorization: `Bearer ${adminToken}`, "content-type": type };
    const response = await fetch(url + path, { method, headers, body: body && JSON.stringify(body), dispatcher });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text.startsWith("{") ? JSON.parse(text) : text;
  }

  /** Writes a kubeconfig that holds all that it needs, and gives its path. */
  function kubeconfigFor(name: string, token: string, namespace = "default"): string {
    const file = join(folder, `${namespace}-${name}.kubeconfig`);
    const cluster = { server: url, "certificate-authority-data": readFileSync(caFile, "base64") };
    const config = {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "test", cluster }],
      users: [{ name, user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: name, namespace } }],
      "current-context": "test",
    };
    writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
    return file;
  }

  /** Makes a namespace with its `default` service account, without which no pod is admitted. */
  async function addNamespace(name: string, labels: Record<string, string> = {}) {
    await api("POST", "/api/v1/namespaces", { metadata: { name, labels } });
    await api("POST", `/api/v1/namespaces/${name}/serviceaccounts`, { metadata: { name: "default" } });
  }

  /** Makes a service account that may do what `rules` say in its namespace, and nothing else. */
  async function addServiceAccount(name: string, namespace: string, rules: RoleRule[]) {
    const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
    await api("POST", accounts, { metadata: { name } });
    await api("POST", `${rbac}/roles`, { metadata: { name }, rules });
    await api("POST", `${rbac}/rolebindings`, {
      metadata: { name },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects: [{ kind: "ServiceAccount", name, namespace }],
    });
    const token: string = (await api("POST", `${accounts}/${name}/token`, { spec: {} })).status.token;
    return { token, kubeconfig: kubeconfigFor(name, token, namespace) };
  }

  async function close() {
    const ended = servers.filter(isRunning).map((server) => once(server, "exit"));
    kill();
    await Promise.all([...ended, dispatcher?.destroy()]);
    process.off("exit", kill);
    rmSync(folder, { recursive: true, force: true });
  }

  async function becomeReady() {
    await dispatcher?.destroy();
    dispatcher = new Agent({ connect: { ca: readFileSync(caFile) } });
    await api("GET", "/readyz");
    await api("POST", "/api/v1/namespaces/default/serviceaccounts", { metadata: { name: "default" } });
    return true;
  }
  for (const deadline = Date.now() + START_MS; !(await becomeReady().catch(() => false)); await sleep(200)) {
    if (servers.every(isRunning) && Date.now() < deadline) continue;
    await close();
    throw new Error(`The API server did not become ready:\n${output}`);
  }

  return {
    url,
    port,
    caFile,
    adminToken,
    /** The folder of the kubectl that matches this server. Put it first on the PATH. */
    bin,
    /** The administrator's. Always name a kubeconfig, so that kubectl never tries its default address. */
    kubeconfig: kubeconfigFor("admin", adminToken),
    api,
    addNamespace,
    addServiceAccount,
    close,
  };
}
