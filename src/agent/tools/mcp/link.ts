import type { Client, ElicitRequest, ElicitResult } from "@modelcontextprotocol/client";
import { untilAborted } from "../../../base/deadline.ts";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { VERSION } from "../../../base/paths.ts";
import { NoToken } from "./credentials.ts";
import { isUnauthorized, statusOf } from "./failure.ts";
import type { McpSettings } from "./settings.ts";
import { createTransport, type OpenTransport, type TransportOptions } from "./transport.ts";

export const START_MS = 60_000;
/** An older server may never answer a question about revisions. */
const PROBE_MS = 10_000;
/** A JSON-RPC error code. */
const UNSUPPORTED_REVISION = -32022;

/** One open connection to a server. `close` is safe to call twice. */
export interface Link extends OpenTransport {
  client: Client;
}

interface Options extends TransportOptions {
  signal: AbortSignal;
  /** Takes a link whose handshake failed, and ends it. */
  discard(link: Link): void;
  /** The server asks for a person's input. `signal` aborts if it takes the question back. */
  onQuestion(client: Client, params: ElicitRequest["params"], signal: AbortSignal): Promise<ElicitResult>;
}

/**
 * Over HTTP, asks for the newest revision first, since a server without sessions can put questions only in that one.
 * A program gets the handshake of 2025 first, since asking would start it twice.
 */
export async function openLink(settings: McpSettings, options: Options): Promise<Link> {
  const { ProtocolError } = await import("@modelcontextprotocol/client");
  const [first, second] = settings.url ? (["auto", "legacy"] as const) : (["legacy", "auto"] as const);
  try {
    return await shakeHands(settings, first, options);
  } catch (thrown) {
    // The SDK wraps what goes wrong while it asks for revisions.
    const cause = thrown instanceof Error ? thrown.cause : undefined;
    const error = cause instanceof NoToken || isUnauthorized(cause) ? cause : thrown;
    const mayHelp = settings.url
      ? statusOf(error) !== 401 && !(error instanceof NoToken)
      : error instanceof ProtocolError;
    if (!mayHelp) throw error;
    return shakeHands(settings, second, options).catch((again) => {
      // A server that lacks only a scope would otherwise be blamed for its revision.
      throw isUnauthorized(error) && statusOf(again) === 400 ? error : again;
    });
  }
}

/** Whether the server refused a request unread because it has restarted, perhaps with another revision. */
export function isOutdated({ client, transport }: Link, error: unknown): boolean {
  if (codeOf(error) === UNSUPPORTED_REVISION) return true;
  // The standard answer to an unknown session is 404; many give 400.
  if (![400, 404].includes(statusOf(error) ?? 0)) return false;
  const isModern = client.getProtocolEra() === "modern";
  return isModern || Boolean(transport.sessionId) || messageOf(error).includes(String(UNSUPPORTED_REVISION));
}

/** A result that names no type is complete. The SDK refuses it, and work that was done would count as failed. */
function assumeComplete(transport: Link["transport"]): void {
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) =>
    deliver?.(
      "result" in message ? { ...message, result: { resultType: "complete", ...message.result } } : message,
      extra,
    );
}

async function shakeHands(settings: McpSettings, mode: "legacy" | "auto", options: Options): Promise<Link> {
  const { signal, discard } = options;
  const { Client } = await import("@modelcontextprotocol/client");
  const versionNegotiation = { mode, probe: settings.url ? { timeoutMs: PROBE_MS } : {} };
  const capabilities = { elicitation: { form: {}, url: {} } };
  const client = new Client({ name: "threadhand", version: VERSION }, { versionNegotiation, capabilities });
  client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
    options.onQuestion(client, params, mcpReq.signal),
  );
  const { transport, close, fault } = await createTransport(settings, options);
  signal.throwIfAborted();
  let closing: Promise<void> | undefined;
  const link = { client, transport, fault, close: () => (closing ??= Promise.resolve().then(close)) };
  try {
    // The caller's deadline must come first. At its own, the client would end the process, and `close` could not wait.
    await untilAborted(client.connect(transport, { timeout: START_MS * 2 }), signal);
    if (client.getProtocolEra() === "modern") assumeComplete(transport);
    return link;
  } catch (error) {
    discard(link);
    throw error;
  }
}
