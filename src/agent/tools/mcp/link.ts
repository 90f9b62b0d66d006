import type { Client, Transport } from "@modelcontextprotocol/client";
import { untilAborted } from "../../../base/deadline.ts";
import { messageOf } from "../../../base/errors.ts";
import { VERSION } from "../../../base/paths.ts";
import { statusOf } from "./failure.ts";
import type { McpSettings } from "./settings.ts";
import { createTransport } from "./transport.ts";

export const START_MS = 60_000;
/** A JSON-RPC error code. */
const UNSUPPORTED_REVISION = "-32022";

/** One open connection to a server. */
export interface Link {
  client: Client;
  transport: Transport;
  /** Safe to call twice. */
  close(): Promise<void>;
}

interface Options {
  configDir: string;
  signal: AbortSignal;
  onStderr(text: string): void;
  /** Takes a link whose handshake failed, and ends it. */
  discard(link: Link): void;
}

/**
 * Shakes hands as MCP did until 2025, and negotiates a newer revision only with a server that refuses. Negotiating first
 * would start every stdio server twice.
 */
export async function openLink(settings: McpSettings, options: Options): Promise<Link> {
  const { ProtocolError } = await import("@modelcontextprotocol/client");
  try {
    return await shakeHands(settings, "legacy", options);
  } catch (error) {
    if (!(error instanceof ProtocolError || [400, 404, 405].includes(statusOf(error) ?? 0))) throw error;
    return shakeHands(settings, "auto", options);
  }
}

/** Whether the server refused a request unread because it has restarted, perhaps with a newer revision. */
export function isOutdated({ transport }: Link, error: unknown): boolean {
  // The standard answer to an unknown session is 404; many give 400.
  const refused = [400, 404].includes(statusOf(error) ?? 0);
  return refused && (Boolean(transport.sessionId) || messageOf(error).includes(UNSUPPORTED_REVISION));
}

async function shakeHands(settings: McpSettings, mode: "legacy" | "auto", options: Options): Promise<Link> {
  const { configDir, signal, onStderr, discard } = options;
  const { Client } = await import("@modelcontextprotocol/client");
  const client = new Client({ name: "threadhand", version: VERSION }, { versionNegotiation: { mode } });
  const { transport, close } = await createTransport(settings, configDir, onStderr);
  signal.throwIfAborted();
  let closing: Promise<void> | undefined;
  const link = { client, transport, close: () => (closing ??= Promise.resolve().then(close)) };
  try {
    // The caller's deadline must come first. At its own, the client would end the process, and `close` could not wait.
    await untilAborted(client.connect(transport, { timeout: START_MS * 2 }), signal);
    return link;
  } catch (error) {
    discard(link);
    throw error;
  }
}
