import { createHash } from "node:crypto";
import type {
  JSONObject,
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  LanguageModelV3Usage,
} from "@ai-sdk/provider";
import { z } from "zod";
import { SetupError } from "../../base/errors.ts";
import type { Part } from "../messages.ts";
import type { Endpoint } from "./failure.ts";
import type { Provider } from "./providers.ts";
import { post } from "./transport.ts";

/** Where one request format differs from the others. */
export interface Dialect {
  language: LanguageModelV3;
  /** Whether the model's own reasoning may go back to it; `samePast` says that nothing before it has changed. */
  accepts(parts: Part[], samePast: boolean): boolean;
  /** Adds caching and the operator's `providerOptions`. It may change `prompt` in place. */
  options(call: { prompt: LanguageModelV3Message[]; maxOutputTokens: number; cacheKey: string }): CallOptions;
}
type Fetch = typeof fetch;
type CallOptions = Omit<Partial<LanguageModelV3CallOptions>, "prompt">;

const reasoningIn = (parts: Part[]) => parts.filter((part) => part.type === "reasoning");
const ThinkingBudget = z.object({ type: z.literal("enabled"), budgetTokens: z.number().default(1024) });

async function anthropic({ id, baseUrl, apiKey = "none" }: Endpoint, own: JSONObject, fetch: Fetch): Promise<Dialect> {
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const budget = ThinkingBudget.safeParse(own.thinking).data?.budgetTokens ?? 0;
  return {
    language: createAnthropic({ baseURL: baseUrl, apiKey, fetch })(id),
    accepts: (_, samePast) => samePast,
    options({ prompt, maxOutputTokens }) {
      // The cache looks back only 20 blocks from a breakpoint, so the previous request's end gets one too.
      const previousEnd = prompt[prompt.findLastIndex(({ role }) => role === "assistant") - 1];
      for (const message of [prompt[0], previousEnd, prompt.at(-1)]) {
        if (message) message.providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
      }
      // The SDK adds the thinking budget to the limit, which would exceed what the ledger reserved.
      if (budget >= maxOutputTokens) return { providerOptions: { anthropic: { ...own, thinking: undefined } } };
      return { maxOutputTokens: maxOutputTokens - budget, providerOptions: { anthropic: own } };
    },
  };
}

async function openai({ id, baseUrl, apiKey = "none" }: Endpoint, own: JSONObject, fetch: Fetch): Promise<Dialect> {
  const { createOpenAI } = await import("@ai-sdk/openai");
  return {
    language: createOpenAI({ baseURL: baseUrl, apiKey, fetch }).responses(id),
    // An answer that was cut short refers to reasoning which never arrived.
    accepts: (parts) => reasoningIn(parts).every((part) => part.meta?.openai?.reasoningEncryptedContent),
    options({ cacheKey, maxOutputTokens }) {
      const promptCacheKey = createHash("sha256").update(cacheKey).digest("hex").slice(0, 32);
      const providerOptions = { openai: { store: false, promptCacheKey, ...own } };
      return { maxOutputTokens: Math.max(16, maxOutputTokens), providerOptions };
    },
  };
}

async function google({ id, baseUrl, apiKey = "none" }: Endpoint, own: JSONObject, fetch: Fetch): Promise<Dialect> {
  const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
  return {
    // The SDK marks a call that has no signature as one to skip the check.
    language: createGoogleGenerativeAI({ baseURL: baseUrl, apiKey, fetch })(id),
    accepts: () => true,
    options: () => ({ providerOptions: { google: own } }),
  };
}

const Count = z.number().nullish().catch(undefined);
const ChatUsage = z.object({
  prompt_tokens: Count,
  completion_tokens: Count,
  total_tokens: Count,
  prompt_cache_hit_tokens: Count,
  prompt_tokens_details: z
    .object({ cached_tokens: Count, cache_write_tokens: Count, cache_creation_input_tokens: Count })
    .nullish(),
});

/** Each server has its own name for cache reads and writes, and some count reasoning only in the total. */
function chatUsage(raw: unknown): LanguageModelV3Usage {
  const { prompt_tokens_details: details, ...usage } = ChatUsage.safeParse(raw).data ?? {};
  const total = usage.prompt_tokens ?? undefined;
  const cacheRead = details?.cached_tokens || usage.prompt_cache_hit_tokens || 0;
  const cacheWrite = details?.cache_write_tokens || details?.cache_creation_input_tokens || 0;
  const stated = usage.completion_tokens ?? undefined;
  const output = usage.total_tokens && total ? Math.max(stated ?? 0, usage.total_tokens - total) : stated;
  return {
    inputTokens: { total, noCache: undefined, cacheRead, cacheWrite },
    outputTokens: { total: output, text: undefined, reasoning: undefined },
  };
}

async function compatible(
  { provider, id, baseUrl, apiKey }: Endpoint,
  own: JSONObject,
  fetch: Fetch,
): Promise<Dialect> {
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  const server = { name: "chat", baseURL: baseUrl, apiKey, fetch, includeUsage: true, convertUsage: chatUsage };
  const routed = provider === "openrouter";
  const deepseek = !routed && /deepseek/i.test(`${provider} ${baseUrl}`);
  const gemini = !routed && /gemini/i.test(id);
  const caching = routed && id.startsWith("anthropic/") ? { cache_control: { type: "ephemeral" } } : {};
  return {
    language: createOpenAICompatible(server).chatModel(id),
    accepts: (_, samePast) => samePast || !routed,
    options({ prompt }) {
      for (const message of prompt) {
        if (message.role !== "assistant") continue;
        const reasoning = message.content.filter((part) => part.type === "reasoning");
        const details = reasoning.find((part) => part.providerOptions?.openrouter)?.providerOptions?.openrouter;
        if (details) message.providerOptions = { openaiCompatible: details };
        if (deepseek && !reasoning.length) message.providerOptions = { openaiCompatible: { reasoning_content: "" } };
        for (const [index, call] of message.content.filter((part) => part.type === "tool-call").entries()) {
          const skip = gemini && index === 0 ? "skip_thought_signature_validator" : undefined;
          call.providerOptions = { google: { thoughtSignature: call.providerOptions?.chat?.thoughtSignature ?? skip } };
        }
      }
      return { includeRawChunks: routed, providerOptions: { chat: { ...caching, ...own } } };
    },
  };
}

const DIALECTS = { anthropic, openai, google, compatible };

/** Node and the SDKs load much on first use. A call that goes nowhere spares the first real one that wait. */
async function rehearse({ language, options }: Dialect): Promise<void> {
  const prompt: LanguageModelV3Message[] = [{ role: "user", content: [{ type: "text", text: "." }] }];
  const { stream } = await language.doStream({ prompt, ...options({ prompt, maxOutputTokens: 4096, cacheKey: "" }) });
  await stream.pipeTo(new WritableStream());
}

/** Loads only the SDK of this format. */
export async function dialectOf(wire: Provider["wire"], endpoint: Endpoint, own: JSONObject): Promise<Dialect> {
  const nowhere: Fetch = async () => new Response('data: {"type":"ping","choices":[]}\n\n');
  try {
    await rehearse(await DIALECTS[wire](endpoint, own, nowhere));
  } catch (error) {
    if (error instanceof Error && error.name === "AI_InvalidArgumentError") {
      throw new SetupError(
        `models.${endpoint.name}.providerOptions has a value that ${endpoint.provider} does not take.`,
        "Check it against the options of the AI SDK's provider.",
        { cause: error },
      );
    }
  }
  return DIALECTS[wire](endpoint, own, post);
}
