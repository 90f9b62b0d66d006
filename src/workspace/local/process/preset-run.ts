import { realpath } from "node:fs/promises";
import { isInside } from "../../../base/paths.ts";
import type { Worktree } from "../../disk.ts";
import type { PresetAccess, RunOptions, RunResult } from "../../workspace.ts";
import { proxyEnvironment } from "./environment.ts";
import { runProcess } from "./run.ts";
import { bubblewrap } from "./sandbox.ts";
import { runReaching } from "./through-proxy.ts";

interface Place {
  cwd: string;
  worktree?: Worktree;
  hidden: string[];
  sandbox?: { network: boolean };
  presetAccess?: Record<string, PresetAccess>;
}

/** What these presets report on. A path that this machine lacks is skipped. */
const SYSTEM_PATHS: Record<string, string[]> = {
  host: ["/sys", "/run/utmp", "/var/run/utmp", "/var/log/wtmp"],
  systemd: "/etc/machine-id /var/log/journal /run/log/journal /run/systemd/system /run/dbus/system_bus_socket".split(
    " ",
  ),
};

/** A file that the model could replace, such as a kubeconfig, could make an unasked command run anything. */
async function checkPlaces(files: string[], workspace: string): Promise<void> {
  for (const file of files) {
    const real = await realpath(file).catch(() => undefined);
    if (!real) throw new Error(`Not run: ${file}, which \`inspectAccess\` names, does not exist.`);
    if ([file, real].some((path) => isInside(path, workspace) || isInside(workspace, path)))
      throw new Error(`Not run: ${file}, which \`inspectAccess\` names, must be kept apart from the workspace.`);
  }
}

/** Runs a command that `options.presets` have proven read-only, with the credentials and the network of those presets. */
export async function runWithPresets(argv: string[], place: Place, options: RunOptions): Promise<RunResult> {
  const { cwd, worktree, hidden, sandbox, presetAccess = {} } = place;
  const { presets = [] } = options;
  const granted = presets.flatMap((preset) => presetAccess[preset] ?? []);
  const files = granted.flatMap(({ files }) => files);
  const hosts = granted.flatMap(({ hosts }) => hosts);
  await checkPlaces(files, cwd);
  const env = Object.assign({}, options.env, ...granted.map(({ env }) => env));
  if (!sandbox) return runProcess(argv, cwd, { ...options, env: { ...proxyEnvironment(), ...env } });

  const shown = [...presets.flatMap((preset) => SYSTEM_PATHS[preset] ?? []), ...files];
  const confined = (argv: string[], more: string[] = []) =>
    bubblewrap(argv, cwd, sandbox.network, hidden, {
      worktree,
      view: { paths: [...shown, ...more], processes: presets.includes("host") },
    });
  return runReaching(argv, { cwd, network: sandbox.network, hosts, confined }, { ...options, env });
}
