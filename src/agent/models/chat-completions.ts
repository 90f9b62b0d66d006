import type { JSONObject, LanguageModelV3Message, LanguageModelV3Usage } from "@ai-sdk/provider";
import { z } from "zod";
import type { QuirkName } from "./quirks.ts";

type Quirks = ReadonlySet<QuirkName>;
type Turn = Extract<LanguageModelV3Message, { role: "assistant" }>;

const SKIP_SIGNATURE = "skip_thought_signature_validator";

const Count = z.number().nullish().catch(undefined);
const ChatUsage = z.looseObject({
  prompt_tokens: Count,
  completion_tokens: Count,
  total_tokens: Count,
  prompt_cache_hit_tokens: Count,
  prompt_tokens_details: z
    .object({ cached_tokens: Count, cache_write_tokens: Count, cache_creation_input_tokens: Count })
    .nullish(),
});

/** Each server has its own name for cache reads and writes, and some count reasoning only in the total. */
export function chatUsage(raw: unknown): LanguageModelV3Usage {
  const { prompt_tokens_details: details, ...usage } = ChatUsage.safeParse(raw).data ?? {};
  const total = usage.prompt_tokens ?? undefined;
  const cacheRead = details?.cached_tokens || usage.prompt_cache_hit_tokens || 0;
  const cacheWrite = details?.cache_write_tokens || details?.cache_creation_input_tokens || 0;
  const stated = usage.completion_tokens ?? undefined;
  const output = usage.total_tokens && total ? Math.max(stated ?? 0, usage.total_tokens - total) : stated;
  return {
    inputTokens: { total, noCache: undefined, cacheRead, cacheWrite },
    outputTokens: { total: output, text: undefined, reasoning: undefined },
    raw: usage as JSONObject,
  };
}

/** Renames and drops the fields on which servers disagree. */
export function chatCompletionsBody(body: Record<string, unknown>, quirks: Quirks): Record<string, unknown> {
  const { max_tokens, ...sent } = body;
  sent[quirks.has("maxCompletionTokens") ? "max_completion_tokens" : "max_tokens"] = max_tokens;
  if (quirks.has("noStreamOptions")) sent.stream_options = undefined;
  if (quirks.has("plainReasoningField") && Array.isArray(body.messages)) {
    sent.messages = body.messages.map(({ reasoning_content: reasoning, ...message }) => ({ ...message, reasoning }));
  }
  return sent;
}

/** One block of reasoning, as OpenRouter streams it and wants it back. */
const ReasoningDetail = z.looseObject({
  type: z.string(),
  id: z.string().nullish(),
  format: z.string().nullish(),
  index: z.number().nullish(),
  text: z.string().nullish(),
  signature: z.string().nullish(),
});
export type ReasoningDetail = z.infer<typeof ReasoningDetail>;

const RoutedChunk = z.object({
  choices: z.tuple([z.object({ delta: z.object({ reasoning_details: z.array(ReasoningDetail) }) })]),
});

/** OpenRouter carries signatures in a field that the SDK skips, and streams each block's text in pieces. */
export function collectDetails(details: ReasoningDetail[], chunk: unknown): void {
  for (const detail of RoutedChunk.safeParse(chunk).data?.choices[0].delta.reasoning_details ?? []) {
    const last = details.at(-1);
    if (detail.type === "reasoning.text" && last?.type === detail.type && last.index === detail.index) {
      last.text = (last.text ?? "") + (detail.text ?? "");
      last.signature = detail.signature || last.signature;
    } else details.push(detail);
  }
}

/** Claude and Gemini refuse reasoning text that has no signature. Other models never sign theirs. */
const lacksSignature = ({ type, format, signature }: ReasoningDetail) =>
  type === "reasoning.text" && !signature && /claude|gemini/.test(format ?? "claude");

function addReasoningDetails(turn: Turn, callIds: string[], quirks: Quirks): void {
  const carrier = turn.content.find((part) => part.providerOptions?.openrouter);
  const stored = z.array(ReasoningDetail).safeParse(carrier?.providerOptions?.openrouter?.reasoning_details).data ?? [];
  let details = stored.filter((detail) => !lacksSignature(detail));
  if (details.length < stored.length) turn.content = turn.content.filter(({ type }) => type !== "reasoning");
  const [first] = callIds;
  if (first && quirks.has("signedCalls")) {
    // Gemini signs a turn's first call. The signature names it by its id, which may have been replaced since.
    details = details.map((detail) => (detail.id && !callIds.includes(detail.id) ? { ...detail, id: first } : detail));
    if (!details.some(({ type }) => type === "reasoning.encrypted")) {
      details.push({ type: "reasoning.encrypted", data: SKIP_SIGNATURE, id: first, format: "google-gemini-v1" });
    }
  }
  if (details.length) turn.providerOptions = { openaiCompatible: { reasoning_details: details as JSONObject[] } };
}

/** Puts an earlier turn's reasoning and signatures where this server wants them. */
export function addSignatures(turn: Turn, quirks: Quirks): void {
  const calls = turn.content.filter((part) => part.type === "tool-call");
  if (quirks.has("emptyReasoning") && !turn.content.some((part) => part.type === "reasoning" && part.text)) {
    turn.providerOptions = { openaiCompatible: { reasoning_content: "" } };
  }
  if (quirks.has("reasoningDetails")) {
    const ids = calls.map(({ toolCallId }) => toolCallId);
    addReasoningDetails(turn, ids, quirks);
    return;
  }
  for (const [index, call] of calls.entries()) {
    const skip = quirks.has("signedCalls") && index === 0 ? SKIP_SIGNATURE : undefined;
    call.providerOptions = { google: { thoughtSignature: call.providerOptions?.chat?.thoughtSignature ?? skip } };
  }
}
