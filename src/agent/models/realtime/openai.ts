import { z } from "zod";
import { LruMap } from "../../../base/lru-map.ts";
import { optional, parseJson } from "../json.ts";
import { downsampler } from "./downsample.ts";
import type { Dialect } from "./openai-dialects.ts";
import { merged, type Protocol, type ProtocolContext, type ProtocolEvent, socketUrl } from "./protocol.ts";
import { BYTES_PER_MS } from "./realtime.ts";

const Count = optional(z.number().nonnegative());
const Split = optional(
  z.object({
    audio_tokens: Count,
    cached_tokens: Count,
    cached_tokens_details: optional(z.object({ audio_tokens: Count })),
  }),
);
/** DashScope writes "tokens" where OpenAI writes "token". */
const ResponseUsage = z.object({
  input_tokens: Count,
  output_tokens: Count,
  input_token_details: Split,
  output_token_details: Split,
  input_tokens_details: Split,
  output_tokens_details: Split,
});
const Text = z.string().catch("");
const Message = z.object({
  type: z.string(),
  item_id: Text,
  call_id: Text,
  name: Text,
  arguments: Text,
  delta: Text,
  transcript: Text,
  response_id: optional(z.string()),
  audio_start_ms: Count,
  audio_end_ms: Count,
  error: z.unknown().optional(),
  usage: optional(z.object({ input_tokens: Count, output_tokens: Count, seconds: Count })),
  response: optional(
    z.object({
      id: optional(z.string()),
      status: Text,
      status_details: optional(z.object({ error: z.unknown().optional() })),
      usage: optional(ResponseUsage),
    }),
  ),
});

/** The provider cancels an answer that is spoken over, so our own cancel may find nothing left. */
const LATE_CANCEL = /response_cancel_not_active|(no|none) active response/i;

/** Tokens whose kind is not stated are taken for audio, which is dearer. */
function usageOf(reported: z.infer<typeof ResponseUsage>): ProtocolEvent | undefined {
  const { input_tokens: prompt = 0, output_tokens: output = 0 } = reported;
  if (!prompt && !output) return undefined;
  const heard = reported.input_token_details ?? reported.input_tokens_details;
  const spoken = reported.output_token_details ?? reported.output_tokens_details;
  const cachedInput = Math.min(prompt, heard?.cached_tokens ?? 0);
  const cachedAudio = Math.min(cachedInput, heard?.cached_tokens_details?.audio_tokens ?? 0);
  const input = prompt - cachedInput;
  const audio = {
    input: heard ? Math.max(0, Math.min(input, (heard.audio_tokens ?? 0) - cachedAudio)) : input,
    cachedInput: cachedAudio,
    output: spoken ? Math.min(output, spoken.audio_tokens ?? 0) : output,
  };
  return {
    type: "answer-usage",
    usage: { input, cachedInput, cacheWrite: 0, output, audio },
    estimated: !heard || !spoken,
  };
}

/** OpenAI's Realtime API over a WebSocket, in one of its dialects. */
export function openAiProtocol(dialect: Dialect, context: ProtocolContext): Protocol {
  const { endpoint, settings, send, emit } = context;
  const url = socketUrl(endpoint, dialect.path);
  url.searchParams.set("model", endpoint.id);
  const resample = dialect.takes16kHz ? downsampler() : (pcm: Buffer) => pcm;
  /** By answer, the length in milliseconds of each of its spoken items. */
  const spoken = new LruMap<Map<string, number>>(8);
  /** The ids that speech was announced under. A transcript under any other is taken for the latest speech. */
  const utterances = new LruMap<true>(32);
  let latestAnswer = "";
  let speech = { utterance: "", startMs: 0 };

  function* eventsIn(raw: unknown): Generator<ProtocolEvent> {
    const message = Message.safeParse(raw).data;
    if (!message) return;
    const { item_id: item, response, delta } = message;
    const answer = message.response_id ?? response?.id ?? latestAnswer;
    const utterance = utterances.has(item) ? item : speech.utterance;
    switch (message.type) {
      case "session.updated":
        yield { type: "ready" };
        return;
      case "input_audio_buffer.speech_started":
        utterances.set(item, true);
        speech = { utterance: item, startMs: message.audio_start_ms ?? 0 };
        yield { type: "speech-started", utterance: item };
        return;
      case "input_audio_buffer.speech_stopped":
        yield { type: "speech-stopped", utterance, ms: Math.max(0, (message.audio_end_ms ?? 0) - speech.startMs) };
        return;
      case "conversation.item.input_audio_transcription.completed":
      case "conversation.item.input_audio_transcription.failed": {
        const { input_tokens: input = 0, output_tokens: output = 0, seconds = 0 } = message.usage ?? {};
        if (input || seconds) yield { type: "transcription-usage", usage: { input, output, seconds } };
        yield { type: "heard", utterance, text: message.transcript.trim() };
        if (message.error) yield { type: "error", error: message.error };
        return;
      }
      case "response.created":
        latestAnswer = answer;
        spoken.set(answer, new Map());
        yield { type: "answer-started", answer };
        return;
      case "response.output_audio.delta":
      case "response.audio.delta": {
        const pcm = Buffer.from(delta, "base64");
        const items = spoken.get(answer);
        items?.set(item, (items.get(item) ?? 0) + pcm.length / BYTES_PER_MS);
        yield { type: "audio", answer, pcm };
        return;
      }
      case "response.output_audio_transcript.delta":
      case "response.audio_transcript.delta":
        yield { type: "said", answer, delta };
        return;
      case "response.function_call_arguments.done": {
        const input = parseJson(message.arguments || "{}");
        yield { type: "tool-call", answer, call: message.call_id, name: message.name, input };
        return;
      }
      case "response.done": {
        const { status, status_details: details, usage } = response ?? {};
        const used = usage && usageOf(usage);
        if (used) yield used;
        if (details?.error) yield { type: "error", error: details.error };
        const outcome = status === "cancelled" || status === "failed" ? status : "complete";
        yield { type: "answer-ended", answer, outcome };
        return;
      }
      case "error":
        if (!LATE_CANCEL.test(JSON.stringify(raw))) yield { type: "error", error: message.error ?? raw };
    }
  }

  function truncate(answer: string, heardMs: number): void {
    let left = heardMs;
    for (const [item_id, ms] of spoken.get(answer) ?? []) {
      const audio_end_ms = Math.max(0, Math.floor(left));
      if (left < ms) send({ type: "conversation.item.truncate", item_id, content_index: 0, audio_end_ms });
      left -= ms;
    }
    spoken.delete(answer);
  }

  const addItem = (item: object) => send({ type: "conversation.item.create", item });
  return {
    url,
    headers: endpoint.apiKey ? { authorization: `Bearer ${endpoint.apiKey}` } : {},
    setup: { type: "session.update", session: merged(dialect.session(context), settings.providerOptions) },
    answersUnasked: !dialect.isComplete,
    answersEachInput: false,
    receive(message) {
      for (const event of eventsIn(message)) emit(event);
    },
    sendAudio: (pcm) => send({ type: "input_audio_buffer.append", audio: resample(pcm).toString("base64") }),
    sendText: (text) => addItem({ type: "message", role: "user", content: [{ type: "input_text", text }] }),
    sendToolResult: (call_id, output) => addItem({ type: "function_call_output", call_id, output }),
    requestAnswer: () => send({ type: "response.create" }),
    cancel: (answer) => send({ type: "response.cancel", ...(dialect.isComplete && { response_id: answer }) }),
    ...(dialect.isComplete && { truncate }),
  };
}
