import type { Usage } from "../../messages.ts";
import type { Endpoint } from "../endpoint.ts";
import { isObject } from "../json.ts";
import type { ModelSettings } from "../settings.ts";
import type { RealtimeEvent, RealtimeOptions } from "./realtime.ts";

/** What a provider's message means. */
export type ProtocolEvent =
  | Exclude<RealtimeEvent, { type: "problem" | "closed" }>
  | { type: "ready" }
  | { type: "speech-stopped"; utterance: string; ms: number }
  | { type: "answer-started"; answer: string }
  | { type: "answer-usage"; usage: Usage; estimated: boolean }
  | { type: "transcription-usage"; usage: NonNullable<Usage["transcription"]> }
  /** The provider will soon end the connection. */
  | { type: "expiring" }
  /** `error` is the provider's own object. */
  | { type: "error"; error: unknown };

export interface ProtocolContext extends Pick<RealtimeOptions, "instructions" | "tools"> {
  endpoint: Endpoint;
  settings: ModelSettings;
  send(message: object): void;
  emit(event: ProtocolEvent): void;
}

/** One connection's wire format. It translates, and leaves whose turn it is to `Turns`. */
export interface Protocol {
  url: URL;
  headers: Record<string, string>;
  /** The first message. */
  setup: object;
  /** It cannot be kept from answering each utterance. */
  answersUnasked: boolean;
  /** A tool's result makes the model go on, and so does any text. */
  answersEachInput: boolean;
  receive(message: unknown): void;
  sendAudio(pcm: Buffer): void;
  sendText(text: string): void;
  sendToolResult(call: string, output: string): void;
  /** Where `answersEachInput` holds, `sendText` does this. */
  requestAnswer?(): void;
  cancel?(answer: string): void;
  /** Takes what nobody heard out of the model's memory. */
  truncate?(answer: string, heardMs: number): void;
  close?(): void;
}

/** The WebSocket address that goes with a model's HTTP address. */
export function socketUrl({ baseUrl, query }: Endpoint, path: (base: string) => string): URL {
  const url = new URL(baseUrl.replace(/^http/, "ws") + query);
  url.pathname = path(url.pathname.replace(/\/$/, ""));
  return url;
}

/** Lays `providerOptions` over a set-up, key by key. */
export function merged(base: unknown, over: unknown): unknown {
  if (over === undefined) return base;
  if (!isObject(base) || !isObject(over)) return over;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merged(base[key], value)])),
  };
}
