import { createHash } from "node:crypto";
import type { JSONObject, LanguageModelV3Message } from "@ai-sdk/provider";
import type { Part } from "../messages.ts";
import { addSignatures } from "./chat-completions.ts";
import { dryRun } from "./dry-run.ts";
import type { Endpoint } from "./endpoint.ts";
import type { QuirkName } from "./quirks.ts";

/** Where one request format differs from the others. */
export interface Dialect {
  /** Whether the model's own reasoning may go back to it; `samePast` says that nothing before it has changed. */
  accepts(parts: Part[], samePast: boolean): boolean;
  /** Adds caching to the operator's `providerOptions`. It may change `prompt` in place. */
  adjust(call: { prompt: LanguageModelV3Message[]; maxOutputTokens: number; cacheKey: string }): {
    options: JSONObject;
    maxOutputTokens?: number;
  };
}

/** The SDK adds a thinking budget to the output limit, which would exceed what the ledger reserved. */
function withBudget(configured: JSONObject, key: string, dryRunBody: string): Dialect["adjust"] {
  // For a model that takes no budget, the SDK sends and adds none.
  const budget = Number(/"budget_tokens":(\d+)/.exec(dryRunBody)?.[1] ?? 0);
  return ({ maxOutputTokens }) =>
    budget >= maxOutputTokens
      ? { options: { ...configured, [key]: undefined } }
      : { options: configured, maxOutputTokens: maxOutputTokens - budget };
}

function anthropic(configured: JSONObject, dryRunBody: string): Dialect {
  const budgeted = withBudget(configured, "thinking", dryRunBody);
  const cacheControl = configured.cacheControl ?? { type: "ephemeral" };
  return {
    accepts: (_, samePast) => samePast,
    adjust(call) {
      const { prompt } = call;
      // The cache looks back only 20 blocks from a breakpoint, so the previous request's end gets one too.
      const previousEnd = prompt[prompt.findLastIndex(({ role }) => role === "assistant") - 1];
      for (const message of [prompt[0], previousEnd, prompt.at(-1)]) {
        if (message) message.providerOptions = { anthropic: { cacheControl } };
      }
      return budgeted(call);
    },
  };
}

function openai(configured: JSONObject): Dialect {
  // The SDK knows a reasoning model by its id, and a deployment's name tells it nothing.
  const reasons = configured.reasoningEffort || configured.reasoningSummary ? { forceReasoning: true } : {};
  const isWhole = ({ meta = {} }: Part) => Object.values(meta).some((fields) => fields.reasoningEncryptedContent);
  return {
    // An answer that was cut short refers to reasoning which never arrived.
    accepts: (parts) => parts.every((part) => part.type !== "reasoning" || isWhole(part)),
    adjust({ cacheKey, maxOutputTokens }) {
      const promptCacheKey = createHash("sha256").update(cacheKey).digest("hex").slice(0, 32);
      const options = { store: false, promptCacheKey, ...reasons, ...configured };
      return { options, maxOutputTokens: Math.max(16, maxOutputTokens) };
    },
  };
}

const compatible = (configured: JSONObject, quirks: ReadonlySet<QuirkName>): Dialect => ({
  // Through OpenRouter, signatures go back only if the past is unchanged. Gemini needs its own back regardless.
  accepts: (_, samePast) => samePast || !quirks.has("reasoningDetails") || quirks.has("signedCalls"),
  adjust({ prompt }) {
    for (const message of prompt) if (message.role === "assistant") addSignatures(message, quirks);
    return {
      options: quirks.has("cacheControl") ? { cache_control: { type: "ephemeral" }, ...configured } : configured,
    };
  },
});

export async function dialectOf(
  endpoint: Endpoint,
  configured: JSONObject,
  quirks: ReadonlySet<QuirkName>,
): Promise<Dialect> {
  const dryRunBody = await dryRun(endpoint, configured);
  switch (endpoint.wire) {
    case "anthropic":
      return anthropic(configured, dryRunBody);
    case "openai":
      return openai(configured);
    case "google":
      // The SDK marks a call that has no signature as one to skip the check.
      return { accepts: () => true, adjust: () => ({ options: configured }) };
    case "bedrock":
      return { accepts: (_, samePast) => samePast, adjust: withBudget(configured, "reasoningConfig", dryRunBody) };
    case "compatible":
      return compatible(configured, quirks);
  }
}
