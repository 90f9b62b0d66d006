import type { ModelPrice } from "@pydantic/genai-prices";
import { SetupError } from "../../base/errors.ts";
import type { Usage } from "../messages.ts";
import type { Endpoint } from "./failure.ts";
import type { Model, Price } from "./model.ts";
import { PROVIDERS } from "./providers.ts";
import type { ModelSettings } from "./settings.ts";

type Rates = Partial<Price>;

/** Above a tier's start, the whole call is charged at that tier. */
function rateAt(rate: ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof rate !== "object") return rate;
  return rate.tiers.findLast(({ start }) => inputTokens > start)?.price ?? rate.base;
}

function ratesIn(listed: ModelPrice, usage: Usage, transcribes: boolean): Rates {
  const rate = (key: string) => rateAt(listed[key], usage.input + usage.cachedInput + usage.cacheWrite);
  const perHour = transcribes ? (rate("input_audio_hours") ?? rate("audio_hours")) : undefined;
  if (perHour !== undefined) return { perMinute: perHour / 60 };
  return {
    input: (transcribes ? rate("input_audio_mtok") : undefined) ?? rate("input_mtok"),
    output: rate("output_mtok"),
    cachedInput: rate("cache_read_mtok"),
    cacheWrite: rate("cache_write_mtok"),
  };
}

/** A cache rate that nobody states is the input rate. */
function complete({ perMinute, ...rates }: Rates): Price | undefined {
  const unstated = perMinute === undefined ? undefined : 0;
  const { input = unstated, output = unstated } = rates;
  if (input === undefined || output === undefined) return undefined;
  const { cachedInput = input, cacheWrite = input } = rates;
  return { input, output, cachedInput, cacheWrite, ...(perMinute !== undefined && { perMinute }) };
}

async function listingOf({ id, baseUrl }: Endpoint, priceList: string | undefined) {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  // Never by the model's id alone: the same name costs something else on another server.
  const provider = findProvider(priceList ? { providerId: priceList } : { providerApiUrl: baseUrl });
  return () => (provider ? calcPrice({}, id, { providerId: provider.id }) : null);
}

/** Prices and the window, from the config and, where that leaves gaps, from the price library's bundled data. */
export async function pricingOf(
  endpoint: Endpoint,
  settings: ModelSettings,
  transcribes: boolean,
): Promise<{ price: Model["price"]; contextWindow?: number }> {
  const free =
    settings.provider === "ollama" && !/[:-]cloud$|\/\/ollama\.com/.test(`${endpoint.baseUrl} ${endpoint.id}`);
  const own: Rates = settings.price ?? (free ? { input: 0, output: 0 } : {});
  const { priceList } = PROVIDERS[settings.provider];
  const gaps = !complete(own) || !settings.contextWindow || (priceList && !(own.cachedInput && own.cacheWrite));
  const listing = gaps && !free ? await listingOf(endpoint, priceList) : () => null;

  const price = (usage: Usage) => {
    const listed = ratesIn(listing()?.model_price ?? {}, usage, transcribes);
    if (transcribes && complete(own)) return complete(own);
    // An agreed input rate scales the listed cache rates with it.
    const scale = own.input !== undefined && listed.input ? own.input / listed.input : 1;
    const cachedInput = listed.cachedInput && listed.cachedInput * scale;
    return complete({ ...listed, cachedInput, cacheWrite: listed.cacheWrite && listed.cacheWrite * scale, ...own });
  };
  const stated = price({ input: 1, cachedInput: 0, cacheWrite: 0, output: 1 });
  if (settings.price && (!stated || (!transcribes && own.perMinute !== undefined))) {
    throw new SetupError(
      `models.${endpoint.name}.price does not price this model.`,
      "Give input and output in dollars per million tokens; perMinute is only for a transcription model.",
    );
  }
  return { price, contextWindow: settings.contextWindow ?? listing()?.model.context_window ?? undefined };
}
