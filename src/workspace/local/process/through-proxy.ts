import { join } from "node:path";
import type { HostPattern } from "../../../base/hosts.ts";
import { oneLine } from "../../../base/text.ts";
import type { RunOptions, RunResult } from "../../workspace.ts";
import { proxyEnvironment } from "./environment.ts";
import { type Forward, openHostProxy } from "./host-proxy.ts";
import { runProcess } from "./run.ts";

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

interface Sandbox {
  cwd: string;
  network: boolean;
  hosts: HostPattern[];
  /** Wraps an argv in bubblewrap, which also shows the paths in `more`. */
  confined(argv: string[], more?: string[]): Promise<string[]>;
}

/** Runs in a sandbox that, if it has no network, still reaches `hosts`. The output ends with the connections that failed. */
export async function runReaching(argv: string[], sandbox: Sandbox, options: RunOptions): Promise<RunResult> {
  const { cwd, network, hosts, confined } = sandbox;
  const { env } = options;
  if (network || hosts.length === 0) {
    const proxies = network ? proxyEnvironment() : {};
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
