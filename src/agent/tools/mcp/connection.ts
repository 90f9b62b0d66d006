import type {
  CallToolResult,
  Client,
  ElicitRequest,
  ElicitResult,
  Tool as Listed,
  RequestOptions,
  ServerCapabilities,
} from "@modelcontextprotocol/client";
import type { Logger } from "pino";
import { coalesced, LONGEST_TIMER_MS, pause } from "../../../base/async.ts";
import { untilAborted, waitAtMost, withDeadline } from "../../../base/deadline.ts";
import { backoff } from "../../../base/retry.ts";
import { tail } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import type { ToolContext } from "../tool.ts";
import { Credentials, type CredentialsDeps, NoToken } from "./credentials.ts";
import { isUnauthorized, reasonOf } from "./failure.ts";
import { isOutdated, type Link, openLink, START_MS } from "./link.ts";
import { OpenRequest, OpenRequests } from "./open-requests.ts";
import { progressListener } from "./progress.ts";
import type { McpSettings } from "./settings.ts";

/** A server that lets this many calls in a row time out is taken for hung, and started afresh. */
const MOST_TIMEOUTS = 3;
/** A call whose intent was stored just before a change of the config is sent a moment after it. */
const IDLE_MS = 2000;
const MAX_DURATION_MS = 30 * 60_000;

type Send<T> = (client: Client, options: RequestOptions) => Promise<T>;

export interface ConnectionDeps extends CredentialsDeps {
  log: Logger;
  configDir: string;
}

/** One server: started when first needed, and again when it has gone. */
export class Connection {
  /** The server's tools as last listed. They are kept when the link is lost, so that the model's tools stay the same. */
  listed: Listed[] | undefined;
  /** What the server tells a model about its tools. */
  instructions: string | undefined;
  capabilities: ServerCapabilities | undefined;
  readonly #credentials: Credentials;
  #link: Promise<Link> | undefined;
  /** What `#link` has resolved to. */
  #open: Link | undefined;
  readonly #listening = new WeakSet<Client>();
  readonly #requests = new OpenRequests();
  #failures = 0;
  #retryAt = 0;
  #timeouts = 0;
  #calls = 0;
  #firstTry: Promise<unknown> | undefined;
  readonly #closed = new AbortController();
  readonly #ending = new Set<Promise<void>>();

  constructor(
    readonly name: string,
    readonly settings: McpSettings,
    private readonly deps: ConnectionDeps,
  ) {
    this.#credentials = new Credentials(name, settings, deps);
  }

  /** All that decides which server a call reaches, and as whom. */
  get identity(): object {
    const { command, args, env, url, headers, oauth } = this.settings;
    return command ? { command, args, env, cwd: this.deps.configDir } : { url, headers, ...(oauth && { oauth }) };
  }

  /** Waits for the first start only, up to `firstStartMs` from when it began. Later tries run in the background. */
  async discover(firstStartMs: number): Promise<void> {
    if (this.listed) return;
    if (await this.#credentials.hasNewLogin()) [this.#retryAt, this.#firstTry] = [0, undefined];
    if (Date.now() >= this.#retryAt) {
      const tried = this.connect(this.#closed.signal).catch(() => {});
      this.#firstTry ??= waitAtMost(firstStartMs, tried);
    }
    await this.#firstTry;
  }

  connect(signal: AbortSignal): Promise<Link> {
    this.#link ??= this.#start();
    return untilAborted(this.#link, signal);
  }

  call(tool: Listed, args: Record<string, unknown>, context: ToolContext): Promise<CallToolResult> {
    // The result is not checked against its schema. The work is done, and a failure would invite a second call.
    const toolDefinition = { ...tool, outputSchema: undefined };
    return this.request(context, (client, options) =>
      client.callTool({ name: tool.name, arguments: args }, { ...options, toolDefinition }),
    );
  }

  /** Whatever a tool call asks of the server goes through here, with the same limits. */
  request<T>(context: ToolContext, send: Send<T>): Promise<T> {
    this.#calls++;
    return this.#request(context, send).finally(() => this.#calls--);
  }

  /** A call is sent again only when the server refused it unread. */
  async #request<T>(context: ToolContext, send: Send<T>): Promise<T> {
    const { signal } = context;
    const { timeout } = this.settings;
    const maxDuration = Math.max(timeout + 1, this.settings.maxDuration ?? MAX_DURATION_MS);
    const { ProtocolError, ProtocolErrorCode } = await import("@modelcontextprotocol/client");
    for (let attempt = 1; ; attempt++) {
      const link = await withDeadline(signal, START_MS, (bounded) => this.connect(bounded));
      void this.#listen(link.client);
      // The client's own limits would go on counting while a person fills in a form.
      const request = new OpenRequest(context, timeout, maxDuration);
      const showProgress = progressListener(context);
      const options: RequestOptions = {
        signal: AbortSignal.any([signal, request.signal]),
        timeout: LONGEST_TIMER_MS,
        onprogress(progress) {
          request.restartTimeout();
          showProgress(progress);
        },
      };
      try {
        const result = await this.#requests.during(request, () => send(link.client, options));
        this.#timeouts = 0;
        return result;
      } catch (error) {
        if (signal.aborted) throw new Error(`Stopped. ${this.name} was told to cancel, but may have done the work.`);
        if (request.overdue === "maxDuration")
          throw this.#unknown(`was still at work after ${formatDuration(maxDuration)}`);
        if (request.overdue) {
          if (++this.#timeouts >= MOST_TIMEOUTS) this.#end(link);
          throw this.#unknown(`did not answer within ${formatDuration(timeout)}`);
        }
        if (error instanceof NoToken) throw new Error(`The MCP server ${this.name} was not called. ${error.message}`);
        if (isUnauthorized(error)) {
          throw new Error(
            `The MCP server ${this.name} refused the call (${reasonOf(error, this.deps.redactor)}). ${this.#credentials.fix}`,
          );
        }
        if (attempt === 1 && isOutdated(link, error)) {
          this.#end(link);
          continue;
        }
        if (!(error instanceof ProtocolError))
          throw this.#unknown(`failed (${reasonOf(link.fault() ?? error, this.deps.redactor)})`);
        const { ask } = context;
        if (error.code !== ProtocolErrorCode.UrlElicitationRequired || !ask) throw error;
        const { askToVisit } = await import("./elicitation.ts");
        const outcome = await askToVisit(error.data, (question) => ask(question, signal));
        throw new Error(`The MCP server ${this.name} wants a person to visit a page before this call. ${outcome}`);
      }
    }
  }

  readonly #onQuestion = async (
    client: Client,
    params: ElicitRequest["params"],
    signal: AbortSignal,
  ): Promise<ElicitResult> => {
    const inReply = Boolean(this.settings.url) || client.getProtocolEra() === "modern";
    const request = this.#requests.asking(inReply);
    const ask = request?.context.ask;
    if (!ask) {
      this.deps.log.warn({ server: this.name }, "MCP server's question was cancelled: it belongs to no single call");
      return { action: "cancel" };
    }
    return this.#requests.pausing(inReply, request, async () => {
      const { elicit } = await import("./elicitation.ts");
      return elicit(params, (question) => ask(question, signal));
    });
  };

  async closeWhenIdle(): Promise<void> {
    const { signal } = this.#closed;
    do await pause(IDLE_MS, signal);
    while (this.#calls && !signal.aborted);
    await this.close();
  }

  async close(): Promise<void> {
    const link = this.#link;
    this.#closed.abort();
    await link?.then(
      (open) => this.#end(open),
      () => {},
    );
    await Promise.all(this.#ending);
    await this.#credentials.settled();
  }

  #unknown(what: string): Error {
    return new Error(`The MCP server ${this.name} ${what}. The outcome is unknown: check before trying again.`);
  }

  async #start(): Promise<Link> {
    const { log, redactor, configDir } = this.deps;
    let link: Link | undefined;
    let stderr = "";
    const redacting = redactor.stream();
    const onStderr = (text: string) => {
      stderr = tail(stderr + redacting.push(text), 2000);
    };
    try {
      this.#open = await withDeadline(this.#closed.signal, START_MS, async (signal) => {
        const opened = await openLink(this.settings, {
          configDir,
          signal,
          onStderr,
          credentials: this.#credentials,
          discard: (each) => this.#end(each),
          onQuestion: this.#onQuestion,
        });
        link = opened;
        const { client } = opened;
        client.onclose = () => this.#end(opened);
        const relist = () =>
          this.#list(client).catch(() => log.warn({ server: this.name }, "MCP server did not list its changed tools"));
        client.setNotificationHandler("notifications/tools/list_changed", coalesced(relist));
        await untilAborted(this.#list(client), signal);
        return opened;
      });
      void this.#listen(this.#open.client);
      [this.#failures, this.#timeouts] = [0, 0];
      log.info({ server: this.name, tools: this.listed?.length }, "MCP server connected");
      return this.#open;
    } catch (error) {
      this.#link = undefined;
      if (link) this.#end(link);
      this.#retryAt = Date.now() + backoff(++this.#failures, 2000, 300_000);
      const fix = isUnauthorized(error) ? ` ${this.#credentials.fix}` : "";
      const reason =
        (error instanceof NoToken ? error.message : reasonOf(link?.fault() ?? error, redactor)).replace(/\.?$/, ".") +
        fix;
      if (!this.#closed.signal.aborted) log.warn({ server: this.name, reason }, "MCP server did not connect");
      stderr += redacting.flush();
      const said = stderr.trim() && ` It said: ${stderr.trim()}`;
      throw new Error(`The MCP server ${this.name} is not available: ${reason}${said}`);
    }
  }

  /** From revision 2026-07-28 on, a server tells of changed tools only on a stream, which the next call reopens. */
  async #listen(client: Client): Promise<void> {
    const offered = client.getProtocolEra() === "modern" && client.getServerCapabilities()?.tools?.listChanged;
    if (!offered || this.#listening.has(client)) return;
    this.#listening.add(client);
    try {
      const { closed } = await client.listen({ toolsListChanged: true });
      await Promise.allSettled([this.#list(client), closed]);
    } catch (error) {
      this.deps.log.debug(
        { server: this.name, reason: reasonOf(error, this.deps.redactor) },
        "MCP server does not report changed tools",
      );
    }
    this.#listening.delete(client);
  }

  async #list(client: Client): Promise<void> {
    const offered = client.getServerCapabilities()?.tools;
    const { tools } = offered ? await client.listTools(undefined, { cacheMode: "refresh" }) : { tools: [] };
    this.instructions = client.getInstructions();
    this.capabilities = client.getServerCapabilities();
    this.listed = tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  }

  #end(link: Link): void {
    if (this.#open === link) [this.#open, this.#link] = [undefined, undefined];
    const ending: Promise<void> = link
      .close()
      .catch(() => {})
      .finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}
