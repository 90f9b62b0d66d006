import { canonicalJson, digest } from "../../base/ids.ts";
import type { WorkspaceOptions } from "../confined-workspace.ts";
import type { RemoteSettings } from "../settings.ts";
import type { Backend } from "./backend.ts";
import { dockerBackend } from "./docker.ts";
import { e2bBackend } from "./e2b.ts";
import { kubernetesBackend } from "./kubernetes.ts";
import { RemoteMachine } from "./machine.ts";
import { RemoteWorkspace } from "./remote-workspace.ts";
import { sshBackend } from "./ssh.ts";
import { ContainerUpkeep, containerDisksIn, containerUsesIn, type UpkeepDeps } from "./upkeep.ts";

interface RemotePolicy {
  remote?: RemoteSettings;
  network: boolean;
}

export function backendOf(channel: string, { remote = {}, network }: RemotePolicy): Backend | undefined {
  const { ssh, docker, kubernetes, e2b } = remote;
  const owner = `threadhand-${digest(channel)}`;
  if (ssh) return sshBackend(ssh);
  if (docker) return dockerBackend(docker, owner, network);
  if (kubernetes) return kubernetesBackend(kubernetes, owner);
  return e2b && e2bBackend(e2b, owner, network);
}

interface Remote {
  machine: RemoteMachine;
  upkeep?: ContainerUpkeep;
  workspaceAt(root: string, options: WorkspaceOptions): RemoteWorkspace;
}

/** The other machines that channels work on. Each channel has a container of its own, but channels share a host. */
export class Remotes {
  readonly #known = new Map<string, Remote>();

  constructor(
    private readonly policyOf: (channel: string) => RemotePolicy,
    private readonly deps: UpkeepDeps,
  ) {}

  of(channel: string): Remote | undefined {
    const policy = this.policyOf(channel);
    const backend = backendOf(channel, policy);
    if (!backend) return undefined;
    const { container } = backend;
    const identity = container?.name ?? digest(canonicalJson(policy.remote));
    // A container outlives some changes of the config, such as a new key.
    const key = canonicalJson([identity, policy.remote]);
    const known = this.#known.get(key);
    if (known) return known;
    const upkeep = container && new ContainerUpkeep(channel, { ...backend, container }, this.deps);
    const machine = new RemoteMachine(backend, upkeep);
    const workspaceAt: Remote["workspaceAt"] = (root, options) =>
      new RemoteWorkspace(machine, root, { ...options, identity });
    this.#known.set(key, { machine, upkeep, workspaceAt });
    return { machine, upkeep, workspaceAt };
  }

  /** For a container: whether it has files, and when earlier ones were lost. */
  async filesOf(channel: string): Promise<{ exist: boolean; lostAt?: number } | undefined> {
    if (!this.of(channel)?.upkeep) return undefined;
    const disk = await containerDisksIn(this.deps.store).get(channel);
    return { exist: Boolean(disk?.id), lostAt: disk?.lostAt };
  }

  /** Removes containers as they fall idle. */
  start(): Promise<void> {
    const { store, queue, log } = this.deps;
    return queue.serve(async (name) => {
      const use = await containerUsesIn(store).get(name);
      if (!use) return;
      const upkeep = this.of(use.channel)?.upkeep;
      if (upkeep) return upkeep.removeIfIdle(name);
      log.warn(
        { channel: use.channel, container: name },
        "This channel no longer has a container. Remove its old one by hand.",
      );
      await containerUsesIn(store).delete(name);
    });
  }

  async close(): Promise<void> {
    void this.deps.queue.drain();
    await Promise.all([...this.#known.values()].map(({ machine }) => machine.close()));
  }
}
