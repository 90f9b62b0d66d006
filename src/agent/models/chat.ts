import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { Attempt } from "./attempt.ts";
import type { Dialect } from "./dialects.ts";
import { complaintOf, type Endpoint } from "./failure.ts";
import { imagesOf } from "./images.ts";
import type { Model, ModelRequest, ToolSpec } from "./model.ts";
import { promptOf } from "./prompt.ts";
import { ReplyBuilder } from "./reply.ts";

/** Parts of a history that a provider may refuse, and that a thread can do without. */
const EXTRAS = {
  images: {
    complaint: /image|multi-?modal|vision/i,
    isIn: ({ messages }: ModelRequest) => messages.some((message) => imagesOf(message).length),
  },
  reasoning: {
    complaint: /signature|bound to a different|encrypted.content|reasoning_content|thinking.*block|type 'reasoning'/i,
    isIn: ({ messages }: ModelRequest) =>
      messages.some(
        (one) => one.role === "assistant" && one.parts.some((part) => part.type === "reasoning" || part.meta),
      ),
  },
};
const REMEMBERED_REFUSALS = 1000;

const wireTool = ({ name, description, parameters }: ToolSpec): LanguageModelV3FunctionTool => ({
  type: "function",
  name,
  description,
  inputSchema: parameters,
});

export function chatCall(
  endpoint: Endpoint,
  dialect: Dialect,
  limits: { maxOutputTokens: number; vision: boolean; stallMs: number },
): Model["call"] {
  const refused = new Set<string>();

  /** History never changes, so one refused image or signature would otherwise fail its thread for good. */
  function dropExtra(error: unknown, request: ModelRequest): string | undefined {
    const { status = 0, message = "" } = complaintOf(error) ?? {};
    if (![400, 404, 415, 422, 500].includes(status)) return undefined;
    for (const [extra, { complaint, isIn }] of Object.entries(EXTRAS)) {
      const key = `${extra} ${request.cacheKey}`;
      if (refused.has(key) || !complaint.test(message) || !isIn(request)) continue;
      if (refused.size >= REMEMBERED_REFUSALS) refused.clear();
      refused.add(key);
      return extra;
    }
    return undefined;
  }

  return async (request, { signal, onText, readFile }) => {
    const attempt = new Attempt(endpoint, signal, limits.stallMs);
    const reply = new ReplyBuilder(onText);
    try {
      const { cacheKey } = request;
      const prompt = await promptOf(request, {
        model: endpoint.name,
        dialect,
        images: limits.vision && !refused.has(`images ${cacheKey}`),
        reasoning: !refused.has(`reasoning ${cacheKey}`),
        readFile,
      });
      const maxOutputTokens = Math.min(request.maxOutputTokens ?? limits.maxOutputTokens, limits.maxOutputTokens);
      attempt.signal.throwIfAborted();
      const { stream } = await dialect.language.doStream({
        prompt,
        maxOutputTokens,
        tools: request.tools.map(wireTool),
        abortSignal: attempt.signal,
        ...dialect.options({ prompt, maxOutputTokens, cacheKey }),
      });
      for await (const event of stream) {
        attempt.signal.throwIfAborted();
        attempt.heard();
        reply.add(event);
      }
      return reply.finished();
    } catch (error) {
      const failure = attempt.fail(error);
      const extra = failure.kind === "permanent" || failure.kind === "passing" ? dropExtra(error, request) : undefined;
      const message = `The model provider refused this thread's ${extra}, so the next request goes without.`;
      return reply.failed(extra ? { kind: "passing", message, retryAfterMs: 0 } : failure, attempt.billed);
    } finally {
      attempt.end();
    }
  };
}
