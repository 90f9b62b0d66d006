import { expect, test, vi } from "vitest";
import { textOf } from "../../../src/agent/messages.ts";
import { diagnoseModel } from "../../../src/agent/models/diagnose.ts";
import { fakeTimers } from "../../support/clock.ts";
import { newGate } from "../../support/gate.ts";
import { STREAMS } from "./streams.ts";
import { ask, KEY, modelOf, playback, scripted } from "./support.ts";

const error = (message: string, rest = {}) => ({ error: { message, ...rest } });
const relayed = (raw: unknown) => error("Provider returned error", { code: 400, metadata: { raw } });

test.for([
  [429, error("Slow down."), "passing", "limiting requests"],
  [429, error("Rate limit: request too large for your tokens per minute"), "passing", "limiting"],
  [529, error("Overloaded"), "passing", "HTTP 529: Overloaded"],
  [502, "<html>Bad gateway</html>", "passing", "(HTTP 502)"],
  [429, error("Quota.", { code: "insufficient_quota" }), "permanent", "out of credit"],
  [
    403,
    error("Your team has used all available credits or reached its monthly spending limit."),
    "permanent",
    "out of credit",
  ],
  [403, error("Your newly created team doesn't have any credits yet."), "permanent", "out of credit"],
  [403, error("Exhausted.", { code: "AllocationQuota.FreeTierOnly" }), "permanent", "out of credit"],
  [429, error("Limit.", { details: { error_code: "enforced_spend_limit_reached" } }), "permanent", "out of credit"],
  [401, error(`Incorrect key ${KEY.slice(0, 12)}***`), "permanent", "models.main.apiKey or ANTHROPIC_API_KEY"],
  [400, [error("Not valid.", { details: [{ reason: "API_KEY_INVALID" }] })], "permanent", "refused the API key"],
  [403, error(`${KEY} may not`), "permanent", "[key] may not"],
  [404, { error: "model not found" }, "permanent", "model and baseUrl under models.main"],
  [302, "", "permanent", "baseUrl"],
  [400, { ...error("Bad field."), input: "prompt is too long" }, "permanent", "Bad field."],
  [400, error("prompt is too long: 210000 tokens > 200000 maximum"), "overflow", "too long"],
  [400, error("Too much.", { code: "context_length_exceeded" }), "overflow", "too long"],
  [400, error("The input token count (9) exceeds the maximum number of tokens"), "overflow", "too long"],
  [400, { message: "This model's maximum context length is 4096 tokens." }, "overflow", "too long"],
  [400, error("Range of input length should be [1, 30720]"), "overflow", "too long"],
  [413, "", "overflow", "too long"],
  [400, { error: "The number of tokens to keep is greater than the context length" }, "overflow", "too long"],
  [400, error("Please reduce the length of the messages or completion."), "overflow", "too long"],
  [500, error("Context size has been exceeded."), "overflow", "too long"],
  [400, { message: "Input is too long for requested model." }, "overflow", "too long"],
  [429, { message: "Too many tokens, please wait before trying again." }, "passing", "limiting"],
  [429, error("Request too large on tokens per min (TPM): Limit 200000, Requested 208334."), "overflow", "too long"],
  [429, error("Rate limit reached (TPM): Limit 30000, Used 29000, Requested 2000."), "passing", "limiting"],
  [429, error("Quota. See /error-code#token-limit", { code: "insufficient_quota" }), "passing", "limiting"],
  [400, relayed(JSON.stringify(error("prompt is too long"))), "overflow", "too long"],
  [400, relayed(error("No such field.")), "permanent", "No such field."],
  [400, relayed("Plain words."), "permanent", "Plain words."],
  [400, error("Input data may contain inappropriate content."), "permanent", "filter refused"],
  [400, error("Filtered.", { code: "content_filter" }), "permanent", "/reset"],
  [400, error("Never seen before."), "permanent", "/reset"],
  [400, error("Failed to call a function.", { code: "tool_use_failed" }), "passing", "Failed to call"],
  [407, "", "permanent", "proxy wants a login"],
])("HTTP %i with %j is %s", async ([status, body, kind, words]) => {
  const { wire, model } = await playback({ provider: "anthropic" }, { status, body });
  const reply = await ask(model);
  expect(reply).toMatchObject({ parts: [], billed: false, failure: { kind, message: expect.stringContaining(words) } });
  expect(reply.failure.message).not.toContain(KEY.slice(0, 12));
  expect(wire.raw).toHaveLength(1);
});

test.for([
  [{ headers: { "retry-after": "20" } }, 20_000],
  [{ headers: { "retry-after": "2", "retry-after-ms": "1500" } }, 1500],
  [{ headers: { "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" } }, 0],
  [{ body: error("Wait.", { details: [{ retryDelay: "7.5s" }] }) }, 7500],
  [{ body: error("Please try again in 1m2.5s. Visit the docs.") }, 62_500],
  [{ body: error("Please try again in 350ms.") }, 350],
  [{ body: error("Please retry after 20 seconds.") }, 20_000],
])("the wait in %j is passed on", async ([answer, retryAfterMs]) => {
  const { model } = await playback({ provider: "google" }, { status: 429, ...answer });
  expect((await ask(model)).failure).toMatchObject({ kind: "passing", retryAfterMs });
});

test("a throttle that follows HTTP 200 keeps its wait, and is not billed", async () => {
  const throttle = error("Please try again in 11.054s.", { type: "tokens", code: "rate_limit_exceeded" });
  const events = [STREAMS.openai[0], { type: "error", sequence_number: 1, ...throttle }];
  const reply = await ask((await playback({ provider: "openai" }, { events })).model);
  expect(reply).toMatchObject({ billed: false, failure: { cause: "throttle", retryAfterMs: 11_054 } });
});

test.for([
  [{ candidates: [{ content: { parts: [{ text: "The fix is to" }] }, finishReason: "OTHER" }] }, "passing"],
  [{ candidates: [{ finishReason: "UNEXPECTED_TOOL_CALL" }] }, "passing"],
  [{ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } }, "permanent"],
])("Gemini's %j is no answer", async ([event, kind]) => {
  const { model } = await playback({ provider: "google" }, { events: [event] });
  expect((await ask(model)).failure.kind).toBe(kind);
});

test("words in the chat are never taken for an error, even in a malformed chunk", async () => {
  const { server, model } = await scripted();
  server.script(() => 'The log says "prompt is too long".');
  expect((await ask(model)).failure).toBeUndefined();
  const malformed = await playback({ provider: "ollama" }, { events: [{ choices: "prompt is too long" }] });
  expect((await ask(malformed.model)).failure.kind).toBe("passing");
});

test.for(["cut", "hang"])("a stream that is left to %s keeps its text, and may be billed", async (end) => {
  const { server, model } = await scripted({ stallTimeout: "1m" });
  const textArrived = newGate();
  server.script(() => ({ text: ["Half", textArrived.wait], end }));
  fakeTimers("Timeout");
  const asking = ask(model, {}, { onText: textArrived.open });
  await textArrived.wait();
  if (end === "hang") await vi.advanceTimersByTimeAsync(60_000);
  const reply = await asking;
  expect(reply).toMatchObject({ parts: [{ text: "Half" }], billed: true, failure: { kind: "passing" } });
  expect(reply.failure.message).toContain(end === "cut" ? "broke off" : "stallTimeout");
  await expect.poll(() => server.requests[0].aborted).toBe(true);
});

test("a call that reached nobody is not billed", async () => {
  const { server, model } = await scripted();
  expect(await ask(model, {}, { signal: AbortSignal.abort() })).toMatchObject({
    billed: false,
    failure: { kind: "aborted" },
  });
  const tls = await modelOf({ ...server.config, baseUrl: server.config.baseUrl.replace("http", "https") });
  expect(await ask(tls)).toMatchObject({ billed: false, failure: { kind: "permanent" } });
  const mangled = await modelOf({ ...server.config, apiKey: "sk-…" });
  expect(await ask(mangled)).toMatchObject({ billed: false, failure: { kind: "permanent" } });
  await server.close();
  expect(await ask(model)).toMatchObject({
    billed: false,
    failure: { kind: "passing", message: expect.stringContaining("ECONNREFUSED") },
  });
  expect(server.requests).toEqual([]);
});

test("a stop before the first byte may be billed", async () => {
  const { server, model } = await scripted();
  const stop = new AbortController();
  server.script(() => new Promise(() => stop.abort()));
  expect(await ask(model, {}, { signal: stop.signal })).toMatchObject({ billed: true, failure: { kind: "aborted" } });
});

test.for([null, { input: 0, output: 0 }])("usage of %j is unknown, not zero", async (usage) => {
  const { server, model } = await scripted();
  server.script(() => ({ text: "Cut at the lim", usage, end: "length" }));
  const reply = await ask(model);
  expect([textOf(reply.parts), reply.usage, reply.truncated]).toEqual(["Cut at the lim", undefined, true]);
});

test("the doctor calls the model, and names the fix", async () => {
  const { server, model } = await scripted();
  const finding = async (settings) => diagnoseModel(await modelOf({ ...server.config, ...settings }));
  expect((await diagnoseModel(model)).status).toBe("ok");
  expect(await finding({ apiKey: "wrong" })).toMatchObject({
    status: "fail",
    fix: "Set a valid one in models.main.apiKey.",
  });
  expect(await finding({ price: undefined })).toMatchObject({
    status: "warn",
    fix: expect.stringContaining("models.main.price"),
  });
});
