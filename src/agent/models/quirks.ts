// Where servers and models differ from the formats that they claim to speak. This file is only data.

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

interface Quirk {
  /** Matches "provider host model" of the servers that are known to have it. */
  known?: RegExp;
  /** Matches the error by which any other server shows that it has it. */
  error?: RegExp;
}

/** `known` holds for Chat Completions servers only. */
const QUIRKS = {
  /** The output limit is called `max_completion_tokens`. */
  maxCompletionTokens: { error: /(use|instead|unsupported|not supported).{0,80}max_completion_tokens/i },
  /** `stream_options` is refused. */
  noStreamOptions: { error: /stream_options|include_usage/ },
  /** The chat template wants the user and the assistant to take turns. */
  alternatingRoles: {
    error: /(must|should|needs? to) alternate|successive user|consecutive user|role 'user' after role '(tool|user)'/i,
  },
  /** The chat template has no system message. */
  noSystemRole: {
    error: anyOf(
      /system (role|messages?) (is |are )?not supported|not support (the )?system|developer instruction is not/,
      /only user and assistant roles/,
    ),
  },
  /** A call's id is nine letters and digits. */
  nineCharacterIds: {
    known: /(mi[sx]|code?s|devs|magis|minis|pix)tral/i,
    error: /length of 9|(9|nine) alphanumeric|alphanumeric strings with length 9/i,
  },
  /** A call's id is `functions.NAME:N`. */
  numberedIds: { known: /kimi/i },
  /** Earlier reasoning is read from `reasoning`, not from `reasoning_content`. */
  plainReasoningField: { known: /^ollama |:11434 / },
  /** Every turn of the assistant needs `reasoning_content`, if only an empty one. */
  emptyReasoning: {
    known: /^(?!.*openrouter)(deepseek |\S+ \S*deepseek)/i,
    error: /reasoning_content.{0,60}(missing|required|passed back)|missing.{0,10}reasoning_content/i,
  },
  /** The first call of a turn needs a signature, or the marker that skips the check. */
  signedCalls: { known: /gemini/i },
  /** Tool schemas are limited to Gemini's subset. */
  geminiSchemas: { known: /gemini/i },
  /** Tool schemas go without their `CONSTRAINTS`. It is learnt from an error about a schema that names no tool. */
  unconstrainedSchemas: {},
  /** Signatures come and go in `reasoning_details`. */
  reasoningDetails: { known: /openrouter/i },
  /** Caching must be asked for. */
  cacheControl: { known: /openrouter.* anthropic\//i },
  /** The server may pass on the model's text as its chat template left it. */
  rawText: { known: /./ },
  /** The template opens the thinking, so only its closing tag arrives. It is learnt from the first such answer. */
  startsInThinking: {},
} satisfies Record<string, Quirk>;
export type QuirkName = keyof typeof QUIRKS;

export const quirksMatching = (field: keyof Quirk, text: string): QuirkName[] =>
  (Object.entries(QUIRKS) as [QuirkName, Quirk][]).flatMap(([name, quirk]) => (quirk[field]?.test(text) ? name : []));

/** Matches "provider model" of the models that take no images. */
export const TEXT_ONLY =
  /^(deepseek|minimax) |^dashscope (?!.*(vl|omni|qvq|qwen3\.[5-9]-(?!max|coder)|kimi-k2\.[5-9]))/i;

/** How servers word each kind of error. These are matched against an error's codes and message. */
export const WORDINGS = {
  overflow: anyOf(
    /(context[_ ](length|window|size|limit)|token limit)[_ ](has been |was |is )?exceeded/,
    /exceed(s|ed)? (the |this )?(model's |model |available |maximum |max )*(context|token limit)/,
    /(prompt|input) (is )?too long|prompt exceeds max|too large for model|too many input tokens/,
    /input token count.*exceeds|prompt token count.*exceeds|input length.*exceeds|range of input length/,
    /maximum (context|prompt) length|context window exceeds|longer than the (model|maximum)/,
    /greater than the context length|context (the )?overflows|reduce the length of the messages/,
    /request_too_large|exceed_context_size|`inputs` tokens \+ `max_new_tokens`/,
  ),
  noCredit: anyOf(
    /insufficient[_ ](user_)?(quota|balance|credits?|funds)|spend_limit|credit balance|arrearage|out of credits?/,
    /billing_(error|hard_limit|not_active)|specified api usage limits|key limit exceeded|budget has been exceeded/,
    /used all available credits|spending limit|have any credits|FreeTierOnly|free tier .{0,30}exhausted/,
  ),
  /** DashScope gives its per-minute limit the code that OpenAI gives an empty account. */
  throttle: /error-code#(token|rate)-limit|allocated quota exceeded|throttling/i,
  overload: /overloaded/i,
  badKey: /api_key_invalid|invalid_api_key/i,
  moderation: anyOf(
    /data_?inspection_?failed|content[_ ]?(filter|policy|management)|responsibleai|prohibited_content/,
    /(inappropriate|sensitive|unsafe) content|content exists risk|moderation|was flagged|considered high risk/,
  ),
  /** The model wrote a call that the server could not parse, which another try may cure. */
  badCall: /tool_use_failed|tool call validation failed|error parsing tool call/i,
  image: /image|multi-?modal|\bvision|content must be a string/i,
  reasoning: /signature|bound to a different|encrypted.content|reasoning_content|thinking.*block|type 'reasoning'/i,
  toolSchema: /schema|parameters|\.name\b/i,
  /** The error is certainly about a tool's schema, even if it names no tool. */
  someToolSchema: anyOf(
    /schema conversion|json.schema.to.grammar|(parse|compile) grammar/,
    /(invalid|unsupported|unrecognized) (json |tool |function )?schema/,
  ),
  /** The first that matches gives the place of a refused tool. */
  toolIndex: [/function_?declarations[.[](\d+)/gi, /\btools[.[](\d+)/gi],
};

/** Keywords that only narrow a value, and that a server which compiles schemas to a grammar may fail on. */
export const CONSTRAINTS =
  /^(pattern(Properties)?|format|propertyNames|(min|max)\w+|exclusive\w+|multipleOf|uniqueItems|not|if|then|else)$/;

/** Finish reasons that the SDKs pass on as "other". */
export const FINISHES = {
  gaveUp:
    /^(other|finish_reason_unspecified|(unexpected|too_many)_tool_calls?|missing_\w+|malformed_\w+|(network_)?error|abort(ed)?|insufficient_system_resource)$/i,
  declined: /^(language|sensitive|safety|recitation|model_armor|content_filter\w*)$/i,
  cutOff: /^(max_(output_)?tokens|model_length)$/i,
};

/** What a model puts around its thinking, where the server has no parser for it. */
export const THINKING_TAGS: [open: string, close: string][] = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<reasoning>", "</reasoning>"],
  ["<seed:think>", "</seed:think>"],
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
  ["<|channel|>analysis<|message|>", "<|channel|>final<|message|>"],
  ["<|channel>thought", "<channel|>"],
  ["<|begin_of_thought|>", "<|end_of_thought|>"],
];

/** How a model starts a tool call, where the server has no parser for it. */
export const CALL_MARKERS = anyOf(
  /<(\w+:)?(tool_call|function_call)s?>|<function[= ]|<invoke name=|\[TOOL_(CALLS|REQUEST)\]/,
  /<[|｜](python_tag|tool[_▁]call|DSML)|\bto=functions\.|<tools>\s*[{[]/,
);

/** How a call starts that has no marker. It counts only at the very end of an answer. */
export const BARE_CALLS = {
  json: /^[{[]|(\[\s*)?\{\s*"(name|type|id|function|arguments|parameters)"/g,
  /** As in `[read_file(path="a")]`. */
  python: /^\[([\w-]+)\((?:\w+=|\))/m,
};

/** What a service tier costs, relative to the listed price. The true factor varies by model. */
export const TIER_FACTORS: [tierAndModel: RegExp, factor: number][] = [
  [/^fast .*opus-4[-.][67]/, 6],
  [/priority .*gemini/i, 1.8],
  [/^priority .*claude/, 1],
  [/priority |^fast /i, 2],
  [/flex /i, 0.5],
];
export const STANDARD_TIER = /^(default|auto|standard(_only)?|on_demand|\w*unspecified)$/i;
