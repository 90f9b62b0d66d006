import { expect, test } from "vitest";
import { textOf } from "../../../src/agent/messages.ts";
import { ask, chatEvents, HELLO, playback, refusal, result, said, scripted } from "./support.ts";

const OK = { events: chatEvents([{ content: "OK." }]) };
const own = { provider: "openai-compatible", model: "m" };
const call = (id: string) => ({ type: "call", id, name: "read_file", args: {} });
const turn = (id: string, before = [], origin = {}) => [
  HELLO,
  said([...before, call(id)], origin),
  { role: "tool", results: [result(id)] },
];

async function bodyFor(settings: object, messages: object[]) {
  const { wire, model } = await playback(settings, OK);
  await ask(model, { messages });
  return wire.bodies[0];
}

test.for([
  ["Use 'max_completion_tokens' instead.", (body) => [body.max_tokens, body.max_completion_tokens], [undefined, 8192]],
  ["Unrecognized request argument: stream_options", (body) => body.stream_options, undefined],
  ["Tool call id must have a length of 9.", (body) => body.messages[4].tool_call_id, "call00000"],
  ["reasoning_content is missing in a tool call", (body) => body.messages[3].reasoning_content, ""],
  [
    "System role not supported",
    (body) => body.messages[0],
    { role: "user", content: expect.stringMatching(/^Be brief/) },
  ],
  ["Only user and assistant roles are supported!", (body) => body.messages[0].role, "user"],
  [
    "Conversation roles must alternate",
    (body) => body.messages.map(({ role }) => role).join(" "),
    "system user assistant tool assistant user",
  ],
])("after “%s” the request changes, once", async ([apiError, read, expected]) => {
  const { wire, model } = await playback(own, refusal(apiError));
  const messages = [HELLO, ...turn("toolu_01"), HELLO];
  expect(await ask(model, { messages })).toMatchObject({ billed: false, failure: { cause: "adapted" } });
  expect((await ask(model, { messages })).failure.kind).toBe("permanent");
  expect(read(wire.bodies[1])).toEqual(expected);
});

test.for([
  ["mistral-small-latest", "toolu_01", "call00000"],
  ["mistral-small-latest", "a1B2c3D4e", "a1B2c3D4e"],
  ["moonshotai/Kimi-K2", "toolu_01", "functions.read_file:0"],
])("%s gets the call %s as %s", async ([model, id, wireId]) => {
  const { messages } = await bodyFor({ ...own, model }, turn(id));
  expect([messages[2].tool_calls[0].id, messages[3].tool_call_id]).toEqual([wireId, wireId]);
});

test("Ollama gets its reasoning back in the field that it reads", async () => {
  const { messages } = await bodyFor({ provider: "ollama" }, turn("a", [{ type: "reasoning", text: "Hmm." }]));
  expect([messages[2].reasoning, messages[2].reasoning_content]).toEqual(["Hmm.", undefined]);
});

const relaying = (...reasoning_details: object[]) => [
  { type: "reasoning", text: "", meta: { openrouter: { reasoning_details } } },
  { type: "reasoning", text: "Hmm." },
];

test("Gemini on OpenRouter gets a signature that names its call, whatever has changed", async () => {
  const gemini = { provider: "openrouter", model: "google/gemini-3-pro-preview" };
  const id = "tool_update_todo_list_mL716LwhunURIXx4ZUZf";
  const signature = relaying({ type: "reasoning.encrypted", id, data: "SIGNED" });
  const signed = async (messages) => {
    const { tool_calls, reasoning_details } = (await bodyFor(gemini, messages)).messages[2];
    return [tool_calls[0].id, ...reasoning_details.flatMap((detail) => [detail.id, detail.data])];
  };
  expect(await signed(turn(id, signature, { prefix: "p0" }))).toEqual([id, id, "SIGNED"]);
  expect(await signed(turn("renamed", signature))).toEqual(["renamed", "renamed", "SIGNED"]);
  expect(await signed(turn("a", [], { model: "other" }))).toEqual(["a", "a", "skip_thought_signature_validator"]);
});

test("unsigned reasoning goes back through OpenRouter only to a model that never signs", async () => {
  const back = async (format: string) => {
    const details = relaying({ type: "reasoning.text", text: "Hmm.", format });
    return JSON.stringify(await bodyFor({ provider: "openrouter" }, turn("a", details))).includes("Hmm.");
  };
  expect([await back("anthropic-claude-v1"), await back("unknown")]).toEqual([false, true]);
});

test.for([
  ["\n<think>\nSecret.\n</think>\n\nPort 5432.", "Port 5432."],
  ["[THINK]Secret.[/THINK]Port 5432.", "Port 5432."],
  ["<|channel>thought\nSecret.\n<channel|>Port 5432.", "Port 5432."],
  ["<|begin_of_thought|>Secret.<|end_of_thought|>Port 5432.", "Port 5432."],
  ["Looking.\n<think>Secret.</think>Port 5432.", "Looking.\nPort 5432."],
  ["<think>Secret, and then the limit", ""],
  ["Use <think> and </think> tags.", undefined],
  ["So:\n```\n<think>x</think>\n```", undefined],
  ["It starts with\n<think> and never ends.", undefined],
  ["<th", undefined],
])("of %j people see only the answer, however it is split", async ([text, answer = text]) => {
  const { server, model } = await scripted();
  for (const chunkSize of [1, 5, 1000]) {
    server.script(() => ({ text, chunkSize }));
    let heard = "";
    const { parts } = await ask(model, {}, { onText: (delta) => (heard += delta) });
    expect([heard, textOf(parts)]).toEqual([answer, answer]);
    expect(parts.some((part) => part.type === "reasoning" && part.text.includes("Secret"))).toBe(answer !== text);
  }
});

test("thinking that the template opened is no part of the answer, and after the first is never shown", async () => {
  const { server, model } = await scripted();
  const seen = async (text) => {
    server.script(() => text);
    let heard = "";
    return [textOf((await ask(model, {}, { onText: (delta) => (heard += delta) })).parts), heard];
  };
  expect((await seen("Secret.\n</think>\n\nOne."))[0]).toBe("One.");
  expect(await seen("Secret.\n</think>\n\nTwo.")).toEqual(["Two.", "Two."]);
  expect(await seen("Three.")).toEqual(["Three.", "Three."]);
  expect((await seen("It ends with `</think>`."))[0]).toBe("It ends with `</think>`.");
  for (const ending of [{ end: "length" }, { end: "cut" }]) {
    expect(await seen({ text: "Secret, and then the end", ...ending })).toEqual(["", ""]);
  }
});

test.for([
  ['<tool_call>\n{"name": "read_file", "arguments": {}}\n</tool_call>', true],
  ["Let me look.\n<function=read_file>\n<parameter=path>a</parameter>", true],
  ['[TOOL_CALLS]read_file[ARGS]{"path":"a"}', true],
  ['```json\n{"name": "read_file", "parameters": {}}\n```', true],
  ['Qwen writes `<tool_call>{"name": "read_file"}` for that.', false],
  ['I will read it.\n{"name": "read_file", "arguments": {"path": "a"}}', true],
  ['{"name":"read_file","arguments":{"path":"a"}}\n{"name":"read_file","arguments":{"path":"b"}}', true],
  ['[read_file(path="a.txt")]', true],
  ['<tools>\n{"name":"read_file","arguments":{}}\n</tools>', true],
  ['```xml\n<tool_call>\n{"name":"read_file","arguments":{}}\n</tool_call>\n```', true],
  ['It sends {"name": "read_file", "arguments": {}} to the server.', false],
  ['A call looks like this:\n```json\n{"name": "read_file", "arguments": {}}\n```', false],
  ['```\n<tool_call>read_file\n```\nor\n```\n[read_file(path="a")]\n```', false],
  ['Llama writes [read_file(path="a")]', false],
  ["The <tools> section lists read_file.", false],
  ['{"name": "web-1", "parameters": {}}', false],
])("%j is a call written as text: %s", async ([text, isCall]) => {
  const { server, model } = await scripted();
  server.script(() => text);
  const { failure, usage } = await ask(model);
  expect([failure?.kind, usage.output]).toEqual([isCall ? "passing" : undefined, 20]);
  await ask(model);
  expect(server.requests[1].last.includes("written as text")).toBe(isCall);
});

test("[DONE] stands in for a missing finish reason", async () => {
  const events = chatEvents([{ content: "Up." }], {}, null);
  const reply = await ask((await playback(own, { events, body: "data: [DONE]\n\n" })).model);
  expect([textOf(reply.parts), reply.failure, reply.usage.output]).toEqual(["Up.", undefined, 1000]);
});

test("two threads that meet a quirk at once are both tried again", async () => {
  const { model } = await playback(own, refusal("System role not supported"));
  const replies = await Promise.all(["a", "b"].map((cacheKey) => ask(model, { cacheKey })));
  expect(replies.map(({ failure }) => failure.cause)).toEqual(["adapted", "adapted"]);
});

test("after repeated 500s a new image is left out, but is sent again if that does not help", async () => {
  const { wire, model } = await playback(own, refusal("model runner has unexpectedly stopped", {}, 500));
  const messages = [{ ...HELLO, files: [{ name: "a.png", path: "a.png", mediaType: "image/png", bytes: 4 }] }];
  const send = () => ask(model, { messages }, { readFile: async () => Buffer.from("\x89PNG", "latin1") });
  const causes = [];
  for (const _ of [1, 2, 3, 4, 5]) causes.push((await send()).failure.cause);
  expect(causes).toEqual([undefined, "adapted", undefined, undefined, "adapted"]);
  wire.answer = OK;
  expect((await send()).notices).toEqual([expect.stringContaining("not shown a.png")]);
  await send();
  expect(wire.raw.map((body) => body.includes("image_url"))).toEqual([true, true, false, true, true, false, false]);
});
