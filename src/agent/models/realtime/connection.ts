import type { Endpoint } from "../endpoint.ts";
import type { ModelSettings } from "../settings.ts";
import { realtimeErrorOf } from "./failure.ts";
import { GeminiProtocol } from "./gemini.ts";
import { openAiProtocol } from "./openai.ts";
import { DASHSCOPE, OPENAI, XAI } from "./openai-dialects.ts";
import type { Protocol, ProtocolContext, ProtocolEvent } from "./protocol.ts";
import { type RealtimeConnection, RealtimeError, type RealtimeEvent, type RealtimeOptions } from "./realtime.ts";
import { type JsonSocket, openSocket } from "./socket.ts";
import { Turns } from "./turns.ts";
import { type Units, UsageCount } from "./usage.ts";

const SETUP_MS = 20_000;

function protocolOf(context: ProtocolContext): Protocol {
  const { provider } = context.endpoint;
  if (provider === "google") return new GeminiProtocol(context);
  return openAiProtocol(provider === "xai" ? XAI : provider === "dashscope" ? DASHSCOPE : OPENAI, context);
}

/** Joins a socket, its protocol, the taking of turns and the count of usage. */
export class Connection implements RealtimeConnection {
  readonly #protocol: Protocol;
  readonly #turns: Turns;
  readonly #usage: UsageCount;
  #socket?: JsonSocket;
  /** Settles `open`, and is gone once the set-up has been accepted. */
  #opening?: { resolve(): void; reject(error: RealtimeError): void };
  #isClosed = false;
  #isExpiring = false;

  constructor(
    private readonly endpoint: Endpoint,
    settings: ModelSettings,
    units: Units,
    private readonly options: RealtimeOptions,
  ) {
    const send = (message: object) => this.#socket?.send(message);
    this.#protocol = protocolOf({ ...options, endpoint, settings, send, emit: (event) => this.#receive(event) });
    this.#turns = new Turns(this.#protocol, (event) => this.#tell(event));
    this.#usage = new UsageCount(units, options);
  }

  async open(): Promise<void> {
    const { signal } = this.options;
    const ready = new Promise<void>((resolve, reject) => {
      this.#opening = { resolve, reject };
    });
    const giveUp = (why: string) => () => this.#end(new RealtimeError(why, false));
    const abort = giveUp("Stopped.");
    const timer = setTimeout(giveUp(`${this.endpoint.id} did not answer within ${SETUP_MS / 1000} s.`), SETUP_MS);
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    else this.#dial().catch((error) => this.#end(error));
    await ready.finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    });
  }

  async #dial(): Promise<void> {
    const { url, headers, setup } = this.#protocol;
    this.#socket = await openSocket(
      url,
      { ...headers, ...this.endpoint.headers },
      {
        opened: () => this.#socket?.send(setup),
        received: (message) => this.#isClosed || this.#protocol.receive(message),
        ended: (error) => this.#end(error),
      },
    );
    if (this.#isClosed) this.#socket.close();
  }

  #receive(event: ProtocolEvent): void {
    if (this.#isClosed) return;
    this.#usage.receive(event);
    if (event.type === "ready") {
      this.#opening?.resolve();
      this.#opening = undefined;
    } else if (event.type === "error") {
      const error = realtimeErrorOf(event.error, this.endpoint, !this.#opening);
      if (this.#opening || error.permanent) this.#end(error);
      else this.#tell({ type: "problem", message: error.message });
    } else if (event.type === "expiring") this.#isExpiring = true;
    else this.#turns.receive(event);
    // Leaving in a pause spares an answer from being cut off.
    if (this.#isExpiring && this.#turns.isIdle) this.#end(new RealtimeError("The connection has run its time.", false));
  }

  #tell(event: RealtimeEvent): void {
    if (!this.#isClosed) this.options.onEvent(event);
  }

  #end(cause: unknown): void {
    if (this.#isClosed) return;
    const error = realtimeErrorOf(cause, this.endpoint, !this.#opening);
    this.close();
    if (this.#opening) this.#opening.reject(error);
    else this.options.onEvent({ type: "closed", message: error.message, permanent: error.permanent });
  }

  sendAudio(pcm: Buffer): void {
    if (!this.#isClosed && pcm.length) this.#protocol.sendAudio(pcm);
  }

  addText(text: string): void {
    if (this.#isClosed) return;
    this.#usage.sentText(text, true);
    this.#turns.addText(text);
  }

  sendToolResult(call: string, output: string): void {
    if (this.#isClosed) return;
    this.#usage.sentText(output, false);
    this.#turns.sendToolResult(call, output);
  }

  respond(): void {
    if (!this.#isClosed) this.#turns.respond();
  }

  pass(): void {
    if (!this.#isClosed) this.#turns.pass();
  }

  interrupt(answer: string, heardMs: number): void {
    if (!this.#isClosed) this.#turns.interrupt(answer, heardMs);
  }

  takeUsage() {
    return this.#usage.take();
  }

  worstUsage(ms: number) {
    return this.#usage.worst(ms);
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#socket?.close();
    this.#protocol.close?.();
    this.#turns.close();
    this.#usage.close();
  }
}
