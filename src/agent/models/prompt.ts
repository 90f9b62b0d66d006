import type { LanguageModelV3Message, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { clip } from "../../base/text.ts";
import type { Message, Part } from "../messages.ts";
import type { Dialect } from "./dialects.ts";
import { imagePart, imagesOf, imagesToShow, withoutImage } from "./images.ts";
import type { ModelCallContext, ModelRequest } from "./model.ts";

type Content<Role> = Extract<LanguageModelV3Message, { role: Role }>["content"];
type Results = Extract<Message, { role: "tool" }>["results"];
type Call = Extract<Part, { type: "call" }>;

export interface Rendering {
  /** The configured name of the model that will read it. */
  model: string;
  dialect: Dialect;
  images: boolean;
  reasoning: boolean;
  readFile: ModelCallContext["readFile"];
}

const userSays = (text: string): LanguageModelV3Message => ({ role: "user", content: [{ type: "text", text }] });
const hasSubstance = (part: Part): boolean => part.type === "call" || (part.type === "text" && /\S/.test(part.text));
const wireName = (name: string): string =>
  name
    .replace(/[^\w-]/g, "_")
    .replace(/^(?![a-zA-Z_])/, "_")
    .slice(0, 64);

function wireArgs(args: unknown): unknown {
  if (typeof args === "object" && args !== null && !Array.isArray(args)) return args;
  return { invalid_arguments: clip(typeof args === "string" ? args : JSON.stringify(args ?? null), 2000) };
}

/** What another model can make use of: the words and the calls, without reasoning or signatures. */
const unsigned = (parts: Part[]): Part[] => parts.filter(hasSubstance).map((part) => ({ ...part, meta: undefined }));

/**
 * The history in a form that every provider accepts. Each message's form depends only on those before it, so one
 * request is a prefix of the next.
 */
export async function promptOf(request: ModelRequest, rendering: Rendering): Promise<LanguageModelV3Message[]> {
  const { dialect } = rendering;
  const { shown, cutAt } = imagesToShow(request.messages);
  const prompt: LanguageModelV3Message[] = [];
  const usedIds = new Set<string>();
  let owed: { call: Call; wireId: string }[] = [];

  function owe(call: Call): string {
    let wireId = call.id;
    for (let n = usedIds.size; usedIds.has(wireId) || !/^[\w-]{1,40}$/.test(wireId); n++) wireId = `call_${n}`;
    usedIds.add(wireId);
    owed.push({ call, wireId });
    return wireId;
  }

  function answerCalls(results: Results): void {
    const unused = [...results];
    const content = owed.map(({ call, wireId }): Content<"tool">[number] => {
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
    owed = [];
  }

  function assistantPart(part: Part): Content<"assistant">[number] {
    const providerOptions = part.meta as SharedV3ProviderOptions | undefined;
    if (part.type !== "call") return { type: part.type, text: part.text, providerOptions };
    const input = wireArgs(part.args);
    return { type: "tool-call", toolCallId: owe(part), toolName: wireName(part.name), input, providerOptions };
  }

  // Providers want a turn of the user's before each of the model's.
  const giveTurn = () => (prompt.at(-1)?.role ?? "assistant") === "assistant" && prompt.push(userSays("Continue."));

  for (const [index, message] of request.messages.entries()) {
    answerCalls(message.role === "tool" ? message.results : []);
    if (message.role === "assistant") {
      // Reasoning that nothing follows is refused, and so is blank text.
      const parts = message.parts
        .slice(0, message.parts.findLastIndex(hasSubstance) + 1)
        .filter((part) => part.type === "reasoning" || hasSubstance(part));
      if (!parts.length) continue;
      const samePast = message.prefix === request.prefix && index >= cutAt;
      const signed = rendering.reasoning && message.model === rendering.model && dialect.accepts(parts, samePast);
      giveTurn();
      prompt.push({ role: "assistant", content: (signed ? parts : unsigned(parts)).map(assistantPart) });
      continue;
    }
    // Not every provider takes an image inside a tool result, so it follows as a message of its own.
    const content: Content<"user"> = [];
    if (message.role === "user") content.push({ type: "text", text: message.text.trim() ? message.text : "(no text)" });
    for (const file of imagesOf(message)) {
      if (message.role === "tool") content.push({ type: "text", text: `The tool's image ${file.path}:` });
      if (rendering.images) content.push(await imagePart(file, shown.has(file), rendering.readFile));
      else content.push(withoutImage(file, "this model cannot see it"));
    }
    if (content.every((part) => part.type === "text")) {
      if (content.length) prompt.push(userSays(content.map((part) => part.text).join("\n")));
    } else prompt.push({ role: "user", content });
  }
  answerCalls([]);
  giveTurn();
  if (request.system.trim()) prompt.unshift({ role: "system", content: request.system });
  return prompt;
}
