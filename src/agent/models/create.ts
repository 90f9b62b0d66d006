import { SetupError } from "../../base/errors.ts";
import { chatCall } from "./chat.ts";
import { dialectOf } from "./dialects.ts";
import type { Endpoint } from "./failure.ts";
import type { Model } from "./model.ts";
import { pricingOf } from "./prices.ts";
import { PROVIDERS } from "./providers.ts";
import { type ModelSettings, usualKeyOf } from "./settings.ts";
import { transcriptionCall } from "./transcribe.ts";

const OUTPUT_TOKENS = 8192;
/** For a model that neither the config nor the price library knows. */
const WINDOW = { hosted: 128_000, own: 32_768 };
/** Hosted models think in silence, and Ollama first loads its weights. */
const STALL_MS = { preset: 300_000, other: 60_000 };

function endpointOf(name: string, settings: ModelSettings): Endpoint {
  const { provider } = settings;
  const preset = PROVIDERS[provider];
  const apiKey = settings.apiKey || usualKeyOf(provider, process.env);
  if (!apiKey && preset.keys.length && !settings.baseUrl) {
    throw new SetupError(`The model "${name}" has no API key.`, `Set ${preset.keys[0]}, or models.${name}.apiKey.`);
  }
  const id = settings.model ?? preset.defaultModel;
  const written = settings.baseUrl ?? preset.baseUrl;
  if (!id || !written) throw new SetupError(`models.${name} is incomplete.`, "Give its model and baseUrl.");
  const baseUrl = written.replace(/\/+$/, "").replace(/\/chat\/completions$/, "");
  // A preset's address is often written without the version that its API needs.
  const bare = preset.baseUrl && new URL(baseUrl).pathname === "/";
  return { name, provider, id, apiKey, baseUrl: bare ? baseUrl + new URL(preset.baseUrl ?? "").pathname : baseUrl };
}

function seesImages({ provider, id }: Endpoint): boolean {
  if (provider === "dashscope") return /vl|omni|qvq/i.test(id);
  return provider !== "deepseek" && provider !== "minimax";
}

/** Loads all that a call needs, so that the first one is as quick as the rest. It makes no request. */
export async function createModel(name: string, settings: ModelSettings): Promise<Model> {
  const common = {
    description: settings.description,
    fallback: [settings.fallback ?? []].flat(),
    limit: { concurrent: settings.concurrency, perMinute: settings.requestsPerMinute },
  };
  if (settings.provider === "demo") return { ...(await import("./demo.ts")).demoModel(name), ...common };

  const endpoint = endpointOf(name, settings);
  const preset = PROVIDERS[settings.provider];
  const transcribes = settings.transcription ?? /whisper|transcribe/i.test(endpoint.id);
  const pricing = await pricingOf(endpoint, settings, transcribes);
  const { price, contextWindow = preset.keys.length ? WINDOW.hosted : WINDOW.own } = pricing;
  const maxOutputTokens = settings.maxOutputTokens ?? Math.min(OUTPUT_TOKENS, Math.ceil(contextWindow / 4));
  if (maxOutputTokens >= contextWindow) {
    throw new SetupError(
      `models.${name}.maxOutputTokens leaves no room for input in a window of ${contextWindow} tokens.`,
      "Lower it, or set contextWindow.",
    );
  }
  const vision = !transcribes && (settings.vision ?? seesImages(endpoint));
  const stallMs = settings.stallTimeout ?? (preset.baseUrl ? STALL_MS.preset : STALL_MS.other);
  const rates = price({ input: 1, cachedInput: 0, cacheWrite: 0, output: 1 });
  const call = transcribes
    ? transcriptionCall(endpoint, { stallMs, byTime: rates?.perMinute !== undefined })
    : chatCall(endpoint, await dialectOf(preset.wire, endpoint, settings.providerOptions ?? {}), {
        maxOutputTokens,
        vision,
        stallMs,
      });
  const { provider, id } = endpoint;
  return {
    ...common,
    name,
    provider,
    id,
    contextWindow,
    maxOutputTokens,
    vision,
    transcribes,
    simulated: false,
    price,
    call,
  };
}
