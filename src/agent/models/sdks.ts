import type { JSONObject, LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { chatCompletionsBody, chatUsage } from "./chat-completions.ts";
import { azure, bedrock, entraTokens, vertex } from "./clouds.ts";
import type { Endpoint } from "./endpoint.ts";
import type { QuirkName } from "./quirks.ts";

/** `providerOptions` under the key that this format's SDK reads. */
export const optionsFor = ({ wire }: Endpoint, options: JSONObject): SharedV3ProviderOptions => ({
  [wire === "compatible" ? "chat" : wire]: options,
});

/** Adds the key to the requests that no provider's own package makes. The operator's `headers` win over it. */
export async function withKey(endpoint: Endpoint, send: typeof fetch): Promise<typeof fetch> {
  const { provider, apiKey } = endpoint;
  const entra = provider === "azure" && !apiKey ? await entraTokens(endpoint) : undefined;
  return async (url, init) => {
    const headers = new Headers(init?.headers);
    if (entra) headers.set("authorization", `Bearer ${await entra()}`);
    else if (apiKey && provider === "azure") headers.set("api-key", apiKey);
    else if (apiKey) headers.set("authorization", `Bearer ${apiKey}`);
    for (const [name, value] of Object.entries(endpoint.headers ?? {})) headers.set(name, value);
    return send(url, { ...init, headers });
  };
}

/** Loads only the SDK of this provider. `quirks` may grow later, and is read at each call. */
export async function sdkOf(
  endpoint: Endpoint,
  send: typeof fetch,
  quirks: ReadonlySet<QuirkName>,
): Promise<LanguageModelV3> {
  const { provider, wire, id, baseUrl, apiKey = "none" } = endpoint;
  if (wire === "compatible") {
    const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
    return createOpenAICompatible({
      name: "chat",
      baseURL: baseUrl,
      fetch: await withKey(endpoint, send),
      includeUsage: true,
      convertUsage: chatUsage,
      transformRequestBody: (body) => chatCompletionsBody(body, quirks),
    }).chatModel(id);
  }
  if (provider === "azure") return azure(endpoint, send);
  if (provider === "bedrock") return bedrock(endpoint, send);
  if (provider === "vertex") return vertex(endpoint, send);
  const settings = { baseURL: baseUrl, apiKey, fetch: send };
  if (wire === "anthropic") return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(id);
  if (wire === "openai") return (await import("@ai-sdk/openai")).createOpenAI(settings).responses(id);
  return (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings)(id);
}
