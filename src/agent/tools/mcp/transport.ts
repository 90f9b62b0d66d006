import type { Transport } from "@modelcontextprotocol/client";
import type { McpSettings } from "./settings.ts";

const MESSAGE_BYTES = 64 * 2 ** 20;

/** A program gets its own `env` and the basics, such as PATH and HOME, but none of the bot's secrets. */
export async function createTransport(
  { command, args, env, url = "", headers }: McpSettings,
  cwd: string,
  onStderr: (text: string) => void,
): Promise<Transport> {
  if (!command) {
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  }
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: "pipe", maxBufferSize: MESSAGE_BYTES });
  transport.stderr?.on("data", (chunk) => onStderr(String(chunk)));
  return transport;
}
