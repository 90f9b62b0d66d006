import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { GUARDED_GIT } from "../../agent/permissions/shell/repository.ts";
import { workspaceOf } from "../../app/workspaces.ts";
import { type Finding, messageOf, SetupError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { isInside } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { policyOf } from "../../channels/policy.ts";
import type { Settings } from "../../settings/load.ts";
import { LocalWorkspace } from "../../workspace/local/local-workspace.ts";
import { isRemote } from "../../workspace/settings.ts";
import { givesWorktrees } from "../../workspace/thread-folders.ts";
import { readBytes, type Workspace } from "../../workspace/workspace.ts";

const PROBE = Buffer.from("probe");

async function whatThreadsGet(workspace: Workspace, source: string): Promise<string> {
  const isRepository = await givesWorktrees(workspace, source);
  return `Each thread gets ${isRepository ? `a git worktree of ${source}` : `an empty folder, since ${source} has no .git`}.`;
}

/** Writes, reads and removes a file there. A container is made for this alone, so that no channel's is touched. */
async function tryRemote(check: string, policy: ReturnType<typeof policyOf>): Promise<Finding | undefined> {
  const { backendOf } = await import("../../workspace/remote/remotes.ts");
  const { RemoteMachine } = await import("../../workspace/remote/machine.ts");
  const { RemoteWorkspace } = await import("../../workspace/remote/remote-workspace.ts");
  const backend = backendOf(`doctor:${randomId()}`, policy);
  if (!backend) return undefined;
  const { container, place, root } = backend;
  const machine = new RemoteMachine(backend, {
    open: async (connect) => Promise.resolve(container?.ensure()).then(connect),
    inUse() {},
  });
  const folder = policy.isolate === "thread" ? `${root}-threads` : root;
  try {
    const workspace = new RemoteWorkspace(machine, folder, { hidden: [], unpackedBytes: 0, identity: "" });
    const name = `.threadhand-${randomId()}.tmp`;
    await workspace.write(name, PROBE);
    const read = await readBytes(workspace, name).finally(() => workspace.remove(name));
    if (!read.equals(PROBE)) throw new Error("A file came back changed.");
    // A container that is made for this check does not have the channel's files.
    const each = policy.isolate === "thread" && !container ? ` ${await whatThreadsGet(workspace, root)}` : "";
    return { check, status: "ok", detail: `${folder} on ${place} can be written and read.${each}` };
  } catch (error) {
    if (error instanceof SetupError) return { check, status: "fail", detail: error.problem, fix: error.fix };
    const fix = "Create that folder there, and let the user that the bot logs in as write to it.";
    return { check, status: "fail", detail: `${folder} on ${place} cannot be used: ${messageOf(error)}`, fix };
  } finally {
    await machine.close();
    // Where none could be made, this fails in the same way.
    await container?.destroy().catch(() => {});
  }
}

/** The bot's own files that the workspace's repository tracks. */
async function trackedOwnFiles(workspace: Workspace): Promise<string[]> {
  const disk = await workspace.disk();
  const own = disk.hidden.filter((path) => path !== workspace.root && isInside(path, workspace.root));
  if (own.length === 0) return [];
  const args = ["--literal-pathspecs", "ls-files", "-z", "--", ...own.map((path) => relative(workspace.root, path))];
  return (await disk.git(disk.root, args, GUARDED_GIT, "").catch(() => "")).split("\0").slice(0, -1);
}

async function checkLocal(check: string, settings: Settings, channel: string): Promise<Finding | undefined> {
  const { workspace: folder, isolate, sandbox } = policyOf(settings, channel);
  if (isolate === "thread") {
    try {
      const here = new LocalWorkspace(tmpdir(), { hidden: [], unpackedBytes: 0 });
      return { check, status: "ok", detail: await whatThreadsGet(here, folder) };
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      return { check, status: "fail", detail: error.problem, fix: error.fix };
    }
  }
  if (!existsSync(join(folder, ".git"))) return undefined;
  const masked = sandbox === "none" ? [] : await trackedOwnFiles(workspaceOf(settings, channel));
  if (masked.length) {
    const detail = `The sandbox hides ${oneLine(masked.join(", "), 200)} from git, so \`git commit -a\` and \`git stash\` can fail in ${folder}.`;
    return {
      check,
      status: "warn",
      detail,
      fix: "Set `isolate: thread`, or keep the bot's files in another repository.",
    };
  }
  const detail = `All threads share the checkout ${folder}. \`isolate: thread\` would give each a worktree.`;
  return { check, status: "ok", detail };
}

export async function checkWorkspaces(settings: Settings): Promise<Finding[]> {
  const ownPlace = Object.entries(settings.channels).filter(([, own]) => own.remote ?? own.workspace ?? own.isolate);
  const findings = ["", ...ownPlace.map(([channel]) => channel)].map(async (channel) => {
    const [check, policy] = [`Workspace ${channel}`.trim(), policyOf(settings, channel)];
    const folder = settings.channels[channel]?.workspace ?? settings.defaults.workspace;
    if (isRemote(policy.remote)) return (await tryRemote(check, policy)) ?? [];
    return (folder && (await checkLocal(check, settings, channel))) || [];
  });
  return (await Promise.all(findings)).flat();
}
