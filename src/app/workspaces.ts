import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { removeAgentHomes } from "../agent/peers/acp/program.ts";
import { presetAccessOf } from "../agent/permissions/inspect/access.ts";
import { outputFolder } from "../agent/tools/saved.ts";
import { canonicalJson, digest } from "../base/ids.ts";
import { isInside } from "../base/paths.ts";
import { policyOf } from "../channels/policy.ts";
import type { LiveSettings } from "../settings/live.ts";
import type { Settings } from "../settings/load.ts";
import type { Worktree } from "../workspace/disk.ts";
import { attachmentFolder } from "../workspace/files.ts";
import { LocalWorkspace } from "../workspace/local/local-workspace.ts";
import type { Remotes } from "../workspace/remote/remotes.ts";
import type { UpkeepDeps } from "../workspace/remote/upkeep.ts";
import { isRemote } from "../workspace/settings.ts";
import { ThreadFolders } from "../workspace/thread-folders.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { hiddenPaths } from "./hidden-paths.ts";

const SAVED_OUTPUT_MB = 1000;

/** What a thread's own folder adds to the channel's settings. */
interface OfThread {
  hidden?: string[];
  prepare?(): Promise<Worktree | undefined>;
}

const limitsOf = ({ limits }: Settings) => ({
  unpackedBytes: limits.unpackedMb * 2 ** 20,
  savedBytes: (limits.savedOutputMb ?? SAVED_OUTPUT_MB) * 2 ** 20,
});

/** A folder of this machine, under a channel's settings. */
export function workspaceOf(
  settings: Settings,
  channel: string,
  root = policyOf(settings, channel).workspace,
  { hidden = hiddenPaths(settings, root), prepare }: OfThread = {},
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

/** The folder of this machine that holds each thread's own. */
const threadFoldersIn = (dataDir: string): string => join(dataDir, "threads");

/** The bot's data may lie inside a repository that it works in. */
async function hideDataFromGit({ dataDir, defaults, channels }: Settings): Promise<void> {
  const isAround = ({ workspace }: Settings["defaults"]) =>
    workspace && workspace !== dataDir && isInside(dataDir, workspace);
  if (![defaults, ...Object.values(channels)].some(isAround)) return;
  // On Redis, nothing has made the folder yet. This fails if the file is there already.
  await mkdir(dataDir, { recursive: true, mode: 0o700 })
    .then(() => writeFile(join(dataDir, ".gitignore"), "/*\n", { flag: "wx" }))
    .catch(() => {});
}

/** Gives each thread the place where its tools work: its channel's or its own, on this machine or another. */
export async function openWorkspaces(live: Pick<LiveSettings, "settings" | "onChange">, deps: UpkeepDeps) {
  const { settings } = live;
  let remotes: Remotes | undefined;

  async function prepare(next: Settings): Promise<undefined> {
    await hideDataFromGit(next);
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
    const at = (root: string, ofThread?: OfThread) =>
      remote?.workspaceAt(root, { ...limitsOf(settings), hidden, ...ofThread }) ??
      workspaceOf(settings, channel, root, ofThread);
    return { remote, source, hidden, at };
  }

  function threadFoldersOf(channel: string): ThreadFolders | undefined {
    const { isolate, sandbox } = policyOf(settings, channel);
    if (isolate !== "thread") return undefined;
    const { remote, source, hidden, at } = placeOf(channel);
    const [folder, bare] = [
      remote ? `${source}-threads` : threadFoldersIn(settings.dataDir),
      { ...limitsOf(settings), hidden: [] },
    ];
    // A repository may hold the bot's own files, and their copies in a worktree are out of reach too.
    const inSource = hidden
      .filter((path) => path !== source && isInside(path, source))
      .map((path) => relative(source, path));
    return new ThreadFolders({
      source,
      masked: sandbox === "none" ? [] : inSource,
      parent: remote?.workspaceAt(folder, bare) ?? new LocalWorkspace(folder, bare),
      open(session, prepare) {
        const root = join(folder, session);
        return at(root, { prepare, hidden: [...hidden, ...inSource.map((path) => join(root, path))] });
      },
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
      const isNamed = [settings.defaults, ...Object.values(settings.channels)].some(
        (each) => each.workspace === workspace,
      );
      for (const name of isNamed ? [] : await readdir(workspace).catch(() => []))
        await rm(join(workspace, name), { recursive: true, force: true });
    },
  };
}
