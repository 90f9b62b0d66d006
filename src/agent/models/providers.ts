/** A request format. "compatible" is Chat Completions, and "bedrock" is Converse. */
export type Wire = "anthropic" | "openai" | "google" | "bedrock" | "compatible";

type Location = "baseUrl" | "region" | "project";

interface Cloud {
  /** The setting from which its address is made. */
  needs: Location;
  /** The usual variables for its settings, the preferred one first. */
  variables: Partial<Record<Location, string[]>>;
  /** The usual variable for each key of `credentials`. */
  credentials: Record<string, string>;
}

interface Provider {
  wire: Wire;
  baseUrl?: string;
  /** The usual variables for its key, the preferred one first. */
  keys: string[];
  defaultModel?: string;
  /** Its id in the price library. */
  priceList?: string;
  /** A cloud can also be used without a key, by its own kind of sign-in. */
  cloud?: Cloud;
}

const providers = {
  anthropic: {
    wire: "anthropic",
    baseUrl: "https://api.anthropic.com/v1",
    keys: ["ANTHROPIC_API_KEY"],
    defaultModel: "claude-sonnet-4-6",
    priceList: "anthropic",
  },
  openai: {
    wire: "openai",
    baseUrl: "https://api.openai.com/v1",
    keys: ["OPENAI_API_KEY"],
    defaultModel: "gpt-5.4",
    priceList: "openai",
  },
  google: {
    wire: "google",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    keys: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    defaultModel: "gemini-3.5-flash",
    priceList: "google",
  },
  openrouter: {
    wire: "compatible",
    baseUrl: "https://openrouter.ai/api/v1",
    keys: ["OPENROUTER_API_KEY"],
    defaultModel: "anthropic/claude-sonnet-4.6",
    priceList: "openrouter",
  },
  deepseek: {
    wire: "compatible",
    baseUrl: "https://api.deepseek.com/v1",
    keys: ["DEEPSEEK_API_KEY"],
    defaultModel: "deepseek-v4-flash",
    priceList: "deepseek",
  },
  dashscope: {
    wire: "compatible",
    baseUrl: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    keys: ["DASHSCOPE_API_KEY"],
    defaultModel: "qwen-plus",
  },
  // Its Anthropic-style endpoint keeps thinking apart from the answer; the other puts <think> tags in the text.
  minimax: {
    wire: "anthropic",
    baseUrl: "https://api.minimax.io/anthropic/v1",
    keys: ["MINIMAX_API_KEY"],
    defaultModel: "MiniMax-M2.7",
    priceList: "minimax",
  },
  xai: { wire: "compatible", baseUrl: "https://api.x.ai/v1", keys: ["XAI_API_KEY"], priceList: "x-ai" },
  azure: {
    wire: "openai",
    keys: ["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"],
    priceList: "azure",
    cloud: {
      needs: "baseUrl",
      variables: { baseUrl: ["AZURE_OPENAI_ENDPOINT"] },
      credentials: { tenantId: "AZURE_TENANT_ID", clientId: "AZURE_CLIENT_ID", clientSecret: "AZURE_CLIENT_SECRET" },
    },
  },
  bedrock: {
    wire: "bedrock",
    keys: ["AWS_BEARER_TOKEN_BEDROCK"],
    priceList: "aws",
    cloud: {
      needs: "region",
      variables: { region: ["AWS_REGION", "AWS_DEFAULT_REGION"], baseUrl: ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] },
      credentials: {
        accessKeyId: "AWS_ACCESS_KEY_ID",
        secretAccessKey: "AWS_SECRET_ACCESS_KEY",
        sessionToken: "AWS_SESSION_TOKEN",
        profile: "AWS_PROFILE",
      },
    },
  },
  vertex: {
    wire: "google",
    keys: ["GOOGLE_VERTEX_API_KEY"],
    priceList: "google",
    cloud: {
      needs: "project",
      variables: {
        project: ["GOOGLE_VERTEX_PROJECT", "GOOGLE_CLOUD_PROJECT"],
        region: ["GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION"],
      },
      credentials: { keyFile: "GOOGLE_APPLICATION_CREDENTIALS" },
    },
  },
  ollama: { wire: "compatible", baseUrl: "http://127.0.0.1:11434/v1", keys: [], defaultModel: "qwen3" },
  "openai-compatible": { wire: "compatible", keys: [] },
  demo: { wire: "compatible", keys: [], defaultModel: "demo" },
} satisfies Record<string, Provider>;

export type ProviderName = keyof typeof providers;
export const PROVIDERS: Record<ProviderName, Provider> = providers;
export const PROVIDER_NAMES = Object.keys(providers) as [ProviderName, ...ProviderName[]];
