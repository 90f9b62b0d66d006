import type { LanguageModelV3StreamPart, LanguageModelV3Usage, SharedV3ProviderMetadata } from "@ai-sdk/provider";
import { z } from "zod";
import type { Part, Usage } from "../messages.ts";
import type { ModelFailure, ModelReply } from "./model.ts";

type Prose = { type: "text" | "reasoning"; text: string; meta?: Part["meta"] };
type Finish = Extract<LanguageModelV3StreamPart, { type: "finish" }>;

const Detail = z.looseObject({
  type: z.string(),
  index: z.number().nullish(),
  text: z.string().nullish(),
  signature: z.string().nullish(),
});
const RoutedChunk = z.object({
  choices: z.tuple([z.object({ delta: z.object({ reasoning_details: z.array(Detail) }) })]),
});

function parseArgs(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Some servers fill in zeros for what they did not count, and no real call has no input. */
function usageOf({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage | undefined {
  if (!inputTokens.total || inputTokens.total < 0 || outputTokens.total === undefined) return undefined;
  const count = (tokens = 0) => Math.max(0, Math.round(tokens));
  const cachedInput = count(inputTokens.cacheRead);
  const cacheWrite = count(inputTokens.cacheWrite);
  const input = count(inputTokens.total - cachedInput - cacheWrite);
  return { input, cachedInput, cacheWrite, output: count(outputTokens.total) };
}

function failureAt({ unified, raw }: Finish["finishReason"]): ModelFailure | undefined {
  if (raw === "model_context_window_exceeded") {
    return { kind: "overflow", message: "The conversation filled the model's window." };
  }
  if (unified === "content-filter") {
    return { kind: "permanent", message: "The model provider declined to answer this. Try putting it another way." };
  }
  if (unified === "error" || raw === "insufficient_system_resource") {
    return { kind: "passing", message: "The model provider gave up before the answer was complete." };
  }
  return undefined;
}

/** Puts a reply together from the events of its stream. */
export class ReplyBuilder {
  readonly #parts: Part[] = [];
  readonly #open = { text: new Map<string, Prose>(), reasoning: new Map<string, Prose>() };
  readonly #details: z.infer<typeof Detail>[] = [];
  #finish: Finish | undefined;

  constructor(private readonly onText: (delta: string) => void) {}

  /** Throws what an error event carries. */
  add(event: LanguageModelV3StreamPart): void {
    switch (event.type) {
      case "text-delta":
        this.#prose("text", event).text += event.delta;
        if (event.delta) this.onText(event.delta);
        break;
      case "reasoning-delta":
        this.#prose("reasoning", event).text += event.delta;
        break;
      case "text-start":
      case "reasoning-start":
      case "text-end":
      case "reasoning-end": {
        const type = event.type.startsWith("text") ? "text" : "reasoning";
        if (event.type.endsWith("start")) this.#open[type].delete(event.id);
        this.#prose(type, event);
        break;
      }
      case "tool-call": {
        if (event.providerExecuted) break;
        const { toolCallId: id, toolName: name, input, providerMetadata: meta } = event;
        this.#parts.push({ type: "call", id, name, args: parseArgs(input.trim() || "{}"), ...(meta && { meta }) });
        break;
      }
      case "raw":
        this.#addDetails(event.rawValue);
        break;
      case "finish":
        this.#finish = event;
        break;
      case "error":
        throw event.error;
    }
  }

  /** The reply of a stream that ran to its end. */
  finished(): ModelReply {
    const reason = this.#finish?.finishReason;
    if (!this.#finish || !reason || (reason.unified === "other" && reason.raw === undefined)) {
      return this.failed({ kind: "passing", message: "The model's answer ended early." }, true);
    }
    const usage = usageOf(this.#finish.usage);
    const failure = failureAt(reason);
    if (failure) return { ...this.failed(failure, true), usage };
    const parts = this.#arrived();
    if (this.#details.length) {
      parts.unshift({ type: "reasoning", text: "", meta: { openrouter: { reasoning_details: this.#details } } });
    }
    return { parts, usage, billed: true, truncated: reason.unified === "length" };
  }

  /** Calls are left out: the answer that asked for them was never finished. */
  failed(failure: ModelFailure, billed: boolean): ModelReply {
    return { parts: this.#arrived().filter((part) => part.type !== "call"), billed, failure };
  }

  #arrived(): Part[] {
    return this.#parts.filter((part) => part.type === "call" || part.text || (part.type === "reasoning" && part.meta));
  }

  #prose(type: Prose["type"], event: { id: string; providerMetadata?: SharedV3ProviderMetadata }): Prose {
    let part = this.#open[type].get(event.id);
    if (!part) {
      part = { type, text: "" };
      this.#open[type].set(event.id, part);
      this.#parts.push(part);
    }
    for (const [provider, fields] of Object.entries(event.providerMetadata ?? {})) {
      part.meta = { ...part.meta, [provider]: { ...part.meta?.[provider], ...fields } };
    }
    return part;
  }

  /** OpenRouter carries signatures in a field that the SDK skips, and streams each block's text in pieces. */
  #addDetails(chunk: unknown): void {
    for (const detail of RoutedChunk.safeParse(chunk).data?.choices[0].delta.reasoning_details ?? []) {
      const last = this.#details.at(-1);
      if (detail.type === "reasoning.text" && last?.type === detail.type && last.index === detail.index) {
        last.text = (last.text ?? "") + (detail.text ?? "");
        last.signature = detail.signature || last.signature;
      } else this.#details.push(detail);
    }
  }
}
