import { SetupError } from "../../base/errors.ts";
import { PROVIDERS, type ProviderName, type Wire } from "./providers.ts";
import { type ModelSettings, withEnvironment } from "./settings.ts";

/** One entry of `models:`, with its defaults filled in. */
export interface Endpoint extends Pick<ModelSettings, "apiKey" | "headers" | "region" | "project" | "credentials"> {
  name: string;
  provider: ProviderName;
  wire: Wire;
  id: string;
  baseUrl: string;
  /** The query of the configured address, which goes with every request. */
  query: string;
}

const isClaude = (id: string) => /claude|anthropic/i.test(id);

function vertexUrl({ region = "global", project, apiKey }: ModelSettings, id: string): string | undefined {
  if (apiKey && !isClaude(id)) return "https://aiplatform.googleapis.com/v1/publishers/google";
  if (!project) return undefined;
  const regional = ["us", "eu"].includes(region) ? `aiplatform.${region}.rep` : `${region}-aiplatform`;
  const root = `https://${region === "global" ? "aiplatform" : regional}.googleapis.com`;
  const place = `projects/${project}/locations/${region}/publishers`;
  return isClaude(id) ? `${root}/v1/${place}/anthropic/models` : `${root}/v1beta1/${place}/google`;
}

function addressOf(name: string, settings: ModelSettings, id: string): URL {
  const { provider, region } = settings;
  const written =
    settings.baseUrl ??
    PROVIDERS[provider].baseUrl ??
    (provider === "bedrock" && region ? `https://bedrock-runtime.${region}.amazonaws.com` : undefined) ??
    (provider === "vertex" ? vertexUrl(settings, id) : undefined);
  if (written && URL.canParse(written)) return new URL(written);
  const key = PROVIDERS[provider].cloud?.needs ?? "baseUrl";
  const variable = PROVIDERS[provider].cloud?.variables[key]?.[0];
  throw new SetupError(
    `models.${name} has no valid ${key}.`,
    `Set models.${name}.${key}${variable ? `, or ${variable}` : ""}.`,
  );
}

function wireOf(provider: ProviderName, id: string, path: string): Wire {
  if (["bedrock", "vertex"].includes(provider) && isClaude(id)) return "anthropic";
  // Azure's older addresses name one deployment, and serve only Chat Completions.
  return provider === "azure" && path.includes("/deployments/") ? "compatible" : PROVIDERS[provider].wire;
}

export function endpointOf(name: string, written: ModelSettings): Endpoint {
  const settings = withEnvironment(written, process.env);
  const { provider, apiKey, headers, region, project, credentials } = settings;
  const preset = PROVIDERS[provider];
  if (!apiKey && preset.keys.length && !preset.cloud && !settings.baseUrl) {
    throw new SetupError(`The model "${name}" has no API key.`, `Set ${preset.keys[0]}, or models.${name}.apiKey.`);
  }
  const id = settings.model ?? preset.defaultModel;
  if (!id) throw new SetupError(`models.${name} names no model.`, `Set models.${name}.model.`);
  const url = addressOf(name, settings, id);
  let path = url.pathname.replace(/\/+$/, "").replace(/\/(chat\/completions|responses|audio\/transcriptions)$/, "");
  // An address is often written without the version that its API needs.
  if (!path && preset.baseUrl) path = new URL(preset.baseUrl).pathname;
  if (provider === "azure" && ["", "/openai"].includes(path)) path = "/openai/v1";
  const query = url.search;
  const baseUrl = Object.assign(url, { pathname: path, search: "", hash: "" }).href.replace(/\/$/, "");
  const wire = wireOf(provider, id, path);
  return {
    name,
    provider,
    wire,
    id,
    baseUrl,
    query,
    apiKey: apiKey || undefined,
    headers,
    region,
    project,
    credentials,
  };
}
