import type { LanguageModelV3Message, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { clip } from "../../base/text.ts";
import type { Message, Part } from "../messages.ts";
import { fitTemplate } from "./chat-template.ts";
import type { Dialect } from "./dialects.ts";
import type { RequestImages } from "./images.ts";
import { isObject } from "./json.ts";
import type { ModelRequest } from "./model.ts";
import type { QuirkName } from "./quirks.ts";

type Content<Role> = Extract<LanguageModelV3Message, { role: Role }>["content"];
type Results = Extract<Message, { role: "tool" }>["results"];
type Call = Extract<Part, { type: "call" }>;

interface Rendering {
  /** The configured name of the model that will read it. */
  model: string;
  dialect: Dialect;
  quirks: ReadonlySet<QuirkName>;
  images: RequestImages;
  reasoning: boolean;
}

const userSays = (text: string): LanguageModelV3Message => ({ role: "user", content: [{ type: "text", text }] });
const hasSubstance = (part: Part): boolean => part.type === "call" || (part.type === "text" && /\S/.test(part.text));
const wireName = (name: string): string =>
  name
    .replace(/[^\w-]/g, "_")
    .replace(/^(?![a-zA-Z_])/, "_")
    .slice(0, 64);

function wireArgs(args: unknown): unknown {
  if (isObject(args)) return args;
  return { invalid_arguments: clip(typeof args === "string" ? args : JSON.stringify(args ?? null), 2000) };
}

/** The pattern of the call ids that a server takes, and a way to make one for a call whose id does not fit. */
function idFormOf(
  quirks: Rendering["quirks"],
  signed: boolean,
  name: string,
): [RegExp | undefined, (n: number) => string] {
  if (quirks.has("nineCharacterIds")) return [/^[a-z\d]{9}$/i, (n) => `call${String(n).padStart(5, "0")}`];
  if (quirks.has("numberedIds")) return [undefined, (n) => `functions.${wireName(name)}:${n}`];
  // A relayed signature names its call, by an id that the same model gave it.
  const relayed = signed && quirks.has("reasoningDetails");
  return [relayed ? /^[\w-]{1,128}$/ : /^[\w-]{1,40}$/, (n) => `call_${n}`];
}

/** What another model can make use of: the words and the calls, without reasoning or signatures. */
const unsigned = (parts: Part[]): Part[] => parts.filter(hasSubstance).map((part) => ({ ...part, meta: undefined }));

/**
 * The history in a form that every provider accepts. Each message's form depends only on those before it, so one
 * request is a prefix of the next.
 */
export async function promptOf(request: ModelRequest, rendering: Rendering): Promise<LanguageModelV3Message[]> {
  const { dialect, quirks, images } = rendering;
  const prompt: LanguageModelV3Message[] = [];
  const usedIds = new Set<string>();
  let unanswered: { call: Call; wireId: string }[] = [];

  function registerCall(call: Call, signed: boolean): string {
    const [valid, numbered] = idFormOf(quirks, signed, call.name);
    let wireId = valid?.test(call.id) ? call.id : "";
    for (let n = usedIds.size; !wireId || usedIds.has(wireId); n++) wireId = numbered(n);
    usedIds.add(wireId);
    unanswered.push({ call, wireId });
    return wireId;
  }

  function answerCalls(results: Results): void {
    const unused = [...results];
    const content = unanswered.map(({ call, wireId }): Content<"tool">[number] => {
      const at = unused.findIndex(({ id }) => id === call.id);
      const [{ output, failed } = { output: "This call did not run.", failed: true }] =
        at < 0 ? [] : unused.splice(at, 1);
      const value = output.trim() ? output : "(no output)";
      const toolName = wireName(call.name);
      return {
        type: "tool-result",
        toolCallId: wireId,
        toolName,
        output: { type: failed ? "error-text" : "text", value },
      };
    });
    if (content.length) prompt.push({ role: "tool", content });
    unanswered = [];
  }

  function assistantPart(part: Part, signed: boolean): Content<"assistant">[number] {
    const providerOptions = part.meta as SharedV3ProviderOptions | undefined;
    if (part.type !== "call") return { type: part.type, text: part.text, providerOptions };
    const input = wireArgs(part.args);
    return {
      type: "tool-call",
      toolCallId: registerCall(part, signed),
      toolName: wireName(part.name),
      input,
      providerOptions,
    };
  }

  // Providers want a user's message or a tool's result before each of the model's turns.
  const ensureUserMessage = () =>
    (prompt.at(-1)?.role ?? "assistant") === "assistant" && prompt.push(userSays("Continue."));

  for (const [index, message] of request.messages.entries()) {
    answerCalls(message.role === "tool" ? message.results : []);
    if (message.role === "assistant") {
      // Reasoning that nothing follows is refused, and so is blank text.
      const parts = message.parts
        .slice(0, message.parts.findLastIndex(hasSubstance) + 1)
        .filter((part) => part.type === "reasoning" || hasSubstance(part));
      if (!parts.length) continue;
      const samePast = message.prefix === request.prefix && index >= images.cutAt;
      const signed = rendering.reasoning && message.model === rendering.model && dialect.accepts(parts, samePast);
      ensureUserMessage();
      const content = (signed ? parts : unsigned(parts)).map((part) => assistantPart(part, signed));
      prompt.push({ role: "assistant", content });
      continue;
    }
    // Not every provider takes an image inside a tool result, so it follows as a message of its own.
    const content: Content<"user"> = [];
    if (message.role === "user") content.push({ type: "text", text: message.text.trim() ? message.text : "(no text)" });
    content.push(...(await images.partsOf(message, index)));
    if (content.every((part) => part.type === "text")) {
      if (content.length) prompt.push(userSays(content.map((part) => part.text).join("\n")));
    } else prompt.push({ role: "user", content });
  }
  answerCalls([]);
  ensureUserMessage();
  if (request.system.trim()) prompt.unshift({ role: "system", content: request.system });
  return fitTemplate(prompt, quirks);
}
