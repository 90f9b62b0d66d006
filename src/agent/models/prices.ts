import type { ModelPrice } from "@pydantic/genai-prices";
import { z } from "zod";
import { SetupError } from "../../base/errors.ts";
import type { Usage } from "../messages.ts";
import type { Endpoint } from "./endpoint.ts";
import { optional } from "./json.ts";
import { costOf, type Model, type Price } from "./model.ts";
import { PROVIDERS } from "./providers.ts";
import { STANDARD_TIER, TIER_FACTORS } from "./quirks.ts";
import type { ModelSettings } from "./settings.ts";

type Rates = Partial<Price>;

const Lifetime = optional(z.object({ ttl: optional(z.string()) }));
const Name = optional(z.string());
/** The `providerOptions` that change the price. They are assumed until a reply says what applied. */
const Asked = z
  .object({ serviceTier: Name, service_tier: Name, speed: Name, cacheControl: Lifetime, cache_control: Lifetime })
  .transform((asked) => ({
    tier: asked.serviceTier ?? asked.service_tier ?? asked.speed,
    hourCache: (asked.cacheControl ?? asked.cache_control)?.ttl === "1h",
  }));

export const isLocalOllama = ({ provider, baseUrl, id }: Endpoint): boolean =>
  provider === "ollama" && !/[:-]cloud$|\/\/ollama\.com/.test(`${baseUrl} ${id}`);

/** Above a tier's start, the whole call is charged at that tier. */
export function rateAt(rate: ModelPrice[string], inputTokens: number): number | undefined {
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

const scaled = (price: Price, factor: number): Price => ({
  ...price,
  input: price.input * factor,
  output: price.output * factor,
  cachedInput: price.cachedInput * factor,
  cacheWrite: price.cacheWrite * factor,
});

/** The rates at which a call comes to the cost that the provider stated. */
function ratesFor(cost: number, usage: Usage, known: Price | undefined): Price {
  const shape = known && costOf(usage, known) ? known : { input: 1, output: 1, cachedInput: 1, cacheWrite: 1 };
  // `costOf` rounds, so it is given the rates multiplied by a million.
  return scaled(shape, (cost * 1e6) / (costOf(usage, scaled(shape, 1e6)) || 1));
}

export async function listingOf({ id, baseUrl }: Endpoint, priceList: string | undefined) {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  // Never by the model's id alone: the same name costs something else on another server.
  const providers = [findProvider({ providerApiUrl: baseUrl }), priceList && findProvider({ providerId: priceList })];
  // These suffixes of OpenRouter's choose a route, not a model.
  const model = id.replace(/:(nitro|floor|exacto|online)$/, "");
  return () => {
    for (const provider of providers) {
      const listing = provider && calcPrice({}, model, { providerId: provider.id });
      if (listing) return listing;
    }
    return null;
  };
}

/** Prices and the window, from the config and, where that leaves gaps, from the price library's bundled data. */
export async function pricingOf(
  endpoint: Endpoint,
  settings: ModelSettings,
  transcribes: boolean,
): Promise<Pick<Model, "price" | "isPriceEstimated"> & { contextWindow?: number }> {
  const free = isLocalOllama(endpoint);
  const own: Rates = settings.price ?? (free ? { input: 0, output: 0 } : {});
  const { priceList } = PROVIDERS[settings.provider];
  const gaps = !complete(own) || !settings.contextWindow || (priceList && !(own.cachedInput && own.cacheWrite));
  const listing = gaps && !free ? await listingOf(endpoint, priceList) : () => null;

  const standard = (usage: Usage) => {
    const listed = ratesIn(listing()?.model_price ?? {}, usage, transcribes);
    if (transcribes && complete(own)) return complete(own);
    // An agreed input rate scales the listed cache rates with it.
    const scale = own.input !== undefined && listed.input ? own.input / listed.input : 1;
    const cachedInput = listed.cachedInput && listed.cachedInput * scale;
    return complete({ ...listed, cachedInput, cacheWrite: listed.cacheWrite && listed.cacheWrite * scale, ...own });
  };
  const asked = Asked.parse(settings.providerOptions ?? {});
  /** A price from the config is taken to be that of the tier which the config asks for. */
  const tierOf = ({ billing }: Usage) => {
    const tier = billing?.tier ?? asked.tier;
    return !tier || STANDARD_TIER.test(tier) || complete(own) ? undefined : tier;
  };
  const expected = (usage: Usage) => {
    const rates = standard(usage);
    if (!rates) return undefined;
    const forAnHour = usage.billing?.hourCacheWrite ?? (asked.hourCache ? usage.cacheWrite : 0);
    // Anthropic charges twice the input rate for what it keeps for an hour.
    if (forAnHour && usage.cacheWrite && own.cacheWrite === undefined) {
      rates.cacheWrite += (2 * rates.input - rates.cacheWrite) * Math.min(1, forAnHour / usage.cacheWrite);
    }
    const tier = tierOf(usage);
    const factor = tier && TIER_FACTORS.find(([pattern]) => pattern.test(`${tier} ${endpoint.id}`))?.[1];
    return factor ? scaled(rates, factor) : rates;
  };
  const price = (usage: Usage) => {
    const known = expected(usage);
    const cost = usage.billing?.cost;
    // Relays fill in zero for a cost that they do not know, so a known price wins over that.
    return cost === undefined || (cost === 0 && known) ? known : ratesFor(cost, usage, known);
  };
  const isPriceEstimated = (usage: Usage) => !usage.billing?.cost && tierOf(usage) !== undefined;

  const stated = price({ input: 1, cachedInput: 0, cacheWrite: 0, output: 1 });
  if (settings.price && (!stated || (!transcribes && own.perMinute !== undefined))) {
    throw new SetupError(
      `models.${endpoint.name}.price does not price this model.`,
      "Give input and output in dollars per million tokens; perMinute is only for a transcription model or a realtime one.",
    );
  }
  return {
    price,
    isPriceEstimated,
    contextWindow: settings.contextWindow ?? listing()?.model.context_window ?? undefined,
  };
}
