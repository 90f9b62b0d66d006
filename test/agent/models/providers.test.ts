import { LLMock } from "@copilotkit/aimock";
import { describe, expect, onTestFinished, test } from "vitest";
import { Message, textOf } from "../../../src/agent/messages.ts";
import { STREAMS } from "./streams.ts";
import { ask, HELLO, KEY, modelOf, playback, result, said } from "./support.ts";

/** A first reply, as it comes back from the store, with its call answered. */
async function secondTurn(provider: string, origin = {}, settings = {}) {
  const { wire, model } = await playback({ provider, ...settings }, { events: STREAMS[provider] });
  const stored = Message.parse(JSON.parse(JSON.stringify(said((await ask(model)).parts, origin))));
  const reply = await ask(model, { messages: [HELLO, stored, { role: "tool", results: [result("call_1")] }] });
  expect(reply.failure).toBeUndefined();
  return wire;
}

describe.for(Object.keys(STREAMS))("%s", (provider) => {
  const events = STREAMS[provider];

  test("streams text and a call, and counts each kind of token once", async () => {
    const { model } = await playback({ provider }, { events });
    const heard = [];
    const reply = await ask(model, {}, { onText: (delta) => heard.push(delta) });
    expect(heard).toEqual(["Looking."]);
    expect(reply.parts.at(-1)).toMatchObject({
      type: "call",
      id: "call_1",
      name: "read_file",
      args: { path: "a.log" },
    });
    const cacheWrite = ["google", "deepseek"].includes(provider) ? 0 : 50;
    expect(reply.usage).toEqual({ input: 10, cachedInput: 900, cacheWrite, output: 40 });
  });

  test("gets its own reasoning back, and no other model's", async () => {
    expect((await secondTurn(provider)).raw[1]).toContain("SIGNED");
    const [, foreign] = (await secondTurn(provider, { model: "other" })).raw;
    expect(foreign).toContain("Looking.");
    expect(foreign).not.toMatch(/SIGNED|Hmm|HIDDEN|rs_1|fc_1/);
  });

  test("each request starts with the one before", async () => {
    const [first, second] = (await secondTurn(provider)).raw.map((raw) => {
      const { messages, input, contents, ...rest } = JSON.parse(raw, (key, value) =>
        key === "cache_control" ? undefined : value,
      );
      return JSON.stringify([rest, ...(messages ?? input ?? contents)]);
    });
    expect(second.slice(0, first.length)).toBe(`${first.slice(0, -1)},`);
  });

  test("a stream that ends early is a passing failure with no calls and no usage", async () => {
    const { model } = await playback({ provider }, { events: events.slice(0, -1) });
    const reply = await ask(model);
    expect(reply).toMatchObject({ billed: true, failure: { kind: "passing" } });
    expect([textOf(reply.parts), reply.usage]).toEqual(["Looking.", undefined]);
    expect(reply.parts.map((part) => part.type)).not.toContain("call");
  });

  test("an error after HTTP 200 is a passing failure", async () => {
    const error = {
      type: "overloaded_error",
      status: "UNAVAILABLE",
      code: provider === "google" ? 503 : "server_error",
      message: "Overloaded",
    };
    const broken = [...events.slice(0, -2), { type: "error", sequence_number: 9, error }];
    const { failure } = await ask((await playback({ provider }, { events: broken })).model);
    expect(failure).toMatchObject({ kind: "passing", message: expect.stringContaining("Overloaded") });
  });

  test("gets the operator's headers", async () => {
    const { wire, model } = await playback(
      { provider, headers: { "X-Team": "ops", Authorization: "Own 1" } },
      { events },
    );
    await ask(model);
    expect(wire.headers[0]).toMatchObject({ "x-team": "ops", authorization: "Own 1" });
  });

  test("a stop closes the socket", async () => {
    const { wire, model } = await playback({ provider }, { events: events.slice(0, -1), hang: true });
    const stop = new AbortController();
    const reply = await ask(model, {}, { signal: stop.signal, onText: () => setImmediate(() => stop.abort()) });
    expect(reply).toMatchObject({ billed: true, failure: { kind: "aborted" } });
    await expect.poll(() => wire.closed).toBe(1);
  });
});

test("Anthropic gets three breakpoints, and its thinking unchanged", async () => {
  const { system, messages } = (await secondTurn("anthropic")).bodies[1];
  const cached = { cache_control: { type: "ephemeral" } };
  expect([system[0], messages[0].content[0], messages[2].content[0]]).toMatchObject([cached, cached, cached]);
  expect(messages[1].content.slice(0, 2)).toEqual([
    { type: "thinking", thinking: "Hmm.", signature: "SIGNED" },
    { type: "redacted_thinking", data: "HIDDEN" },
  ]);
});

test("Anthropic's thinking is left out once the prefix it is bound to has changed", async () => {
  expect((await secondTurn("anthropic", { prefix: "p0" })).raw[1]).not.toContain("thinking");
});

test("a thinking budget comes out of the output limit that was reserved", async () => {
  const providerOptions = { thinking: { type: "enabled", budgetTokens: 2000 } };
  const { wire, model } = await playback({ provider: "anthropic", providerOptions }, { events: STREAMS.anthropic });
  await ask(model);
  await ask(model, { maxOutputTokens: 50 });
  expect(wire.bodies.map((body) => [body.max_tokens, body.thinking?.budget_tokens])).toEqual([
    [8192, 2000],
    [50, undefined],
  ]);
});

test("a model that takes no thinking budget keeps its whole output limit", async () => {
  const providerOptions = { thinking: { type: "enabled", budgetTokens: 8000 } };
  const settings = { provider: "anthropic", model: "claude-sonnet-5-5", maxOutputTokens: 16_000, providerOptions };
  const { wire, model } = await playback(settings, { events: STREAMS.anthropic });
  await ask(model);
  expect(wire.bodies[0]).toMatchObject({ max_tokens: 16_000, thinking: { type: "adaptive" } });
});

test("another model's calls get Gemini's skip signature and DeepSeek's empty reasoning", async () => {
  expect((await secondTurn("google", { model: "other" })).raw[1]).toContain("skip_thought_signature_validator");
  expect((await secondTurn("deepseek", { model: "other" })).bodies[1].messages[2].reasoning_content).toBe("");
});

test("OpenAI stores nothing and gets a cache key; OpenRouter gets whole reasoning blocks", async () => {
  expect((await secondTurn("openai")).bodies[1]).toMatchObject({ store: false, prompt_cache_key: expect.any(String) });
  const routed = (await secondTurn("openrouter")).bodies[1];
  expect(routed.cache_control).toEqual({ type: "ephemeral" });
  expect(routed.messages[2].reasoning_details).toEqual([
    { type: "reasoning.text", index: 0, text: "Hmm.", signature: "SIGNED" },
  ]);
});

test.for(["anthropic", "openai", "google", "ollama"])("%s holds a tool conversation with aimock", async (provider) => {
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  mock.onMessage("again", { content: "All read." });
  mock.onMessage("hello", { toolCalls: [{ name: "read_file", arguments: '{"path":"a.log"}' }] });
  const model = await modelOf({ provider, baseUrl: await mock.start(), apiKey: KEY });
  onTestFinished(() => mock.stop());

  const { parts } = await ask(model);
  expect(parts.at(-1)).toMatchObject({ type: "call", name: "read_file", args: { path: "a.log" } });
  const messages = [
    HELLO,
    said(parts),
    { role: "tool", results: [result(parts.at(-1).id)] },
    { role: "user", text: "again" },
  ];
  const reply = await ask(model, { messages });
  expect([textOf(reply.parts), reply.failure]).toEqual(["All read.", undefined]);
});
