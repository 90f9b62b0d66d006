import { SetupError } from "../../base/errors.ts";
import { chatCall } from "./chat.ts";
import { isForTranscription } from "./choices.ts";
import { unknownOptions } from "./dry-run.ts";
import { endpointOf } from "./endpoint.ts";
import type { Model } from "./model.ts";
import { ollamaWindow } from "./ollama.ts";
import { isLocalOllama, pricingOf } from "./prices.ts";
import { PROVIDERS } from "./providers.ts";
import { TEXT_ONLY } from "./quirks.ts";
import type { ModelSettings } from "./settings.ts";
import { transcriptionCall } from "./transcribe.ts";

const OUTPUT_TOKENS = 8192;
/** For a model that neither the config nor the price library knows. */
const WINDOW = { hosted: 128_000, own: 32_768 };
/** Hosted models think in silence, and Ollama first loads its weights. */
const STALL_MS = { preset: 300_000, other: 60_000 };

/** Loads all that a call needs, so that the first one is as quick as the rest. It makes no request. */
export async function createModel(name: string, settings: ModelSettings): Promise<Model> {
  const common = {
    description: settings.description,
    fallback: [settings.fallback ?? []].flat(),
    limit: { concurrent: settings.concurrency, perMinute: settings.requestsPerMinute },
  };
  if (settings.provider === "demo") return { ...(await import("./demo.ts")).demoModel(name), ...common };

  const endpoint = endpointOf(name, settings);
  const { provider, id } = endpoint;
  const providerOptions = settings.providerOptions ?? {};
  const transcribes = isForTranscription(settings);
  const { contextWindow: listed, ...pricing } = await pricingOf(endpoint, settings, transcribes);
  const contextWindow = listed ?? (PROVIDERS[provider].keys.length ? WINDOW.hosted : WINDOW.own);
  const outputIn = (window: number) => settings.maxOutputTokens ?? Math.min(OUTPUT_TOKENS, Math.ceil(window / 4));
  if (outputIn(contextWindow) >= contextWindow) {
    throw new SetupError(
      `models.${name}.maxOutputTokens leaves no room for input in a window of ${contextWindow} tokens.`,
      "Lower it, or set contextWindow.",
    );
  }
  const vision = !transcribes && (settings.vision ?? !TEXT_ONLY.test(`${provider} ${id}`));
  const stallMs = settings.stallTimeout ?? (provider === "openai-compatible" ? STALL_MS.other : STALL_MS.preset);
  const rates = pricing.price({ input: 1, cachedInput: 0, cacheWrite: 0, output: 1 });
  const model: Model = {
    ...common,
    ...pricing,
    name,
    provider,
    id,
    contextWindow,
    maxOutputTokens: outputIn(contextWindow),
    vision,
    transcribes,
    simulated: false,
    call: transcribes
      ? await transcriptionCall(endpoint, { stallMs, byTime: rates?.perMinute !== undefined })
      : await chatCall(endpoint, providerOptions, { maxOutputTokens: () => model.maxOutputTokens, vision, stallMs }),
    unknownOptions: transcribes ? [] : await unknownOptions(endpoint, providerOptions),
  };
  if (isLocalOllama(endpoint) && !transcribes) {
    const served = await ollamaWindow(endpoint, stallMs);
    model.askWindow = async (signal) => {
      const tokens = await served(signal);
      if (tokens) model.contextWindow = Math.min(tokens, settings.contextWindow ?? tokens);
      model.maxOutputTokens = Math.min(outputIn(model.contextWindow), model.contextWindow - 1);
      return tokens;
    };
  }
  return model;
}
