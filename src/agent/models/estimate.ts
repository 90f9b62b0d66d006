import type { FileRef } from "../../workspace/files.ts";
import { imagesOfResult, type Message, type Part, type Usage } from "../messages.ts";
import type { Model, ModelRequest, ToolSpec } from "./model.ts";

type Prompt = Pick<ModelRequest, "system" | "messages" | "tools">;

// Prose runs near four bytes a token. Logs, hashes and tables run below two, so their pieces are counted as well.
const BYTES_PER_TOKEN = 3;
const PIECE = /[A-Z]?[a-z]{1,8}|[A-Z]{1,2}|\d{1,3}| (?=\d)|[!-/:-@[-`{-~]{1,3}|\n+|[\u2000-\udfff]/g;
const TOKENS_PER_PIECE = 1.2;
/** The likely and the worst token count, as multiples of `estimateTokens`. */
const SHARE = { likely: 0.75, worst: 1.5 };
const AUDIO_BYTES_PER_SECOND = { likely: 4000, worst: 750 };
const AUDIO_TOKENS_PER_SECOND = 40;
const IMAGE_TOKENS = 1600;
const FRAMING_TOKENS = 5;

export const tokensIn = (text: string): number =>
  Math.ceil(Math.max(Buffer.byteLength(text) / BYTES_PER_TOKEN, (text.match(PIECE)?.length ?? 0) * TOKENS_PER_PIECE));

const sum = <T>(items: readonly T[], size: (item: T) => number): number =>
  items.reduce((total, item) => total + size(item), 0);
const imageTokens = (file: FileRef): number => (file.mediaType.startsWith("image/") ? IMAGE_TOKENS : 0);
const partTokens = (part: Part): number =>
  part.type === "call" ? FRAMING_TOKENS + tokensIn(part.name + JSON.stringify(part.args ?? {})) : tokensIn(part.text);

function memoized<T extends object>(size: (item: T) => number): (item: T) => number {
  const sizes = new WeakMap<T, number>();
  return (item) => {
    const known = sizes.get(item) ?? size(item);
    sizes.set(item, known);
    return known;
  };
}

export const messageTokens = memoized((message: Message) => {
  if (message.role === "assistant") return FRAMING_TOKENS + sum(message.parts, partTokens);
  if (message.role === "user") return FRAMING_TOKENS + tokensIn(message.text) + sum(message.files ?? [], imageTokens);
  return sum(
    message.results,
    (result) => FRAMING_TOKENS + tokensIn(result.output) + sum(imagesOfResult(result), imageTokens),
  );
});

const toolTokens = memoized(({ name, description, parameters }: ToolSpec) =>
  tokensIn(JSON.stringify({ name, description, parameters })),
);

/** A little pessimistic, since it decides whether a request fits the window. */
export const estimateTokens = ({ system, messages, tools }: Prompt): number =>
  tokensIn(system) + sum(tools, toolTokens) + sum(messages, messageTokens);

function inputUsage(request: Prompt, outlook: "likely" | "worst"): Usage {
  const input = Math.ceil(estimateTokens(request) * SHARE[outlook]);
  const usage = { input: Math.max(1, input), cachedInput: 0, cacheWrite: 0, output: 0 };
  const audio = recordingOf(request);
  if (!audio) return usage;
  const seconds = Math.max(1, Math.ceil(audio.bytes / AUDIO_BYTES_PER_SECOND[outlook]));
  return { ...usage, input: seconds * AUDIO_TOKENS_PER_SECOND, seconds };
}

/** The file of a request that has the shape of a transcription. */
function recordingOf({ messages, tools }: Prompt): FileRef | undefined {
  const [only] = messages;
  if (tools.length || messages.length > 1 || only?.role !== "user") return undefined;
  return only.files?.find((file) => /^(audio|video)\//.test(file.mediaType));
}

/** The most that a call can use: dense input at the dearer of its two rates, and an answer of full length. */
export function worstCase(request: Prompt & Pick<ModelRequest, "maxOutputTokens">, model: Model): Usage {
  const output = Math.min(request.maxOutputTokens ?? model.maxOutputTokens, model.maxOutputTokens);
  const usage = { ...inputUsage(request, "worst"), output };
  const price = model.price(usage);
  return price && price.cacheWrite > price.input ? { ...usage, input: 0, cacheWrite: usage.input } : usage;
}

/** For a call whose provider reported nothing. It assumes no cache hit, and is never zero. */
export function likelyUsage(request: Prompt, parts: Part[]): Usage {
  const output = Math.ceil(sum(parts, partTokens) * SHARE.likely);
  return { ...inputUsage(request, "likely"), output: Math.max(1, output) };
}
