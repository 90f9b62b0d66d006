import type { CallToolResult, Client, Tool as Listed, Transport } from "@modelcontextprotocol/client";
import type { Logger } from "pino";
import { backoff, pause } from "../../../base/async.ts";
import { messageOf } from "../../../base/errors.ts";
import { oneLine, tail } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { untilAborted, withDeadline } from "../deadline.ts";
import { codeOf } from "../workspace.ts";
import type { McpSettings } from "./settings.ts";
import { createTransport } from "./transport.ts";

const START_MS = 60_000;
/** A server that lets this many calls in a row time out is taken for hung, and started afresh. */
const MOST_TIMEOUTS = 3;

interface Link {
  client: Client;
  transport: Transport;
  /** Safe to call twice. */
  end(): Promise<void>;
}

function reasonOf(error: unknown): string {
  const cause = error instanceof TypeError && error.cause ? error.cause : error;
  return oneLine(messageOf(cause instanceof AggregateError ? cause.errors[0] : cause), 300);
}

/** One server: started when first needed, and again when it has gone. */
export class Connection {
  /** As last listed. It outlives a lost link, so that the model's tools stay the same. */
  listed: Listed[] | undefined;
  #link: Promise<Link> | undefined;
  #failures = 0;
  #retryAt = 0;
  #timeouts = 0;
  #firstTry: Promise<unknown> | undefined;
  readonly #closed = new AbortController();
  readonly #ending = new Set<Promise<void>>();

  constructor(
    readonly name: string,
    readonly settings: McpSettings,
    private readonly options: { log: Logger; configDir: string },
  ) {}

  /** Waits for the first start only, up to `patienceMs` from when it began. Later tries run in the background. */
  async discover(patienceMs: number): Promise<void> {
    if (this.listed) return;
    if (Date.now() >= this.#retryAt) {
      const tried = this.connect(this.#closed.signal).catch(() => {});
      const done = new AbortController();
      this.#firstTry ??= Promise.race([tried, pause(patienceMs, done.signal)]).finally(() => done.abort());
    }
    await this.#firstTry;
  }

  connect(signal: AbortSignal): Promise<Link> {
    if (!this.#link) {
      const forget = () => {
        if (this.#link === link) this.#link = undefined;
      };
      const link: Promise<Link> = this.#start(forget);
      link.catch(forget);
      this.#link = link;
    }
    return untilAborted(this.#link, signal);
  }

  /** A call is sent again only when the server refused it unread. */
  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    const { timeout } = this.settings;
    const { ProtocolError, SdkErrorCode, SdkHttpError } = await import("@modelcontextprotocol/client");
    for (let attempt = 1; ; attempt++) {
      const link = await withDeadline(signal, START_MS, (bounded) => this.connect(bounded));
      try {
        const result = await link.client.callTool({ name, arguments: args }, { signal, timeout });
        this.#timeouts = 0;
        return result;
      } catch (error) {
        if (signal.aborted) throw new Error(`Stopped. ${this.name} was told to cancel, but may have done the work.`);
        if (error instanceof ProtocolError) throw error;
        // A restarted HTTP server no longer knows the session. The standard answer is 404; many give 400.
        const status = error instanceof SdkHttpError ? error.status : undefined;
        if ((status === 404 || status === 400) && link.transport.sessionId && attempt === 1) {
          this.#end(link);
          continue;
        }
        const late = codeOf(error) === SdkErrorCode.RequestTimeout;
        if (late && ++this.#timeouts >= MOST_TIMEOUTS) this.#end(link);
        const what = late ? `did not answer within ${formatDuration(timeout)}` : `failed (${reasonOf(error)})`;
        throw new Error(`The MCP server ${this.name} ${what}. The outcome is unknown: check before trying again.`);
      }
    }
  }

  async close(): Promise<void> {
    const link = this.#link;
    this.#closed.abort();
    await link?.then(
      (open) => this.#end(open),
      () => {},
    );
    await Promise.all(this.#ending);
  }

  async #start(forget: () => void): Promise<Link> {
    const { log } = this.options;
    let link: Link | undefined;
    let stderr = "";
    try {
      const { Client } = await import("@modelcontextprotocol/client");
      const client = new Client({ name: "threadhand", version: "1" });
      const { transport, close } = await createTransport(this.settings, this.options.configDir, (text) => {
        stderr = tail(stderr + text, 2000);
      });
      this.#closed.signal.throwIfAborted();
      let ending: Promise<void> | undefined;
      const end = () => {
        forget();
        ending ??= Promise.resolve().then(close);
        return ending;
      };
      const opened = { client, transport, end };
      link = opened;
      client.onclose = () => this.#end(opened);
      client.setNotificationHandler("notifications/tools/list_changed", () =>
        this.#list(client).catch(() => log.warn({ server: this.name }, "MCP server did not list its changed tools")),
      );
      // The deadline is ours, not the client's: after its own, it would end the process where `close` cannot wait.
      const ready = client.connect(transport, { timeout: START_MS * 2 }).then(() => this.#list(client));
      await withDeadline(this.#closed.signal, START_MS, (bounded) => untilAborted(ready, bounded));
      [this.#failures, this.#timeouts] = [0, 0];
      log.info({ server: this.name, tools: this.listed?.length }, "MCP server connected");
      return link;
    } catch (error) {
      if (link) this.#end(link);
      this.#retryAt = Date.now() + backoff(++this.#failures, 2000, 300_000);
      const reason = reasonOf(error);
      if (!this.#closed.signal.aborted) log.warn({ server: this.name, reason }, "MCP server did not connect");
      const said = stderr.trim() && ` It said: ${stderr.trim()}`;
      throw new Error(`The MCP server ${this.name} is not available: ${reason.replace(/\.?$/, ".")}${said}`);
    }
  }

  async #list(client: Client): Promise<void> {
    const offered = client.getServerCapabilities()?.tools;
    const { tools } = offered ? await client.listTools(undefined, { cacheMode: "refresh" }) : { tools: [] };
    this.listed = tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  }

  #end({ end }: Link): void {
    const ending: Promise<void> = end()
      .catch(() => {})
      .finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}
