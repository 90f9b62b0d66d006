export interface Provider {
  /** Whose request format it speaks. */
  wire: "anthropic" | "openai" | "google" | "compatible";
  baseUrl?: string;
  /** The usual variables for its key, the preferred one first. */
  keys: string[];
  defaultModel?: string;
  /** Its id in the price library. */
  priceList?: string;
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
  ollama: { wire: "compatible", baseUrl: "http://127.0.0.1:11434/v1", keys: [], defaultModel: "qwen3" },
  "openai-compatible": { wire: "compatible", keys: [] },
  demo: { wire: "compatible", keys: [], defaultModel: "demo" },
} satisfies Record<string, Provider>;

export type ProviderName = keyof typeof providers;
export const PROVIDERS: Record<ProviderName, Provider> = providers;
export const PROVIDER_NAMES = Object.keys(providers) as [ProviderName, ...ProviderName[]];
