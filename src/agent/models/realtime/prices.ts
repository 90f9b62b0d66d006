import type { ModelPrice } from "@pydantic/genai-prices";
import { SetupError } from "../../../base/errors.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Price } from "../model.ts";
import { listingOf, rateAt } from "../prices.ts";
import { PROVIDERS } from "../providers.ts";
import type { ModelSettings } from "../settings.ts";
import { transcriberOf } from "./openai-dialects.ts";

type Stated = NonNullable<ModelSettings["price"]>;

const NO_TOKENS = { input: 0, output: 0, cachedInput: 0, cacheWrite: 0 };

function ratesIn(listed: ModelPrice = {}): Stated {
  const rate = (key: string) => rateAt(listed[key], 0);
  const perHour = rate("audio_hours") ?? rate("input_audio_hours");
  if (perHour) return { perMinute: perHour / 60, perMessage: (rate("input_text_messages_kcount") ?? 0) / 1000 };
  return {
    input: rate("input_mtok"),
    output: rate("output_mtok"),
    cachedInput: rate("cache_read_mtok"),
    audioInput: rate("input_audio_mtok"),
    audioOutput: rate("output_audio_mtok"),
    cachedAudioInput: rate("cache_audio_read_mtok"),
  };
}

/** Undefined unless audio costs something. A price in the config chooses the unit. */
function completed(own: Stated, listed: Stated): Price | undefined {
  const { input, output, audioInput, audioOutput, ...rest } = { ...listed, ...own };
  const perMinute = own.perMinute ?? (own.audioInput === undefined ? listed.perMinute : undefined);
  if (perMinute !== undefined) return perMinute ? { ...NO_TOKENS, perMinute, perMessage: rest.perMessage } : undefined;
  if (input === undefined || output === undefined || !audioInput || !audioOutput) return undefined;
  const audio = { input: audioInput, output: audioOutput, cachedInput: rest.cachedAudioInput ?? audioInput };
  return { input, output, cachedInput: rest.cachedInput ?? input, cacheWrite: input, audio };
}

async function transcriptionPrice(endpoint: Endpoint, settings: ModelSettings): Promise<Price["transcription"]> {
  const id = transcriberOf(settings);
  const listing = await listingOf({ ...endpoint, id }, PROVIDERS.openai.priceList);
  const {
    perMinute = 0,
    output = 0,
    input: textInput = 0,
    audioInput: input = textInput,
  } = ratesIn(listing()?.model_price);
  if (perMinute || input) return { input, output, perMinute };
  throw new SetupError(
    `models.${endpoint.name} would transcribe with ${id}, whose price is unknown.`,
    "Take the transcription model out of its providerOptions, or name one such as gpt-4o-transcribe.",
  );
}

/** The price in the provider's own unit, from the config or else the price library. It refuses a model that has none. */
export async function realtimePricing(endpoint: Endpoint, settings: ModelSettings) {
  const listing = await listingOf(endpoint, PROVIDERS[endpoint.provider].priceList);
  const current = () => completed(settings.price ?? {}, ratesIn(listing()?.model_price));
  const first = current();
  if (!first) {
    throw new SetupError(
      `The price of audio on ${endpoint.id} is unknown or zero, and audio is never counted as free.`,
      `Set models.${endpoint.name}.price in dollars per million tokens, as in { input: 4, output: 16, audioInput: 32, audioOutput: 64 }, or by time, as in { perMinute: 0.08 }.`,
    );
  }
  const isTranscribedApart = endpoint.provider === "openai" && !first.perMinute;
  const transcription = isTranscribedApart ? await transcriptionPrice(endpoint, settings) : undefined;
  return {
    price: (): Price => ({ ...(current() ?? first), ...(transcription && { transcription }) }),
    contextWindow: settings.contextWindow ?? listing()?.model.context_window ?? undefined,
  };
}
