import { afterEach, expect, test, vi } from "vitest";
import { estimateTokens, likelyUsage, worstCase } from "../../../src/agent/models/estimate.ts";
import { costOf } from "../../../src/agent/models/model.ts";
import { modelFromEnvironment } from "../../../src/agent/models/settings.ts";
import { toNano } from "../../../src/base/money.ts";
import { ask, KEY, modelOf, playback } from "./support.ts";

const usage = (input: number) => ({ input, cachedInput: 0, cacheWrite: 0, output: 0 });
const sonnet = { provider: "anthropic", model: "claude-sonnet-4-5", apiKey: KEY };
const own = { provider: "openai-compatible", model: "gpt-4o", baseUrl: "http://127.0.0.1:1/v1" };

afterEach(() => void vi.unstubAllEnvs());

test("a known model gets its window and its prices, tier by tier", async () => {
  const model = await modelOf(sonnet);
  expect(model).toMatchObject({ contextWindow: 200_000, maxOutputTokens: 8192, vision: true });
  expect(model.price(usage(200_000))).toEqual({ input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 });
  expect(model.price({ ...usage(1), cachedInput: 200_000 })).toMatchObject({ input: 6, output: 22.5 });
});

test.for(["anthropic", "openai", "google", "openrouter", "deepseek", "minimax"])(
  "%s's default model is priced",
  async (provider) => {
    expect((await modelOf({ provider, apiKey: KEY })).price(usage(1)).output).toBeGreaterThan(0);
  },
);

test("the config's prices win, and its gaps are filled", async () => {
  const agreed = await modelOf({ ...sonnet, contextWindow: 8000, price: { input: "$1.50" } });
  expect(agreed.price(usage(1))).toEqual({ input: 1.5, output: 15, cachedInput: 0.15, cacheWrite: 1.875 });
  expect(agreed.maxOutputTokens).toBe(2000);
  const plain = await modelOf({ ...own, price: { input: 1, output: 2 } });
  expect(plain.price(usage(1))).toEqual({ input: 1, output: 2, cachedInput: 1, cacheWrite: 1 });
});

test("a familiar name on an unknown server is unpriced, and local Ollama is free", async () => {
  expect((await modelOf(own)).price(usage(1))).toBeUndefined();
  expect((await modelOf({ provider: "ollama" })).price(usage(1)).output).toBe(0);
  expect((await modelOf({ provider: "ollama", model: "gpt-oss:120b-cloud" })).price(usage(1))).toBeUndefined();
});

test.for([
  [{ provider: "openai" }, "Set OPENAI_API_KEY"],
  [{ ...own, baseUrl: undefined }, "Give the server's URL"],
  [{ ...own, baseUrl: "localhost:8000" }, "Write a full URL"],
  [{ ...own, price: { input: 1 } }, "Give input and output"],
  [{ ...own, price: { perMinute: 1 } }, "only for a transcription model"],
  [{ ...sonnet, providerOptions: { thinking: "yes" } }, "providerOptions has a value"],
  [{ ...own, headers: { "x-team": "a\r\nb" } }, "one line"],
  [{ ...own, region: "eu-central-1" }, "takes no region"],
  [{ provider: "bedrock", model: "m", region: "x/y" }, "only the name"],
  [{ provider: "bedrock", model: "m", credentials: { accessKeyId: "a" } }, "together"],
  [{ ...sonnet, maxOutputTokens: 300_000 }, "no room for input"],
])("%j is refused", async ([settings, fix]) => {
  vi.stubEnv("OPENAI_API_KEY", "");
  await expect(async () => modelOf(settings)).rejects.toThrow(fix);
});

test.for([
  [{ provider: "openai", providerOptions: { reasoning_effort: "low", store: true } }, ["reasoning_effort"]],
  [{ ...sonnet, providerOptions: { thinking: { type: "enabled", budget_tokens: 2000 } } }, ["thinking.budget_tokens"]],
  [{ provider: "google", providerOptions: { labels: { team: "ops" }, thinking: { level: 1 } } }, ["thinking"]],
  [{ ...own, providerOptions: { top_k: 3, chat_template_kwargs: { enable_thinking: false } } }, []],
])("the ignored options of %j are named", async ([settings, unknown]) => {
  expect((await modelOf({ apiKey: KEY, ...settings })).unknownOptions).toEqual(unknown);
});

test.for([
  ["qwen3.6-plus", true],
  ["qwen-vl-max", true],
  ["qwen-plus", false],
])("vision for %s is %s", async ([model, vision]) => {
  expect((await modelOf({ provider: "dashscope", model, apiKey: KEY })).vision).toBe(vision);
});

test("the environment chooses a model: a key first, then Ollama", () => {
  expect(modelFromEnvironment({ OPENAI_API_KEY: " " })).toBeUndefined();
  expect(modelFromEnvironment({ GOOGLE_API_KEY: KEY, OLLAMA_HOST: "box" })).toMatchObject({
    provider: "google",
    apiKey: KEY,
  });
  expect(
    ["box", "0.0.0.0", ":8080", "https://box/v1/"].map((OLLAMA_HOST) => modelFromEnvironment({ OLLAMA_HOST }).baseUrl),
  ).toEqual(["http://box:11434/v1", "http://127.0.0.1:11434/v1", "http://127.0.0.1:8080/v1", "https://box/v1"]);
});

test("the worst case is dearer than the estimate, which is never zero", async () => {
  const request = { system: "", messages: [{ role: "user", text: "語".repeat(3000) }], tools: [] };
  expect(estimateTokens(request)).toBeGreaterThanOrEqual(3000);
  const worst = worstCase({ ...request, maxOutputTokens: 50 }, await modelOf(sonnet));
  expect(worst.cacheWrite).toBeGreaterThan(estimateTokens(request));
  expect(worst.output).toBe(50);
  expect(likelyUsage({ ...request, messages: [] }, [])).toMatchObject({ input: 1, output: 1 });
});

test("a transcription model sends the recording, and is billed by the minute", async () => {
  const body = { text: "The disk is full.", usage: { type: "duration", seconds: 90 } };
  const { wire, model } = await playback({ provider: "openai", model: "whisper-1" }, { body });
  const files = [{ path: "note.ogg", name: "note.ogg", mediaType: "audio/ogg", bytes: 360_000 }];
  const request = { system: "", tools: [], messages: [{ role: "user", text: "", files }] };
  const transcribe = () => ask(model, request, { readFile: async () => Buffer.from("OggS-sound") });
  const priced = (used) => costOf(used, model.price(used));

  const reply = await transcribe();
  expect(wire.paths).toEqual(["/v1/audio/transcriptions"]);
  expect(wire.raw[0]).toMatch(/whisper-1.*filename="note.ogg".*OggS-sound/s);
  expect([reply.parts[0].text, priced(reply.usage)]).toEqual(["The disk is full.", toNano(0.009)]);

  wire.answer = { body: { text: "No usage." } };
  expect((await transcribe()).usage).toBeUndefined();
  expect(priced(likelyUsage(request, []))).toBe(toNano(0.009));
  expect((await ask(model)).failure.message).toContain("only transcribes");
});
