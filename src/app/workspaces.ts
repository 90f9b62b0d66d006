import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { removeAgentHomes } from "../agent/peers/acp/program.ts";
import { presetAccessOf } from "../agent/permissions/inspect/access.ts";
import { outputFolder } from "../agent/tools/saved.ts";
import { canonicalJson, digest } from "../base/ids.ts";
import { policyOf } from "../channels/policy.ts";
import type { LiveSettings } from "../settings/live.ts";
import type { Settings } from "../settings/load.ts";
import { attachmentFolder } from "../workspace/files.ts";
import { hideFromGit } from "../workspace/local/hide-from-git.ts";
import { LocalWorkspace } from "../workspace/local/local-workspace.ts";
import type { Remotes } from "../workspace/remote/remotes.ts";
import type { UpkeepDeps } from "../workspace/remote/upkeep.ts";
import { isRemote } from "../workspace/settings.ts";
import { type OfThread, ThreadFolders } from "../workspace/thread-folders.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { hiddenPaths } from "./hidden-paths.ts";

const SAVED_OUTPUT_MB = 1000;

const limitsOf = ({ limits }: Settings) => ({
  unpackedBytes: limits.unpackedMb * 2 ** 20,
  savedBytes: (limits.savedOutputMb ?? SAVED_OUTPUT_MB) * 2 ** 20,
});

/** A folder of this machine, under a channel's settings. */
export function workspaceOf(
  settings: Settings,
  channel: string,
  root = policyOf(settings, channel).workspace,
  { hidden, prepare }: OfThread = { hidden: hiddenPaths(settings, root) },
): Workspace {
  const { inspect, inspectAccess, sandbox, network } = policyOf(settings, channel);
  return new LocalWorkspace(root, {
    sandbox: sandbox === "none" ? undefined : { network },
    presetAccess: presetAccessOf(inspect, inspectAccess),
    hidden,
    prepare,
    ...limitsOf(settings),
  });
}

const namedWorkspaces = ({ defaults, channels }: Settings): string[] => [
  ...new Set([defaults, ...Object.values(channels)].flatMap(({ workspace }) => workspace ?? [])),
];

/** Gives each thread the place where its tools work: its channel's or its own, on this machine or another. */
export async function openWorkspaces(live: Pick<LiveSettings, "settings" | "onChange">, deps: UpkeepDeps) {
  const { settings } = live;
  let remotes: Remotes | undefined;

  async function prepare(next: Settings): Promise<undefined> {
    await hideFromGit(next.dataDir, next.configDir, namedWorkspaces(next));
    if (remotes || ![next.defaults, ...Object.values(next.channels)].some(({ remote }) => isRemote(remote))) return;
    const { Remotes } = await import("../workspace/remote/remotes.ts");
    const opened = new Remotes((channel) => policyOf(settings, channel), deps);
    await opened.start();
    remotes = opened;
  }
  await prepare(settings);
  live.onChange(prepare);

  function placeOf(channel: string) {
    const remote = remotes?.of(channel);
    const source = remote?.machine.backend.root ?? policyOf(settings, channel).workspace;
    const hidden = hiddenPaths(settings, source);
    const at = (root: string, ofThread: OfThread = { hidden }) =>
      remote?.workspaceAt(root, { ...limitsOf(settings), ...ofThread }) ??
      workspaceOf(settings, channel, root, ofThread);
    return { remote, source, hidden, at };
  }

  function threadFoldersOf(channel: string): ThreadFolders | undefined {
    const { isolate, sandbox } = policyOf(settings, channel);
    if (isolate !== "thread") return undefined;
    const { remote, source, hidden, at } = placeOf(channel);
    const folder = remote ? `${source}-threads` : join(settings.dataDir, "threads");
    const bare = { ...limitsOf(settings), hidden: [] };
    return new ThreadFolders({
      source,
      hidden,
      sandboxed: sandbox !== "none",
      parent: remote?.workspaceAt(folder, bare) ?? new LocalWorkspace(folder, bare),
      open: at,
      limiter: deps.limiter,
    });
  }

  function sharedIn(channel: string): Workspace {
    const { source, at } = placeOf(channel);
    return at(source);
  }

  return {
    get remotes() {
      return remotes;
    },
    of: (channel: string, session: string): Workspace => threadFoldersOf(channel)?.of(session) ?? sharedIn(channel),
    /** The same for all channels whose threads work in one folder. Undefined where each thread has its own. */
    sharedKeyOf(channel: string): string | undefined {
      const { isolate, workspace, remote } = policyOf(settings, channel);
      if (isolate === "thread") return undefined;
      return digest(canonicalJson(isRemote(remote) ? (remote.ssh ?? channel) : workspace));
    },
    /** Removes a thread's files. If work stays behind, it gives the words that say where. With `discard`, only commits do. */
    async remove(channel: string, session: string, discard = false): Promise<string | undefined> {
      await removeAgentHomes(settings.dataDir, session);
      // A container is not made only to find it empty.
      if ((await remotes?.filesOf(channel))?.exist === false) return undefined;
      const saved = [attachmentFolder(session), outputFolder(session)];
      await sharedIn(channel).remove(saved);
      return threadFoldersOf(channel)?.remove(session, saved, discard);
    },
    /** Empties the folder that the bot has made for a channel. One that the config names is left alone. */
    async removeOwn(channel: string): Promise<void> {
      const { workspace } = policyOf(settings, channel);
      if (namedWorkspaces(settings).includes(workspace)) return;
      for (const name of await readdir(workspace).catch(() => []))
        await rm(join(workspace, name), { recursive: true, force: true });
    },
  };
}
