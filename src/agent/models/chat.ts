import type { JSONObject } from "@ai-sdk/provider";
import { textOf } from "../messages.ts";
import { Adaptations } from "./adaptations.ts";
import { Attempt } from "./attempt.ts";
import { dialectOf } from "./dialects.ts";
import type { Endpoint } from "./endpoint.ts";
import { RequestImages } from "./images.ts";
import type { Model, ModelFailure, ModelReply, ModelRequest } from "./model.ts";
import { promptOf } from "./prompt.ts";
import { ReplyBuilder } from "./reply.ts";
import { optionsFor, sdkOf } from "./sdks.ts";
import { isCallAsText } from "./text-calls.ts";
import { sendWithQuery } from "./transport.ts";

const REMINDER =
  "[Your last reply was a tool call written as text, so nothing ran. Make a real tool call, or answer in words.]";

const callAsText = ({ name }: Endpoint): ModelFailure => ({
  kind: "passing",
  message: `It wrote a tool call as text, which was not run. Check that the server of models.${name} has its tool-call parser turned on.`,
});

const withReminder = (request: ModelRequest): ModelRequest => ({
  ...request,
  messages: [...request.messages, { role: "user", text: REMINDER }],
});

/** The SDK reports a missing finish reason as an error, and the usage only after it. */
const lacksFinishReason = (error: unknown) => error instanceof Error && /without a finish reason/.test(error.message);

export async function chatCall(
  endpoint: Endpoint,
  configured: JSONObject,
  limits: { maxOutputTokens(): number; vision: boolean; stallMs: number },
): Promise<Model["call"]> {
  const adaptations = new Adaptations(endpoint);
  const { quirks } = adaptations;
  const dialect = await dialectOf(endpoint, configured, quirks);
  const sdk = await sdkOf(endpoint, sendWithQuery(endpoint.query), quirks);

  return async (request, { signal, onText, readFile }) => {
    const thread = adaptations.threadOf(request);
    const tools = adaptations.toolsOf(request);
    const quirksAtStart = new Set(quirks);
    const images = new RequestImages(request.messages, {
      sees: limits.vision,
      refused: thread.refusedImages,
      readFile,
    });
    const attempt = new Attempt(endpoint, signal, limits.stallMs);
    const show = (text: string) => attempt.signal.aborted || onText(text);
    const builder = new ReplyBuilder(request.tools, show, quirks);

    const origin: NonNullable<ModelReply["origin"]> = { url: endpoint.baseUrl };

    async function streamReply(): Promise<ModelReply> {
      const prompt = await promptOf(thread.wroteCallAsText ? withReminder(request) : request, {
        model: endpoint.name,
        dialect,
        quirks,
        images,
        reasoning: !thread.refusedReasoning,
      });
      const most = Math.min(request.maxOutputTokens ?? Number.POSITIVE_INFINITY, limits.maxOutputTokens());
      const { options, maxOutputTokens = most } = dialect.adjust({ ...request, prompt, maxOutputTokens: most });
      attempt.signal.throwIfAborted();
      const { stream } = await attempt.unlessAborted(
        sdk.doStream({
          prompt,
          maxOutputTokens,
          tools: [...tools.sent.values()],
          headers: endpoint.headers,
          providerOptions: optionsFor(endpoint, options),
          includeRawChunks: quirks.has("reasoningDetails"),
          abortSignal: attempt.signal,
        }),
      );
      // After a stop or a break, what had arrived is still read, since it is charged for.
      for await (const event of stream) {
        attempt.eventArrived();
        if (event.type === "response-metadata") origin.model = event.modelId;
        if (event.type !== "error" || !lacksFinishReason(event.error)) builder.add(event);
        if (!builder.isOverLimit) continue;
        attempt.hangUp();
        return builder.overLimit();
      }
      attempt.signal.throwIfAborted();
      if (attempt.broke && !builder.isComplete) throw new Error("The answer broke off.");
      adaptations.noteAnswer(request, images.sent);
      const reply = builder.finished(attempt.sawDone);
      if (builder.startedInThinking) quirks.add("startsInThinking");
      const isAnswer = !reply.failure && reply.parts.every(({ type }) => type !== "call");
      thread.wroteCallAsText = isAnswer && isCallAsText(textOf(reply.parts), request.tools);
      return thread.wroteCallAsText ? { ...reply, truncated: false, failure: callAsText(endpoint) } : reply;
    }

    function failed(error: unknown): ModelReply {
      const { failure, apiError } = attempt.fail(error, request.tools);
      // A request can also be turned down after HTTP 200, by the stream's first event.
      const turnedDown = builder.isEmpty && (apiError?.status ?? 500) < 500;
      const sent = { request, tools: [...tools.sent.keys()], images: images.sent, quirks: quirksAtStart };
      const curable = apiError && failure.kind !== "overflow" && !failure.cause;
      const refused = curable && adaptations.learnFrom(apiError, sent);
      const adapted: ModelFailure = {
        kind: "passing",
        cause: "adapted",
        message: `The model provider refused ${refused}.`,
      };
      return builder.failed(refused ? adapted : failure, attempt.mayBeBilled && !turnedDown);
    }

    const reply = await streamReply().catch(failed);
    attempt.end();
    const notices = [...tools.notices, ...images.notices, ...(reply.notices ?? [])];
    return { ...reply, origin, ...(notices.length && { notices }) };
  };
}
