import type { ServerResponse } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { textOf } from "../../../src/agent/messages.ts";
import { serve } from "../../support/http.ts";
import { STREAMS } from "./streams.ts";
import { ask, chatEvents, KEY, modelOf, playback, scripted } from "./support.ts";

test("keep-alives hold a call open past stallTimeout, for a quarter of an hour", async () => {
  let answering: ServerResponse | undefined;
  const server = await serve((_, response) => {
    answering = response;
    response.flushHeaders();
  });
  onTestFinished(server.close);
  const model = await modelOf({ provider: "deepseek", apiKey: KEY, baseUrl: server.url, stallTimeout: "5m" });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const turn = () => new Promise(setImmediate);
  const reply = ask(model);
  while (!answering) await turn();
  for (let minutes = 0; minutes < 16; minutes += 2) {
    await new Promise((resolve) => answering.write(": keep-alive\n\n", resolve));
    for (let turns = 0; turns < 5; turns++) await turn();
    vi.advanceTimersByTime(2 * 60_000);
  }
  expect((await reply).failure.message).toContain("only keep-alives for 15");
});

test("an answer that never ends is cut off at a million characters", async () => {
  const { server, model } = await scripted();
  server.script(() => ({ text: "word ".repeat(400_000), chunkSize: 50_000, end: "hang" }));
  const reply = await ask(model);
  expect(reply).toMatchObject({ truncated: true, failure: undefined, notices: [expect.stringContaining("1,000,000")] });
  expect(textOf(reply.parts)).toHaveLength(1_050_000);
  await expect.poll(() => server.requests[0].aborted).toBe(true);
});

test("a reply of over a thousand calls is ended, and none is kept to run", async () => {
  const { server, model } = await scripted();
  server.script(() => ({ calls: Array(1500).fill({ name: "read_file" }), end: "hang" }));
  const reply = await ask(model);
  expect(reply).toMatchObject({
    parts: [],
    failure: { kind: "permanent", message: expect.stringContaining("1,000 tool") },
  });
  expect(reply.discarded).toHaveLength(1001);
  await expect.poll(() => server.requests[0].aborted).toBe(true);
});

test("a stop keeps count of the reasoning and arguments that had arrived", async () => {
  const call = { index: 0, id: "a", function: { name: "write_file", arguments: '{"content":"half' } };
  const events = chatEvents([{ reasoning_content: "Hmm." }, { tool_calls: [call] }, { content: "." }]).slice(0, -1);
  const { model } = await playback({ provider: "deepseek" }, { events, hang: true });
  const stop = new AbortController();
  expect(await ask(model, {}, { signal: stop.signal, onText: () => stop.abort() })).toMatchObject({
    failure: { kind: "aborted" },
    parts: [{ text: "Hmm." }, { text: "." }],
    discarded: [{ args: '{"content":"half' }],
  });
});

test("a call that is cut off before its arguments, or never closed, keeps raw text and so cannot run", async () => {
  const anthropic = STREAMS.anthropic
    .filter(({ delta }) => delta?.type !== "input_json_delta")
    .map((event) => (event.type === "message_delta" ? { ...event, delta: { stop_reason: "max_tokens" } } : event));
  const openai = [
    ...STREAMS.openai.slice(0, -2),
    { type: "response.function_call_arguments.delta", item_id: "fc_1", output_index: 2, delta: '{"pa' },
    {
      type: "response.incomplete",
      response: { ...STREAMS.openai.at(-1).response, incomplete_details: { reason: "max_output_tokens" } },
    },
  ];
  for (const [provider, events] of Object.entries({ anthropic, openai })) {
    const { parts, truncated } = await ask((await playback({ provider }, { events })).model);
    expect([truncated, parts.at(-1)]).toMatchObject([true, { name: "read_file", args: expect.any(String) }]);
  }
});
