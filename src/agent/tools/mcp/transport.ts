import { randomUUID } from "node:crypto";
import type { FetchLike, Transport } from "@modelcontextprotocol/client";
import { waitAtMost } from "../../../base/deadline.ts";
import { proxyDispatcher } from "../../../base/proxy.ts";
import { proxyEnvironment } from "../../../workspace/local/process/environment.ts";
import { findTree, signalProcess, TREE_VARIABLE } from "../../../workspace/local/process/tree.ts";
import type { McpSettings } from "./settings.ts";

const MESSAGE_BYTES = 64 * 2 ** 20;
const GOODBYE_MS = 1000;

interface OpenTransport {
  transport: Transport;
  close(): Promise<void>;
}

const briefly = (work: Promise<unknown>) => waitAtMost(GOODBYE_MS, work);

async function fetchByProxy(): Promise<FetchLike | undefined> {
  const dispatcher = await proxyDispatcher();
  return dispatcher && ((url, init) => fetch(url, Object.assign({ ...init }, { dispatcher })));
}

/** Programs differ in which spelling they prefer, so a server's own variable replaces both of the bot's. */
function proxyVariables(own: Record<string, string> = {}): Record<string, string> {
  const names = Object.keys(own).map((name) => name.toUpperCase());
  return Object.fromEntries(Object.entries(proxyEnvironment()).filter(([name]) => !names.includes(name.toUpperCase())));
}

async function overHttp({ url = "", headers }: McpSettings): Promise<OpenTransport> {
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: await fetchByProxy(),
  });
  return { transport, close: () => briefly(transport.terminateSession()).then(() => transport.close()) };
}

/** A program gets its own `env` and the basics, such as PATH, HOME and the proxy, but none of the bot's secrets. */
export async function createTransport(
  settings: McpSettings,
  cwd: string,
  onStderr: (text: string) => void,
): Promise<OpenTransport> {
  const { command, args } = settings;
  if (!command) return overHttp(settings);
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const mark = randomUUID();
  const env = { ...proxyVariables(settings.env), ...settings.env, [TREE_VARIABLE]: mark };
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: "pipe", maxBufferSize: MESSAGE_BYTES });
  transport.stderr?.on("data", (chunk) => onStderr(String(chunk)));
  // The client ends only the process that it started, which is often a launcher such as npx.
  async function close() {
    const closing = transport.close();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await briefly(closing);
      for (const id of await findTree(-1, mark)) signalProcess(id, signal);
    }
    await closing;
  }
  return { transport, close };
}
