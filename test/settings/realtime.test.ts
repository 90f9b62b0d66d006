import { expect, test } from "vitest";
import { modelChoices } from "../../src/agent/models/choices.ts";
import { createModels, createVoiceModels } from "../../src/app/models.ts";
import { policyOf } from "../../src/channels/policy.ts";
import { parseSettings } from "../../src/settings/load.ts";

const chat = { provider: "openai", apiKey: "key" };
const live = { ...chat, model: "gpt-realtime" };
const load = (config: object) => parseSettings({ models: { live, chat }, ...config }, { env: {} });
const speaking = (entry: object) => load({ models: { live: entry, chat }, defaults: { voice: "live" } });
const NOTHING = { input: 0, cachedInput: 0, cacheWrite: 0, output: 0 };

test("a realtime model is no channel's default, no choice of /model, and no model of a run", async () => {
  const settings = speaking(live);
  const policy = policyOf(settings, "web:general");
  expect(modelChoices(settings.models, policy, false)).toEqual(["chat"]);
  expect((await createModels(settings)).map(({ name }) => name)).toEqual(["chat"]);
});

test.each([
  [{ defaults: { model: "live" } }, "only `voice` can name"],
  [{ defaults: { transcription: "live" } }, "only `voice` can name"],
  [{ models: { live, chat: { ...chat, fallback: "live" } } }, "only `voice` can name"],
  [{ defaults: { voice: "chat" } }, "is not a realtime model"],
  [{ models: { live } }, "Add a chat model"],
  [{ models: { chat, live: { provider: "anthropic", apiKey: "key", realtime: true } } }, "no realtime protocol"],
  [{ models: { chat: { ...chat, price: { audioInput: 1 } } } }, "Only a realtime model takes audioInput"],
])("%j is refused", (config, fix) => {
  expect(() => load(config)).toThrow(fix);
});

const qwen = { provider: "dashscope", apiKey: "key", model: "qwen3.5-omni-plus-realtime" };

test.each([
  qwen,
  { ...qwen, price: { input: 1, output: 2 } },
  { ...qwen, price: { perMinute: 0 } },
  { ...live, price: { audioInput: 0, audioOutput: 0 } },
])("audio is never free: %j", async (entry) => {
  await expect(createModels(speaking(entry))).rejects.toThrow(/never counted as free\. Set models\.live\.price/);
});

test("a price in the config chooses the unit, and the list fills its gaps", async () => {
  const priceOf = async (entry: object) => (await createVoiceModels(speaking(entry)))[0]?.price(NOTHING);
  expect(await priceOf({ ...live, price: { perMinute: 0.5 } })).toEqual({ ...NOTHING, perMinute: 0.5 });
  expect(await priceOf({ ...live, price: { audioOutput: 50 } })).toMatchObject({
    input: 4,
    audio: { input: 32, output: 50 },
  });
  const whisper = { audio: { input: { transcription: { model: "whisper-1" } } } };
  expect(await priceOf({ ...live, providerOptions: whisper })).toMatchObject({ transcription: { perMinute: 0.006 } });
});
