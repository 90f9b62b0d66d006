import { endpointOf } from "../endpoint.ts";
import type { ModelSettings } from "../settings.ts";
import { Connection } from "./connection.ts";
import { realtimePricing } from "./prices.ts";
import type { RealtimeModel } from "./realtime.ts";
import { type Units, UsageCount } from "./usage.ts";

const WINDOW = 128_000;
const OUTPUT_TOKENS = 4096;

/** Makes no request. Throws a `SetupError` if the model has no key or no price. */
export async function createRealtimeModel(name: string, settings: ModelSettings): Promise<RealtimeModel> {
  const endpoint = endpointOf(name, settings);
  const { price, contextWindow = WINDOW } = await realtimePricing(endpoint, settings);
  const { perMinute, transcription } = price();
  const units: Units = {
    byTime: perMinute !== undefined,
    transcription: transcription && (transcription.perMinute ? "time" : "tokens"),
    contextWindow,
  };
  const message = `${name} only speaks. Name it under "voice", not "model".`;
  return {
    name,
    provider: endpoint.provider,
    id: endpoint.id,
    contextWindow,
    maxOutputTokens: settings.maxOutputTokens ?? OUTPUT_TOKENS,
    vision: false,
    simulated: false,
    fallback: [],
    limit: {},
    price,
    call: async () => ({ parts: [], billed: false, failure: { kind: "permanent", message } }),
    worstUsage: (ms, options) => new UsageCount(units, options).worst(ms),
    async connect(options) {
      const connection = new Connection(endpoint, settings, units, options);
      await connection.open();
      return connection;
    },
  };
}
