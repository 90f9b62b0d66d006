import { randomUUID } from "node:crypto";
import { z } from "zod";
import { isObject, optional } from "../json.ts";
import { listOf, wireSchema } from "../tool-schema.ts";
import { downsampler } from "./downsample.ts";
import { merged, type Protocol, type ProtocolContext, type ProtocolEvent, socketUrl } from "./protocol.ts";

/** Gemini does not mark the end of a transcript. It counts as whole after this long without another piece. */
const QUIET_MS = { whileAnswering: 300, otherwise: 2000, beforeWords: 15_000 };

const Count = optional(z.number().nonnegative());
const ByModality = optional(z.array(z.object({ modality: optional(z.string()), tokenCount: Count })));
const UsageMetadata = z.object({
  promptTokenCount: Count,
  toolUsePromptTokenCount: Count,
  responseTokenCount: Count,
  thoughtsTokenCount: Count,
  promptTokensDetails: ByModality,
  responseTokensDetails: ByModality,
});
const Transcript = optional(z.object({ text: optional(z.string()), finished: optional(z.boolean()) }));
const Part = z.object({ inlineData: optional(z.object({ data: z.string() })) });
const Call = z.object({ id: z.string(), name: z.string(), args: z.unknown().optional() });
const Message = z.object({
  setupComplete: optional(z.object({})),
  goAway: optional(z.object({})),
  usageMetadata: optional(UsageMetadata),
  toolCall: optional(z.object({ functionCalls: z.array(Call) })),
  toolCallCancellation: optional(z.object({ ids: z.array(z.string()) })),
  serverContent: optional(
    z.object({
      modelTurn: optional(z.object({ parts: z.array(Part) })),
      inputTranscription: Transcript,
      outputTranscription: Transcript,
      interrupted: optional(z.boolean()),
      turnComplete: optional(z.boolean()),
    }),
  ),
});
type Message = z.infer<typeof Message>;

/** Tokens whose kind is not stated are taken for audio, which is dearer. */
function usageOf(reported: z.infer<typeof UsageMetadata>): ProtocolEvent | undefined {
  const { promptTokenCount: prompt = 0, responseTokenCount: response = 0 } = reported;
  const { promptTokensDetails: heard, responseTokensDetails: spoken } = reported;
  if (!prompt && !response) return undefined;
  const audioIn = (split: typeof heard, total: number) =>
    split ? Math.min(total, split.find(({ modality }) => modality === "AUDIO")?.tokenCount ?? 0) : total;
  const usage = {
    input: prompt + (reported.toolUsePromptTokenCount ?? 0),
    cachedInput: 0,
    cacheWrite: 0,
    output: response + (reported.thoughtsTokenCount ?? 0),
    audio: { input: audioIn(heard, prompt), cachedInput: 0, output: audioIn(spoken, response) },
  };
  return { type: "answer-usage", usage, estimated: !heard || (response > 0 && !spoken) };
}

/** Gemini's `Schema` is a part of OpenAPI's, and it refuses any other keyword. The caller checks the arguments itself. */
function openApiSchema(schema: unknown): object | undefined {
  if (!isObject(schema)) return undefined;
  const { type, description, required, properties, items, anyOf } = schema;
  const named = Object.entries(properties ?? {}).map(([name, each]) => [name, openApiSchema(each)]);
  return {
    ...{ type, description, required, enum: schema.enum },
    properties: named.length ? Object.fromEntries(named) : undefined,
    items: openApiSchema(items),
    anyOf: anyOf && listOf(anyOf).map(openApiSchema),
  };
}

function setupOf({ endpoint, settings, instructions, tools }: ProtocolContext): unknown {
  const functionDeclarations = tools.map(({ name, description, parameters }) => {
    const schema = wireSchema(parameters, new Set(["geminiSchemas"]));
    // Gemini refuses an object that has no properties.
    const hasAny = Object.keys(schema.properties ?? {}).length > 0;
    return { name, description, ...(hasAny && { parameters: openApiSchema(schema) }) };
  });
  const setup = {
    model: `models/${endpoint.id.replace(/^models\//, "")}`,
    generationConfig: {
      responseModalities: ["AUDIO"],
      maxOutputTokens: settings.maxOutputTokens,
      speechConfig: settings.voice && { voiceConfig: { prebuiltVoiceConfig: { voiceName: settings.voice } } },
    },
    systemInstruction: { parts: [{ text: instructions }] },
    tools: tools.length ? [{ functionDeclarations }] : undefined,
    inputAudioTranscription: {},
    outputAudioTranscription: {},
    contextWindowCompression: { slidingWindow: {} },
  };
  return merged(setup, settings.providerOptions);
}

/** Gemini Live. It names neither utterances nor answers, so this finds where they begin and end. */
export class GeminiProtocol implements Protocol {
  readonly url: URL;
  readonly headers = {};
  readonly setup: object;
  readonly answersUnasked = true;
  readonly answersEachInput = true;
  readonly #resample = downsampler();
  /** The names of the calls that wait for a result. */
  readonly #calls = new Map<string, string>();
  #speech?: { utterance: string; text: string; at: number };
  #quiet?: NodeJS.Timeout;
  #answer?: string;

  constructor(private readonly context: ProtocolContext) {
    this.url = socketUrl(context.endpoint, (base) => {
      const [, root, version = "v1beta"] = /^(.*?)(?:\/(v1\w*))?$/.exec(base) ?? [];
      return `${root}/ws/google.ai.generativelanguage.${version}.GenerativeService.BidiGenerateContent`;
    });
    if (context.endpoint.apiKey) this.url.searchParams.set("key", context.endpoint.apiKey);
    this.setup = { setup: setupOf(context) };
  }

  receive(raw: unknown): void {
    const message: Message = Message.safeParse(raw).data ?? {};
    const { serverContent: content = {}, toolCall } = message;
    const { emit } = this.context;
    if (message.setupComplete) emit({ type: "ready" });
    if (content.interrupted) {
      this.#hear("");
      this.#end("cancelled");
    }
    const { text = "", finished } = content.inputTranscription ?? {};
    if (text) this.#hear(text);
    if (finished) this.#finishHearing();

    for (const { inlineData } of content.modelTurn?.parts ?? []) {
      if (inlineData) emit({ type: "audio", answer: this.#begin(), pcm: Buffer.from(inlineData.data, "base64") });
    }
    const delta = content.outputTranscription?.text;
    if (delta) emit({ type: "said", answer: this.#begin(), delta });
    for (const { id, name, args = {} } of toolCall?.functionCalls ?? []) {
      this.#calls.set(id, name);
      emit({ type: "tool-call", answer: this.#begin(), call: id, name, input: args });
    }
    for (const id of message.toolCallCancellation?.ids ?? []) this.#calls.delete(id);

    const used = message.usageMetadata && usageOf(message.usageMetadata);
    if (used) emit(used);
    // Gemini's turn stays open until a call has its result. What follows the result is another answer.
    if (content.turnComplete || toolCall) this.#end("complete");
    if (message.goAway) emit({ type: "expiring" });
  }

  #hear(text: string): void {
    const isNew = !this.#speech;
    const speech = this.#speech ?? { utterance: randomUUID(), text: "", at: 0 };
    this.#speech = { ...speech, text: speech.text + text, at: Date.now() };
    if (isNew) this.context.emit({ type: "speech-started", utterance: speech.utterance });
    this.#awaitQuiet();
  }

  #awaitQuiet(): void {
    clearTimeout(this.#quiet);
    if (!this.#speech) return;
    const afterWords = this.#answer ? QUIET_MS.whileAnswering : QUIET_MS.otherwise;
    const quiet = this.#speech.text ? afterWords : QUIET_MS.beforeWords;
    this.#quiet = setTimeout(() => this.#finishHearing(), Math.max(0, this.#speech.at + quiet - Date.now()));
  }

  #finishHearing(): void {
    clearTimeout(this.#quiet);
    const speech = this.#speech;
    this.#speech = undefined;
    if (speech) this.context.emit({ type: "heard", utterance: speech.utterance, text: speech.text.trim() });
  }

  #begin(): string {
    if (this.#answer) return this.#answer;
    const answer = randomUUID();
    this.#answer = answer;
    this.context.emit({ type: "answer-started", answer });
    this.#awaitQuiet();
    return answer;
  }

  #end(outcome: "complete" | "cancelled"): void {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) this.context.emit({ type: "answer-ended", answer, outcome });
  }

  sendAudio(pcm: Buffer): void {
    const audio = { mimeType: "audio/pcm;rate=16000", data: this.#resample(pcm).toString("base64") };
    this.context.send({ realtimeInput: { audio } });
  }

  /** Some models close the connection on `clientContent`, which is the only way to add text without an answer. */
  sendText(text: string): void {
    this.context.send({ realtimeInput: { text } });
  }

  sendToolResult(id: string, output: string): void {
    const name = this.#calls.get(id);
    // Gemini withdraws a call that is spoken over, but its tool has run all the same.
    if (!this.#calls.delete(id)) this.sendText(`The result of your last tool call: ${output}`);
    else this.context.send({ toolResponse: { functionResponses: [{ id, name, response: { output } }] } });
  }

  close(): void {
    clearTimeout(this.#quiet);
  }
}
