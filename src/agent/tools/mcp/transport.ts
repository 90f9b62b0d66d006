import { randomUUID } from "node:crypto";
import type { Transport } from "@modelcontextprotocol/client";
import { LONGEST_TIMER_MS } from "../../../base/async.ts";
import { waitAtMost } from "../../../base/deadline.ts";
import { proxyEnvironment } from "../../../workspace/local/process/environment.ts";
import { findTree, signalProcess, TREE_VARIABLE } from "../../../workspace/local/process/tree.ts";
import type { Credentials } from "./credentials.ts";
import { limitedFetch } from "./http.ts";
import type { McpSettings } from "./settings.ts";

const MESSAGE_BYTES = 64 * 2 ** 20;
const TOO_LARGE = "it sent a message of more than 64 MiB";
const GOODBYE_MS = 1000;
/** A server says how soon a stream that it has closed is opened again. */
const LEAST_REOPEN_MS = 250;

export interface TransportOptions {
  configDir: string;
  credentials: Credentials;
  onStderr(text: string): void;
}

export interface OpenTransport {
  transport: Transport;
  /** Why the transport closed itself, if it did. */
  fault(): Error | undefined;
  close(): Promise<void>;
}

const briefly = (work: Promise<unknown>) => waitAtMost(GOODBYE_MS, work);

/** Programs differ in which spelling they prefer, so a server's own variable replaces both of the bot's. */
function proxyVariables(own: Record<string, string> = {}): Record<string, string> {
  const names = Object.keys(own).map((name) => name.toUpperCase());
  return Object.fromEntries(Object.entries(proxyEnvironment()).filter(([name]) => !names.includes(name.toUpperCase())));
}

async function overHttp({ url = "", headers }: McpSettings, credentials: Credentials): Promise<OpenTransport> {
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  let fault: Error | undefined;
  // A call would not hear that its stream broke, and would wait for its timeout.
  function tooLarge(): Error {
    fault = new Error(TOO_LARGE);
    void transport.close();
    return fault;
  }
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: credentials.authorize(limitedFetch(MESSAGE_BYTES, tooLarge, true)),
    reconnectionScheduler(reopen, ms) {
      const timer = setTimeout(reopen, Math.min(Math.max(ms, LEAST_REOPEN_MS), LONGEST_TIMER_MS));
      return () => clearTimeout(timer);
    },
  });
  const close = () => briefly(transport.terminateSession()).then(() => transport.close());
  return { transport, close, fault: () => fault };
}

/** A program gets its own `env` and the basics, such as PATH, HOME and the proxy, but none of the bot's secrets. */
export async function createTransport(
  settings: McpSettings,
  { configDir: cwd, credentials, onStderr }: TransportOptions,
): Promise<OpenTransport> {
  const { command, args } = settings;
  if (!command) return overHttp(settings, credentials);
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const mark = randomUUID();
  const env = { ...proxyVariables(settings.env), ...settings.env, [TREE_VARIABLE]: mark };
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: "pipe", maxBufferSize: MESSAGE_BYTES });
  transport.stderr?.on("data", (chunk) => onStderr(String(chunk)));
  let fault: Error | undefined;
  transport.onerror = ({ message }) => {
    if (message.includes(`${MESSAGE_BYTES} bytes`)) fault = new Error(TOO_LARGE);
  };
  // The client ends only the process that it started, which is often a launcher such as npx.
  async function close() {
    const closing = transport.close();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await briefly(closing);
      for (const id of await findTree(-1, mark)) signalProcess(id, signal);
    }
    await closing;
  }
  return { transport, close, fault: () => fault };
}
