import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { isInside } from "../../../base/paths.ts";
import { oneLine } from "../../../base/text.ts";
import type { Worktree } from "../../disk.ts";
import type { PresetAccess, RunOptions, RunResult } from "../../workspace.ts";
import { proxyEnvironment } from "./environment.ts";
import { type Forward, openHostProxy } from "./host-proxy.ts";
import { runProcess } from "./run.ts";
import { bubblewrap } from "./sandbox.ts";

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
const MOST_PROBLEMS = 5;

/** Runs in the sandbox: it leads loopback ports to the proxy's socket files, and then starts the command. */
const FORWARDER = `
const net = require("node:net");
const [forwards, program, ...args] = process.argv.slice(1);
const listen = ({ host, port, path }) => new Promise((done) => net
  .createServer({ allowHalfOpen: true }, (near) =>
    require("node:stream").pipeline(near, net.connect({ path, allowHalfOpen: true }), near, () => {}))
  .on("error", done)
  .listen(port, host, done));
Promise.all(JSON.parse(forwards).map(listen)).then(() => require("node:child_process")
  .spawn(program, args, { stdio: "inherit" })
  .on("exit", (code) => process.exit(code ?? 1)));
`;

const forwarded = (forwards: Forward[], argv: string[]) => [
  ...[process.execPath, "--input-type=commonjs", "-e", FORWARDER, "--", JSON.stringify(forwards)],
  ...argv,
];

/** Node itself, and its libraries if it was built to load them from beside it. */
const nodeFiles = () => [
  process.execPath,
  ...(Reflect.get(process.config.variables, "node_shared") ? [join(process.execPath, "../../lib")] : []),
];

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
  if (sandbox.network || hosts.length === 0) {
    const proxies = sandbox.network ? proxyEnvironment() : {};
    return runProcess(await confined(argv), cwd, { ...options, env: { ...proxies, ...env } });
  }

  const proxy = await openHostProxy(hosts);
  try {
    const proxies = Object.fromEntries(
      ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map((name) => [name, proxy.url]),
    );
    const whole = await confined(forwarded(proxy.forwards, argv), [proxy.folder, ...nodeFiles()]);
    const result = await runProcess(whole, cwd, { ...options, env: { ...env, ...proxies } });
    const notes = [...proxy.problems]
      .slice(0, MOST_PROBLEMS)
      .map(([address, problem]) => `\n[No connection to ${oneLine(address, 100)}: ${oneLine(problem, 200)}]`);
    return { ...result, output: result.output + notes.join("") };
  } finally {
    await proxy.close();
  }
}
