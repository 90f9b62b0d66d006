import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { z } from "zod";
import { toNano } from "../../base/money.ts";
import type { Usage } from "../messages.ts";
import { WAY_OUT } from "./failure.ts";
import { optional } from "./json.ts";
import type { ModelFailure } from "./model.ts";
import { FINISHES } from "./quirks.ts";

/** The last event of a stream. */
export type Finish = Extract<LanguageModelV3StreamPart, { type: "finish" }>;

const Amount = optional(z.number().nonnegative());
const Name = optional(z.string());
const RawUsage = z.object({
  cost: optional(
    z.union([z.number().nonnegative(), z.object({ total_cost: Amount }).transform((all) => all.total_cost)]),
  ),
  cost_in_usd_ticks: Amount,
  is_byok: optional(z.boolean()),
  cost_details: optional(z.object({ upstream_inference_cost: Amount })),
  cache_creation: optional(z.object({ ephemeral_1h_input_tokens: Amount })),
  speed: Name,
  trafficType: Name,
});
const Metadata = z.object({ serviceTier: Name, promptFeedback: optional(z.object({ blockReason: Name })) });

const metadataOf = ({ providerMetadata = {} }: Finish) => Metadata.safeParse(Object.values(providerMetadata)[0]).data;

function statedDollars({ cost, cost_in_usd_ticks: ticks, is_byok, cost_details }: z.infer<typeof RawUsage>) {
  // With the operator's own key at the provider, OpenRouter's `cost` is only its fee.
  const upstream = is_byok ? cost_details?.upstream_inference_cost : 0;
  if (cost !== undefined && upstream !== undefined) return cost + upstream;
  return ticks === undefined ? undefined : ticks / 1e10;
}

function billingOf(finish: Finish): Usage["billing"] {
  const raw = RawUsage.parse(finish.usage.raw ?? {});
  const dollars = statedDollars(raw);
  const billing = {
    cost: dollars === undefined ? undefined : toNano(dollars),
    tier: raw.speed === "fast" ? "fast" : (metadataOf(finish)?.serviceTier ?? raw.trafficType ?? raw.speed),
    hourCacheWrite: raw.cache_creation?.ephemeral_1h_input_tokens,
  };
  return Object.values(billing).some((value) => value !== undefined) ? billing : undefined;
}

/** Undefined if the input count is zero, since some servers fill in zeros for what they did not count. */
export function usageOf(finish: Finish): Usage | undefined {
  const { inputTokens, outputTokens } = finish.usage;
  if (!inputTokens.total || inputTokens.total < 0 || outputTokens.total === undefined) return undefined;
  const count = (tokens = 0) => Math.max(0, Math.round(tokens));
  const cachedInput = count(inputTokens.cacheRead);
  const cacheWrite = count(inputTokens.cacheWrite);
  const input = count(inputTokens.total - cachedInput - cacheWrite);
  const billing = billingOf(finish);
  return { input, cachedInput, cacheWrite, output: count(outputTokens.total), ...(billing && { billing }) };
}

/** Whether the provider itself said that the reply was over. The SDKs send a finish event either way. */
export function isStated(finish: Finish): boolean {
  const { unified, raw } = finish.finishReason;
  return (
    raw !== undefined ||
    !["other", "error"].includes(unified) ||
    Boolean(metadataOf(finish)?.promptFeedback?.blockReason)
  );
}

export const isCutOff = ({ finishReason: { unified, raw = "" } }: Finish): boolean =>
  unified === "length" || FINISHES.cutOff.test(raw);

export function failureAt(finish: Finish): ModelFailure | undefined {
  const { unified, raw = "" } = finish.finishReason;
  if (raw === "model_context_window_exceeded") {
    return { kind: "overflow", message: "The conversation filled the model's window." };
  }
  if (unified === "content-filter" || FINISHES.declined.test(raw) || metadataOf(finish)?.promptFeedback?.blockReason) {
    const message = `The model provider declined to answer this. Try putting it another way. ${WAY_OUT}`;
    return { kind: "permanent", message };
  }
  if (unified === "error" || FINISHES.gaveUp.test(raw)) {
    return { kind: "passing", message: "The model provider gave up before the answer was complete." };
  }
  return undefined;
}
