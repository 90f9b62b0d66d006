import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, readdir, realpath, rm, stat } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { type Finding, messageOf } from "../../../base/errors.ts";
import { isInside } from "../../../base/paths.ts";
import { oneLine } from "../../../base/text.ts";
import type { Worktree } from "../../disk.ts";
import { baseEnvironment } from "./environment.ts";

/** What programs need in order to run. The rest of /etc is left out, since services keep their keys there. */
const SYSTEM = [
  ..."/usr /bin /sbin /lib /lib32 /lib64 /opt /nix/store".split(" "),
  ..."alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group nsswitch.conf hosts resolv.conf services protocols localtime os-release ssl/certs ssl/openssl.cnf pki/tls/certs pki/ca-trust"
    .split(" ")
    .map((name) => `/etc/${name}`),
];

const isBelow = (path: string, folder: string) => path !== folder && isInside(path, folder);

/** The mounts that cover whatever exists of `paths` below `folders`. */
async function masks(paths: string[], folders: string[]) {
  const real = await Promise.all(paths.map((path) => realpath(path).catch(() => "")));
  const visible = [...new Set(real)].filter((path) => folders.some((folder) => isBelow(path, folder)));
  const outermost = visible.filter((path) => !visible.some((other) => isBelow(path, other)));
  return Promise.all(outermost.map(async (path) => ({ path, isFolder: (await stat(path)).isDirectory() })));
}

const cover = ({ path, isFolder }: { path: string; isFolder: boolean }) =>
  isFolder ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];

/** What a command that only looks may see besides. Its workspace is read-only. */
interface View {
  paths: string[];
  /** The machine's list of processes. */
  processes: boolean;
}

/** What a program that does not come with the system needs besides. */
interface Guest {
  /** Read-only. One that is named here is shown even if it is hidden, unlike what lies below it. */
  paths: string[];
  home: string;
}

const NAMESPACES = ["--unshare-user-try", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"];
/** A home that is surely empty, so that it holds no settings even if the workspace is /tmp. */
const EMPTY_HOME = ["--tmpfs", "/run/home", "--setenv", "HOME", "/run/home"];

/**
 * A commit in a worktree writes to its repository. All else there stays read-only, since the config and hooks run
 * programs outside the sandbox. The folder itself is a scratch one, in which git can make its lock files.
 */
async function repositoryMounts({ common, own }: Worktree): Promise<string[]> {
  const entries = await readdir(common, { withFileTypes: true }).catch(() => []);
  const mounts = entries.flatMap((entry) => {
    const [path, isWritten] = [
      join(common, entry.name),
      ["objects", "refs", "logs", "lfs", "reftable"].includes(entry.name),
    ];
    return entry.isSymbolicLink() ? [] : [isWritten ? "--bind-try" : "--ro-bind-try", path, path];
  });
  // A shallow fetch would keep its commits but lose the note of where history ends, which breaks the repository.
  const noShallowFetch = ["--ro-bind", "/dev/null", join(common, "shallow.lock")];
  // The repository may have been deleted or cloned anew. Then only git should fail, and the files stay within reach.
  return ["--tmpfs", common, ...mounts, ...noShallowFetch, "--bind-try", own, own];
}

async function guestMounts({ paths, home }: Guest, hidden: string[]): Promise<string[]> {
  const real = (await Promise.all(paths.map((path) => realpath(path).catch(() => [])))).flat();
  const ownHome = await realpath(home);
  const covered = (await masks(hidden, [...real, ownHome])).filter(({ path }) => !real.includes(path));
  return [
    ...["--bind", ownHome, ownHome, "--setenv", "HOME", ownHome],
    ...[...new Set(real)].sort().flatMap((path) => ["--ro-bind", path, path]),
    ...covered.flatMap(cover),
  ];
}

/**
 * git takes the files of an empty folder for deleted, and `git commit -a` commits that. It passes over those of a folder
 * that cannot be entered. A folder with one of `shown` below it has to stay open.
 */
async function closedToGit(folders: string[], shown: string[]): Promise<string[]> {
  const real = await Promise.all(shown.map((path) => realpath(path).catch(() => path)));
  return folders
    .filter((folder) => ![...shown, ...real].some((path) => isInside(path, folder)))
    .flatMap((folder) => ["--chmod", "0444", folder]);
}

/** The argv that runs `argv` confined to the folder `workspace`. The `hidden` paths are invisible even inside it. */
export async function bubblewrap(
  argv: string[],
  workspace: string,
  network: boolean,
  hidden: string[],
  { view, worktree, guest }: { view?: View; worktree?: Worktree; guest?: Guest } = {},
) {
  const root = await realpath(workspace);
  const [outer, inner] = await Promise.all([masks([homedir(), ...hidden], SYSTEM), masks(hidden, [root])]);
  const ofGuest = guest ? await guestMounts(guest, hidden) : [];
  const isSharedCheckout = !worktree && existsSync(join(root, ".git"));
  const closed = await closedToGit(
    inner.flatMap(({ path, isFolder }) => (isSharedCheckout && isFolder ? path : [])),
    [...(view?.paths ?? []), ...(guest ? [...guest.paths, guest.home] : [])],
  );
  // A mount point cannot be renamed, so a hidden file cannot be moved out from under its mask by way of its parent.
  const parents = new Set<string>();
  for (const { path } of inner) for (let up = dirname(path); up !== root; up = dirname(up)) parents.add(up);
  return [
    ...["bwrap", ...NAMESPACES, "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ...(view?.processes ? [] : ["--unshare-pid"]),
    ...(network ? [] : ["--unshare-net"]),
    ...SYSTEM.flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--setenv", "HOME", "/tmp", "--unsetenv", "TMPDIR"],
    ...outer.flatMap(cover),
    ...(worktree ? await repositoryMounts(worktree) : []),
    ...[root, ...[...parents].sort()].flatMap((path) => [view ? "--ro-bind" : "--bind", path, path]),
    ...inner.flatMap(cover),
    ...(view ? [...EMPTY_HOME, ...[...new Set(view.paths)].flatMap((path) => ["--ro-bind-try", path, path])] : []),
    ...ofGuest,
    ...closed,
    ...[...outer, ...inner].flatMap(({ path, isFolder }) => (isFolder ? ["--remount-ro", path] : [])),
    ...["--remount-ro", "/", "--chdir", root, "--", ...argv],
  ];
}

/** Whether bubblewrap really works here: being installed is not enough. */
export async function probeSandbox(): Promise<Finding> {
  const check = "Sandbox";
  const folder = await mkdtemp(join(tmpdir(), "threadhand-probe-"));
  try {
    const [program = "", ...args] = await bubblewrap(["true"], folder, false, []);
    await promisify(execFile)(program, args, { env: baseEnvironment(), timeout: 10_000 });
    return { check, status: "ok", detail: "bubblewrap works." };
  } catch (error) {
    const stderr = error instanceof Error && "stderr" in error ? String(error.stderr) : "";
    return {
      check,
      status: "fail",
      detail: `bubblewrap does not work here: ${oneLine(stderr || messageOf(error), 200)}`,
      fix:
        "Install it (apt install bubblewrap; Linux only) and allow user namespaces, or set `sandbox: none`. " +
        "Ubuntu 24.04 needs the AppArmor profile bwrap-userns-restrict: see docs/permissions.md#sandbox.",
    };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
