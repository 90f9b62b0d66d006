/** One answer in each format: some reasoning, "Looking.", and a call. Each bills 10 fresh, 900 cached and 40 out. */
const ARGS = '{"path":"a.log"}';

const block = (index: number, content_block: object, ...deltas: object[]) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  { type: "content_block_stop", index },
];

const anthropic = [
  {
    type: "message_start",
    message: {
      id: "msg_1",
      usage: { input_tokens: 10, cache_read_input_tokens: 900, cache_creation_input_tokens: 50 },
    },
  },
  ...block(
    0,
    { type: "thinking", thinking: "" },
    { type: "thinking_delta", thinking: "Hmm." },
    { type: "signature_delta", signature: "SIGNED" },
  ),
  ...block(1, { type: "redacted_thinking", data: "HIDDEN" }),
  ...block(2, { type: "text", text: "" }, { type: "text_delta", text: "Looking." }),
  ...block(
    3,
    { type: "tool_use", id: "call_1", name: "read_file", input: {} },
    { type: "input_json_delta", partial_json: ARGS },
  ),
  { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 40 } },
  { type: "message_stop" },
];

const item = (output_index: number, whole: object, ...between: object[]) => [
  { type: "response.output_item.added", output_index, item: { ...whole, encrypted_content: undefined } },
  ...between,
  { type: "response.output_item.done", output_index, item: { status: "completed", ...whole } },
];

const openai = [
  { type: "response.created", response: { id: "resp_1", created_at: 1, model: "gpt-5.4" } },
  ...item(0, { type: "reasoning", id: "rs_1", encrypted_content: "SIGNED" }),
  ...item(
    1,
    { type: "message", id: "msg_1" },
    { type: "response.output_text.delta", item_id: "msg_1", delta: "Looking." },
  ),
  ...item(2, { type: "function_call", id: "fc_1", call_id: "call_1", name: "read_file", arguments: ARGS }),
  {
    type: "response.completed",
    response: {
      usage: {
        input_tokens: 960,
        input_tokens_details: { cached_tokens: 900, cache_write_tokens: 50 },
        output_tokens: 40,
      },
    },
  },
];

const candidate = (part: object, finishReason?: string) => ({
  candidates: [{ content: { role: "model", parts: [part] }, finishReason }],
});

const google = [
  candidate({ text: "Hmm.", thought: true }),
  candidate({ text: "Looking." }),
  candidate({ functionCall: { id: "call_1", name: "read_file", args: JSON.parse(ARGS) }, thoughtSignature: "SIGNED" }),
  {
    ...candidate({ text: "" }, "STOP"),
    usageMetadata: {
      promptTokenCount: 910,
      cachedContentTokenCount: 900,
      candidatesTokenCount: 15,
      thoughtsTokenCount: 25,
    },
  },
];

const chat = (usage: object, ...thoughts: object[]) => [
  ...thoughts.map((delta) => ({ choices: [{ delta }] })),
  { choices: [{ delta: { content: "Looking." } }] },
  {
    choices: [
      { delta: { tool_calls: [{ index: 0, id: "call_1", function: { name: "read_file", arguments: ARGS } }] } },
    ],
  },
  { choices: [{ delta: {}, finish_reason: "tool_calls" }], usage: { completion_tokens: 40, ...usage } },
];

const deepseek = chat({ prompt_tokens: 910, prompt_cache_hit_tokens: 900 }, { reasoning_content: "SIGNED" });

const openrouter = chat(
  { prompt_tokens: 960, prompt_tokens_details: { cached_tokens: 900, cache_write_tokens: 50 } },
  { reasoning: "Hm", reasoning_details: [{ type: "reasoning.text", index: 0, text: "Hm" }] },
  { reasoning: "m.", reasoning_details: [{ type: "reasoning.text", index: 0, text: "m.", signature: "SIGNED" }] },
);

export const STREAMS = { anthropic, openai, google, deepseek, openrouter };
