import { z } from "zod";
import { Dollars, Duration } from "../../base/units.ts";
import { PROVIDER_NAMES, PROVIDERS } from "./providers.ts";

type Environment = Record<string, string | undefined>;

const Count = z.number().int().positive();

/** One entry of `models:`. */
export const ModelSettings = z
  .strictObject({
    provider: z.enum(PROVIDER_NAMES),
    model: z.string().trim().min(1).optional(),
    baseUrl: z.url({ protocol: /^https?$/, error: "Write a full URL, such as http://127.0.0.1:11434/v1." }).optional(),
    apiKey: z.string().trim().optional(),
    description: z.string().optional(),
    contextWindow: Count.optional(),
    maxOutputTokens: Count.optional(),
    price: z
      .strictObject({ input: Dollars, output: Dollars, cachedInput: Dollars, cacheWrite: Dollars, perMinute: Dollars })
      .partial()
      .optional(),
    vision: z.boolean().optional(),
    transcription: z.boolean().optional(),
    fallback: z.union([z.string(), z.array(z.string())]).optional(),
    concurrency: Count.optional(),
    requestsPerMinute: Count.optional(),
    stallTimeout: Duration.optional(),
    providerOptions: z.record(z.string(), z.json()).optional(),
  })
  .superRefine(({ provider, model, baseUrl, contextWindow, maxOutputTokens }, context) => {
    const refuse = (key: string, message: string) => context.addIssue({ code: "custom", path: [key], message });
    if (!model && !defaultModelOf(provider)) refuse("model", "Name the model, as the server knows it.");
    if (!baseUrl && provider === "openai-compatible") {
      refuse("baseUrl", "Give the server's URL, such as http://127.0.0.1:8000/v1.");
    }
    if (contextWindow && maxOutputTokens && maxOutputTokens >= contextWindow) {
      refuse("maxOutputTokens", "This leaves no room for input. Make it smaller than contextWindow.");
    }
  });
export type ModelSettings = z.infer<typeof ModelSettings>;

const providerOf = (name: string) => Object.entries(PROVIDERS).find(([known]) => known === name)?.[1];

export const keyVariableOf = (provider: string): string | undefined => providerOf(provider)?.keys[0];
export const defaultModelOf = (provider: string): string | undefined => providerOf(provider)?.defaultModel;

/** The key that a model without `apiKey` uses. The settings loader fills it in, so that it is redacted like any other. */
export const usualKeyOf = (provider: string, env: Environment): string | undefined =>
  providerOf(provider)
    ?.keys.map((variable) => env[variable]?.trim())
    .find(Boolean);

/** The model to use when the config names none. */
export function modelFromEnvironment(env: Environment): z.input<typeof ModelSettings> | undefined {
  for (const provider of PROVIDER_NAMES) {
    const apiKey = usualKeyOf(provider, env);
    if (apiKey) return { provider, model: defaultModelOf(provider), apiKey };
  }
  const host = env.OLLAMA_HOST?.trim();
  if (!host) return undefined;
  return { provider: "ollama", model: env.OLLAMA_MODEL?.trim() || defaultModelOf("ollama"), baseUrl: ollamaUrl(host) };
}

/** OLLAMA_HOST is also Ollama's listening address, so it may lack a scheme, a host or a port. */
function ollamaUrl(host: string): string {
  const bare = host.replace(/\/+$/, "").replace(/\/v1$/, "");
  const url = bare.includes("://") ? bare : `http://${bare}${/:\d+(\/|$)/.test(bare) ? "" : ":11434"}`;
  return `${url.replace(/\/\/(0\.0\.0\.0)?(?=:|$)/, "//127.0.0.1")}/v1`;
}
