import { PassThrough } from "node:stream";
import {
  type AnyMessage,
  type ClientConnection,
  client,
  MessageTooLargeError,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionResponse,
} from "@agentclientprotocol/sdk";
import { z } from "zod";
import { shellWord } from "../../../base/argv.ts";
import { LONGEST_TIMER_MS } from "../../../base/async.ts";
import { untilAborted, waitAtMost } from "../../../base/deadline.ts";
import { messageOf } from "../../../base/errors.ts";
import { VERSION } from "../../../base/paths.ts";
import { oneLine, tail } from "../../../base/text.ts";
import { megabytes } from "../../../base/units.ts";
import { OutcomeUnknown, type RunResult } from "../../../workspace/workspace.ts";
import { OutputTail } from "../../tools/output-tail.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Program } from "./program.ts";
import { Greeting, PermissionRequest, Update } from "./wire.ts";

const MESSAGE_BYTES = 16 * 2 ** 20;
const OUTPUT_BYTES = 128 * 2 ** 20;
/** Lines that are no messages, requests that the bot does not serve, and answers. */
const MOST_STRAYS = 200;
const AUTH_REQUIRED = -32000;
const NOT_STARTED = [126, 127];
/** How long the exit of an agent that has closed its output is waited for, since that says more. */
const EXIT_MS = 5000;

const Notified = z.object({ update: Update });

interface Listener {
  /** Any message has come. */
  heard?(): void;
  update?(update: Update): void;
  permission?(request: PermissionRequest, signal: AbortSignal): Promise<RequestPermissionResponse>;
}

/** The agent has answered a request with an error, and is still there. */
export class Refused extends Error {}

/** One process of an agent, in a workspace. It is offered no files and no terminal of the bot's. */
export class AgentConnection {
  readonly #broken = new AbortController();
  readonly #kill = new AbortController();
  readonly #input = new PassThrough({ encoding: "utf8" });
  readonly #errors: OutputTail;
  readonly #exited: Promise<void>;
  readonly #rpc: ClientConnection;
  #strays = 0;
  #unreached = "";

  constructor(
    private readonly name: string,
    { argv, env, files, hosts, home }: Program,
    private readonly context: Pick<ToolContext, "workspace" | "redactor"> & { call?: string },
    private readonly listener: Listener = {},
  ) {
    this.#errors = new OutputTail(context.redactor);
    const output = new TransformStream<Uint8Array, Uint8Array>();
    const writer = output.writable.getWriter();
    this.#exited = context.workspace
      .run(`exec ${argv.map(shellWord).join(" ")}`, {
        owner: context.call,
        env,
        timeoutMs: LONGEST_TIMER_MS,
        maxBytes: OUTPUT_BYTES,
        signal: this.#kill.signal,
        dialog: { files, hosts, home, input: this.#input, onError: (text) => this.#errors.push(text) },
        async capture(pieces) {
          for await (const piece of pieces) await writer.write(Buffer.from(piece)).catch(() => {});
          return "";
        },
      })
      .then(
        (result) => this.#failureOf(result),
        (error) => new Error(`${name} could not be started: ${messageOf(error)}`),
      )
      .then(async (failure) => {
        // What it sent before its end is read first.
        await writer.close().catch(() => {});
        await new Promise(setImmediate);
        this.#broken.abort(failure);
      });

    const input = new WritableStream<Uint8Array>({ write: (line) => this.#send(Buffer.from(line).toString()) });
    const { readable, writable } = ndJsonStream(input, output.readable, { maxMessageBytes: MESSAGE_BYTES });
    const sorted = new TransformStream<AnyMessage, AnyMessage>({
      transform: (message, next) => void (this.#isForSdk(message) && next.enqueue(message)),
    });
    this.#rpc = client({ name: "threadhand" })
      .onRequest(
        "session/request_permission",
        PermissionRequest,
        ({ params, signal }) => listener.permission?.(params, signal) ?? { outcome: { outcome: "cancelled" } },
      )
      .connect({ writable, readable: readable.pipeThrough(sorted) });
  }

  async greet(): Promise<Greeting> {
    const clientInfo = { name: "threadhand", version: VERSION };
    const greeting = await this.request(
      "initialize",
      { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {}, clientInfo },
      Greeting,
    );
    if (greeting.protocolVersion === PROTOCOL_VERSION) return greeting;
    throw new Error(
      `${this.name} speaks version ${greeting.protocolVersion} of the protocol, and the bot speaks ${PROTOCOL_VERSION}.`,
    );
  }

  /** Rejects with words for people and the model. */
  async request<Answer>(method: string, params: object, Answer: z.ZodType<Answer>): Promise<Answer> {
    const answer = await untilAborted(this.#rpc.agent.request(method, params), this.#broken.signal).catch(
      async (error) => {
        if (error instanceof RequestError && !this.#rpc.signal.aborted) throw this.#refusal(method, error);
        if (error instanceof MessageTooLargeError) this.fail(`sent a message of more than ${megabytes(MESSAGE_BYTES)}`);
        if (!this.#broken.signal.aborted) await waitAtMost(EXIT_MS, this.#exited);
        this.fail("broke off the connection");
        throw this.#broken.signal.reason;
      },
    );
    const parsed = Answer.safeParse(answer);
    if (parsed.success) return parsed.data;
    throw new Error(`${this.name} gave an answer to ${method} that does not follow the protocol.`);
  }

  cancel(sessionId: string): void {
    this.#rpc.agent.notify("session/cancel", { sessionId }).catch(() => {});
  }

  /** Fails every request, saying what the agent did. */
  fail(what: string): void {
    this.#broken.abort(new Error(`${this.name} ${what}.`));
  }

  /** Ends the agent with all that it has started. */
  async close(): Promise<void> {
    this.#kill.abort();
    this.#rpc.close();
    await this.#exited;
    this.#input.end();
  }

  /** What may explain a failure, once it is closed: the end of its errors, and the connections that the sandbox refused. */
  get lastWords(): string {
    const errors = tail(this.#errors.text, 1000).trim();
    return [errors && `Its last errors:\n${errors}`, this.#unreached].filter(Boolean).join("\n");
  }

  #send(line: string): void {
    if (/^\{"jsonrpc":"2\.0","id":.*?,"error":/.test(line)) this.#noteStray();
    if (!this.#broken.signal.aborted) this.#input.write(line);
  }

  /** Updates are taken here, in order. The SDK would print each one that it does not know. */
  #isForSdk(message: AnyMessage): boolean {
    if (this.#broken.signal.aborted) return false;
    this.listener.heard?.();
    if (!("method" in message)) this.#noteStray();
    else if (message.method === "session/update") {
      const update = Notified.safeParse(message.params).data?.update;
      if (update) this.listener.update?.(update);
      return false;
    }
    return true;
  }

  #noteStray(): void {
    if (++this.#strays > MOST_STRAYS) this.fail("does not speak the Agent Client Protocol. Check its `args`");
  }

  #refusal(method: string, { code, message }: RequestError): Refused {
    const said = oneLine(this.context.redactor.text(message), 500);
    const fix = code === AUTH_REQUIRED ? ` It may need a key in agents.${this.name}.acp.env.` : "";
    return new Refused(`${this.name} refused ${method}: ${said.replace(/[^.]$/, "$&.")}${fix}`);
  }

  #failureOf({ ended, exitCode, output }: RunResult): Error {
    const { name } = this;
    this.#unreached = output.trim();
    if (ended === "lost") return new OutcomeUnknown(`The connection to the machine where ${name} ran was lost.`);
    if (ended === "overflow") return new Error(`${name} sent more than ${megabytes(OUTPUT_BYTES)}.`);
    if (!NOT_STARTED.includes(exitCode ?? 0))
      return new Error(
        `${name} ended before it had answered${exitCode === null ? "" : `, with exit code ${exitCode}`}.`,
      );
    const where = this.context.workspace.place
      ? `install it on ${this.context.workspace.place}`
      : "for the sandbox, list its folder under `files`";
    return new Error(`${name} could not be started. Check agents.${name}.acp.command, and ${where}.`);
  }
}
