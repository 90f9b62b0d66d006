import { expect, test } from "vitest";
import { worstCase } from "../../../src/agent/models/estimate.ts";
import { costOf } from "../../../src/agent/models/model.ts";
import { STREAMS } from "./streams.ts";
import { ask, chatEvents, HELLO, playback } from "./support.ts";

/** In dollars, and whether that is an estimate. */
async function charged(settings: object, events: object[]) {
  const { model } = await playback(settings, { events });
  const { usage } = await ask(model);
  return [costOf(usage, model.price(usage)) / 1e9, model.isPriceEstimated(usage)];
}

test.for([
  ["anthropic/claude-sonnet-4.6", { cost: 0.25 }, 0.25],
  ["openrouter/auto", { cost: 0.000123457 }, 0.000123457],
  ["openrouter/auto", { cost: 0 }, 0],
  ["openrouter/auto", { cost: 0.01, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } }, 0.21],
  ["openrouter/auto", { cost: 0.2, is_byok: false, cost_details: { upstream_inference_cost: 0.2 } }, 0.2],
  ["anthropic/claude-sonnet-4.6:nitro", {}, 0.045],
  ["anthropic/claude-sonnet-4.6", { cost: 0 }, 0.045],
  ["anthropic/claude-sonnet-4.6", { cost: -1 }, 0.045],
])("%s with %j costs $%d", async ([model, usage, dollars]) => {
  expect(await charged({ provider: "openrouter", model }, chatEvents([{ content: "." }], usage))).toEqual([
    dollars,
    false,
  ]);
});

test.for([
  ["priority", [0.08, true]],
  ["flex", [0.02, true]],
  ["default", [0.04, false]],
])("a call that asked for priority and was served as %s", async ([service_tier, charge]) => {
  const response = { service_tier, usage: { input_tokens: 10_000, output_tokens: 1000 } };
  const events = [...STREAMS.openai.slice(0, -1), { type: "response.completed", response }];
  expect(await charged({ provider: "openai", providerOptions: { serviceTier: "priority" } }, events)).toEqual(charge);
});

const claude = (usage: object) => [
  { type: "message_start", message: { id: "m", usage: { input_tokens: 0, ...usage } } },
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 0 } },
  { type: "message_stop" },
];

test("Anthropic's cache is priced by its lifetime, and fast mode as an estimate", async () => {
  const written = (hour: number) =>
    claude({ cache_creation_input_tokens: 10_000, cache_creation: { ephemeral_1h_input_tokens: hour } });
  expect(await charged({ provider: "anthropic" }, written(10_000))).toEqual([0.06, false]);
  expect(await charged({ provider: "anthropic" }, written(4000))).toEqual([0.0465, false]);
  const fast = { provider: "anthropic", model: "claude-opus-4-8", providerOptions: { speed: "fast" } };
  expect(await charged(fast, claude({ input_tokens: 10_000 }))).toEqual([0.1, true]);
});

test("a cache lifetime from the config is on every breakpoint, and in the reservation", async () => {
  const cacheControl = { type: "ephemeral", ttl: "1h" };
  const { wire, model } = await playback(
    { provider: "anthropic", providerOptions: { cacheControl } },
    { events: STREAMS.anthropic },
  );
  await ask(model);
  const [{ system, messages }] = wire.bodies;
  expect([system[0].cache_control, messages[0].content[0].cache_control]).toEqual([cacheControl, cacheControl]);
  expect(model.price(worstCase({ system: "", messages: [HELLO], tools: [] }, model)).cacheWrite).toBe(6);
});
