import { z } from "zod";
import { Dollars, Duration } from "../../base/units.ts";
import { isRealtime, REALTIME_IDS } from "./choices.ts";
import { PROVIDER_NAMES, PROVIDERS } from "./providers.ts";

type Environment = Record<string, string | undefined>;

const Count = z.number().int().positive();

const Text = z.string().trim().min(1);
const Headers = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "A header's name holds only letters, digits and hyphens."),
  z.string().regex(/^[\t -~]*$/, "A header's value is one line of ASCII."),
);
/** These become part of a host name or a path. */
const Slug = z.string().regex(/^[\w.:-]+$/, "Write only the name, such as eu-central-1.");

const REALTIME_RATES = { audioInput: Dollars, audioOutput: Dollars, cachedAudioInput: Dollars, perMessage: Dollars };

/** One entry of `models:`. */
export const ModelSettings = z
  .strictObject({
    provider: z.enum(PROVIDER_NAMES),
    model: z.string().trim().min(1).optional(),
    baseUrl: z.url({ protocol: /^https?$/, error: "Write a full URL, such as http://127.0.0.1:11434/v1." }).optional(),
    apiKey: z.string().trim().optional(),
    headers: Headers.optional(),
    region: Slug.optional(),
    project: Slug.optional(),
    credentials: z
      .strictObject({
        tenantId: Text,
        clientId: Text,
        clientSecret: Text,
        accessKeyId: Text,
        secretAccessKey: Text,
        sessionToken: Text,
        profile: Text,
        keyFile: Text,
      })
      .partial()
      .optional(),
    description: z.string().optional(),
    contextWindow: Count.optional(),
    maxOutputTokens: Count.optional(),
    price: z
      .strictObject({
        input: Dollars,
        output: Dollars,
        cachedInput: Dollars,
        cacheWrite: Dollars,
        perMinute: Dollars,
        ...REALTIME_RATES,
      })
      .partial()
      .optional(),
    vision: z.boolean().optional(),
    transcription: z.boolean().optional(),
    realtime: z.boolean().optional(),
    voice: Text.optional(),
    fallback: z.union([z.string(), z.array(z.string())]).optional(),
    concurrency: Count.optional(),
    requestsPerMinute: Count.optional(),
    stallTimeout: Duration.optional(),
    providerOptions: z.record(z.string(), z.json()).optional(),
  })
  .superRefine((entry, context) => {
    const { provider, model, baseUrl, contextWindow, maxOutputTokens, region, project, credentials = {} } = entry;
    const refuse = (key: string, message: string) => context.addIssue({ code: "custom", path: [key], message });
    if (!model && !defaultModelOf(provider)) refuse("model", "Name the model, as the server knows it.");
    if (!baseUrl && provider === "openai-compatible") {
      refuse("baseUrl", "Give the server's URL, such as http://127.0.0.1:8000/v1.");
    }
    const { cloud } = PROVIDERS[provider];
    for (const [key, value] of Object.entries({ region, project })) {
      if (value && !(key in (cloud?.variables ?? {}))) refuse(key, `${provider} takes no ${key}. Remove it.`);
    }
    const foreign = Object.keys(credentials).filter((key) => !cloud?.credentials[key]);
    if (foreign.length) refuse("credentials", `${provider} takes no ${foreign.join(" or ")}. Remove it.`);
    if (Boolean(credentials.accessKeyId) !== Boolean(credentials.secretAccessKey)) {
      refuse("credentials", "Give accessKeyId and secretAccessKey together.");
    }
    const speakers = [...Object.keys(REALTIME_IDS), "openai-compatible"];
    if (entry.realtime && !speakers.includes(provider)) {
      refuse("realtime", `Threadhand speaks no realtime protocol with ${provider}. Use one of ${speakers.join(", ")}.`);
    }
    const forSpeech = entry.voice ? "voice" : Object.keys(entry.price ?? {}).find((key) => key in REALTIME_RATES);
    if (forSpeech && !isRealtime(entry)) {
      refuse(
        entry.voice ? "voice" : "price",
        `Only a realtime model takes ${forSpeech}. Remove it, or add \`realtime: true\`.`,
      );
    }
    if (contextWindow && maxOutputTokens && maxOutputTokens >= contextWindow) {
      refuse("maxOutputTokens", "This leaves no room for input. Make it smaller than contextWindow.");
    }
  });
export type ModelSettings = z.infer<typeof ModelSettings>;

const providerOf = (name: string) => Object.entries(PROVIDERS).find(([known]) => known === name)?.[1];

/** Undefined for a provider that can do without a key. */
export const keyVariableOf = (provider: string): string | undefined =>
  providerOf(provider)?.cloud ? undefined : providerOf(provider)?.keys[0];
export const defaultModelOf = (provider: string): string | undefined => providerOf(provider)?.defaultModel;

const firstSet = (variables: string[] = [], env: Environment) =>
  variables.map((variable) => env[variable]?.trim()).find(Boolean);

/** Fills in what the usual variables give. The settings loader does so, so that their secrets are redacted like any other. */
export function withEnvironment(written: ModelSettings, env: Environment): ModelSettings {
  const { keys, cloud } = PROVIDERS[written.provider];
  const valuesOf = (variables: Record<string, string | string[]> = {}) =>
    Object.fromEntries(
      Object.entries(variables)
        .map(([key, names]) => [key, firstSet([names].flat(), env)])
        .filter(([, value]) => value),
    );
  const settings: ModelSettings = { ...valuesOf(cloud?.variables), ...written };
  // A key or credentials in the config are never mixed with those in the environment.
  if (written.apiKey || written.credentials) return settings;
  const apiKey = firstSet(keys, env);
  if (apiKey) return { ...settings, apiKey };
  const credentials = valuesOf(cloud?.credentials);
  return Object.keys(credentials).length ? { ...settings, credentials } : settings;
}

export const secretsOfModel = ({ credentials = {} }: ModelSettings): string[] =>
  [credentials.clientSecret, credentials.accessKeyId, credentials.secretAccessKey, credentials.sessionToken].flatMap(
    (secret) => secret ?? [],
  );

/** The model to use when the config names none. */
export function modelFromEnvironment(env: Environment): z.input<typeof ModelSettings> | undefined {
  for (const provider of PROVIDER_NAMES) {
    const apiKey = firstSet(PROVIDERS[provider].keys, env);
    if (apiKey && defaultModelOf(provider)) return { provider, model: defaultModelOf(provider), apiKey };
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
