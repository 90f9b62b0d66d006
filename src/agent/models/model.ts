import { z } from "zod";
import type { Limit } from "../../base/limiter.ts";
import type { Nano } from "../../base/money.ts";
import type { FileRef } from "../../workspace/files.ts";
import type { Message, Part, Usage } from "../messages.ts";

/** Dollars per million tokens, and per minute of audio. */
export const Price = z.object({
  input: z.number(),
  output: z.number(),
  cachedInput: z.number(),
  cacheWrite: z.number(),
  perMinute: z.number().optional(),
  /** The rest is for realtime models. Each prices the field of `Usage` that it is named for. */
  perMessage: z.number().optional(),
  audio: z.object({ input: z.number(), cachedInput: z.number(), output: z.number() }).optional(),
  transcription: z.object({ input: z.number(), output: z.number(), perMinute: z.number() }).optional(),
});
export type Price = z.infer<typeof Price>;

/** What a realtime model costs beyond its tokens at the rates of text, in millionths of a dollar. */
function realtimeCost({ audio, transcription, messages = 0 }: Usage, price: Price): number {
  let cost = messages * (price.perMessage ?? 0) * 1e6;
  for (const kind of ["input", "cachedInput", "output"] as const) {
    if (audio && price.audio) cost += audio[kind] * (price.audio[kind] - price[kind]);
  }
  if (!transcription || !price.transcription) return cost;
  const { input, output, perMinute } = price.transcription;
  return (
    cost + transcription.input * input + transcription.output * output + (transcription.seconds / 60) * perMinute * 1e6
  );
}

export function costOf(usage: Usage, price: Price): Nano {
  const tokens =
    usage.input * price.input +
    usage.cachedInput * price.cachedInput +
    usage.cacheWrite * price.cacheWrite +
    usage.output * price.output +
    realtimeCost(usage, price);
  return Math.round(tokens * 1000 + ((usage.seconds ?? 0) / 60) * (price.perMinute ?? 0) * 1e9);
}

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema of an object. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  system: string;
  /** Messages never change once here, so a conversion of one may be cached by identity. */
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  /** Identifies the system text, the tools and the last compaction. It changes when any of them does. */
  prefix: string;
  /** The same for every request of a thread, for providers that route their cache by a key. */
  cacheKey: string;
  /** Lower than the model's own, for a call that needs only a short answer. */
  maxOutputTokens?: number;
}

export interface ModelCallContext {
  signal: AbortSignal;
  onText(delta: string): void;
  /** Undefined if the file is gone. */
  readFile(file: FileRef): Promise<Uint8Array | undefined>;
}

export const ModelFailure = z.object({
  /** "passing" is worth another try; "overflow" needs a shorter request; "aborted" is our own doing. */
  kind: z.enum(["passing", "permanent", "overflow", "aborted"]),
  /** Plain words for the thread, with the fix where there is one. */
  message: z.string(),
  retryAfterMs: z.number().optional(),
  /** "throttle" is worth a longer wait; "credit" is worth a fallback; after "adapted" the next request will differ. */
  cause: z.enum(["throttle", "credit", "adapted"]).optional().catch(undefined),
});
export type ModelFailure = z.infer<typeof ModelFailure>;

/** How many requests in a row may be refused with the cause "adapted". */
export const MOST_ADAPTATIONS = 30;

export interface ModelReply {
  /** After a failure, whatever had arrived. */
  parts: Part[];
  /** Calls of an unfinished answer. They never run, but their tokens are charged for. */
  discarded?: Part[];
  /** Only what the provider itself reported for the whole call. */
  usage?: Usage;
  /** False only when the provider certainly charged nothing, as with an HTTP error or a refused connection. */
  billed: boolean;
  /** The answer ended at the output limit. */
  truncated?: boolean;
  failure?: ModelFailure;
  /** Notes for the people in the thread. Each is shown only once. */
  notices?: string[];
  /** For traces: the server that was called, and the model that it said had answered. */
  origin?: { url: string; model?: string };
}

export interface Model {
  /** Its key under `models:`. */
  name: string;
  provider: string;
  /** The provider's id for it. */
  id: string;
  /** For the router. */
  description?: string;
  contextWindow: number;
  maxOutputTokens: number;
  vision: boolean;
  /** It turns a recording into text, and cannot chat. */
  transcribes?: boolean;
  /** A scripted model, whose spend is not real. */
  simulated: boolean;
  /** Names of the models to try, in order, while this one is down. */
  fallback: string[];
  limit: Limit;
  /** The price in force now for a call of this size; undefined if unknown. */
  price(usage: Usage): Price | undefined;
  /** Whether that price is a guess, as for a service tier that the price list lacks. */
  isPriceEstimated?(usage: Usage): boolean;
  /** Paths in `providerOptions` that the provider's SDK ignores. */
  unknownOptions?: string[];
  /** Asks the server for its real window, and updates `contextWindow`. It never throws. */
  askWindow?(signal: AbortSignal): Promise<number | undefined>;
  /** One attempt. It never throws and never retries. A transcription model gets one user message with one file. */
  call(request: ModelRequest, context: ModelCallContext): Promise<ModelReply>;
}

export const windowFixOf = ({ name, askWindow }: Model): string =>
  askWindow
    ? `Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, and raise models.${name}.contextWindow if it is set.`
    : `Raise models.${name}.contextWindow if the model allows.`;
