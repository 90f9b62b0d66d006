import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { messageOf } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { LruMap } from "../../base/lru-map.ts";
import { oneLine } from "../../base/text.ts";
import type { FileRef } from "../../workspace/files.ts";
import type { ApiError } from "./api-error.ts";
import type { Endpoint } from "./endpoint.ts";
import { isAboutToolSchema } from "./failure.ts";
import { imageKey } from "./images.ts";
import type { ModelRequest, ToolSpec } from "./model.ts";
import { type QuirkName, quirksMatching, WORDINGS } from "./quirks.ts";
import { wireSchema } from "./tool-schema.ts";

const REMEMBERED = 1000;
const ERRORS_BEFORE_SUSPECTING_IMAGES = 2;
/** A chat template's error comes as a 500, and OpenRouter's "no endpoint takes images" as a 404. */
const ABOUT_THE_REQUEST = [400, 404, 415, 422, 500];

/** What this model's provider has accepted and refused in one thread. */
export interface ThreadAdaptations {
  acceptedImages: Set<string>;
  refusedImages: Set<string>;
  /** HTTP 500s in a row for a request with new images. */
  serverErrors: number;
  /** Refused images that only those errors point to. They are sent again if the errors go on without them. */
  suspectedImages: string[];
  refusedReasoning: boolean;
  /** The last answer was a tool call written as text. */
  wroteCallAsText: boolean;
}

/** What a refused request held. The images are grouped by message. */
interface SentRequest {
  request: ModelRequest;
  tools: ToolSpec[];
  images: FileRef[][];
  /** Those known when it was sent. Another thread may have learnt more since. */
  quirks: ReadonlySet<QuirkName>;
}

const toolKey = ({ name, parameters }: ToolSpec) => `${name} ${digest(JSON.stringify(parameters))}`;
const hasReasoning = ({ messages }: ModelRequest) =>
  messages.some((one) => one.role === "assistant" && one.parts.some((part) => part.type === "reasoning" || part.meta));

/** The tools that an error blames, by their place in the request or by their name. */
function blamedIn(errorText: string, tools: ToolSpec[]): ToolSpec[] {
  if (!WORDINGS.toolSchema.test(errorText) || WORDINGS.badCall.test(errorText)) return [];
  const places = WORDINGS.toolIndex.map((pattern) => [...errorText.matchAll(pattern)]).find((found) => found.length);
  if (places) return places.flatMap(([, index]) => tools[Number(index)] ?? []);
  const names = [...errorText.matchAll(/(?:function|tool):? ['"`]?([\w-]+)|['"`]([\w-]+)['"`] (?:function|tool)/gi)];
  return tools.filter(({ name }) => names.some((found) => found.includes(name)));
}

/** A local server may crash on an image without saying why. True if the next request goes without the `untried` ones. */
function suspectImages(thread: ThreadAdaptations, untried: FileRef[]): boolean {
  for (const key of thread.suspectedImages.splice(0)) thread.refusedImages.delete(key);
  if (!untried.length || ++thread.serverErrors < ERRORS_BEFORE_SUSPECTING_IMAGES) return false;
  thread.serverErrors = 0;
  thread.suspectedImages = untried.map(imageKey);
  for (const key of thread.suspectedImages) thread.refusedImages.add(key);
  return true;
}

/**
 * Changes to our requests, learnt from a server's errors. Every request repeats the thread's history, so without them one
 * refusal would fail the thread for good. They are kept in memory, and a restart costs one refused request for each.
 */
export class Adaptations {
  readonly quirks: Set<QuirkName>;
  readonly #threads = new LruMap<ThreadAdaptations>(REMEMBERED);
  readonly #refusedTools = new LruMap<string>(REMEMBERED);
  /** A tool as it is sent, or why it cannot be. */
  #converted = new WeakMap<ToolSpec, LanguageModelV3FunctionTool | string>();

  constructor(private readonly endpoint: Endpoint) {
    const { provider, wire, baseUrl, id } = endpoint;
    const server = `${provider} ${new URL(baseUrl).host} ${id}`;
    this.quirks = new Set(wire === "compatible" ? quirksMatching("known", server) : []);
    if (wire === "google") this.quirks.add("geminiSchemas");
  }

  threadOf({ cacheKey }: ModelRequest): ThreadAdaptations {
    const thread = this.#threads.get(cacheKey) ?? {
      acceptedImages: new Set(),
      refusedImages: new Set(),
      serverErrors: 0,
      suspectedImages: [],
      refusedReasoning: false,
      wroteCallAsText: false,
    };
    this.#threads.set(cacheKey, thread);
    return thread;
  }

  /** The tools that can be sent, and a notice for each that cannot. */
  toolsOf({ tools }: ModelRequest): { sent: Map<ToolSpec, LanguageModelV3FunctionTool>; notices: string[] } {
    const sent = new Map<ToolSpec, LanguageModelV3FunctionTool>();
    const notices: string[] = [];
    for (const tool of tools) {
      const refusal = this.#refusedTools.size ? this.#refusedTools.get(toolKey(tool)) : undefined;
      const converted = refusal ?? this.#converted.get(tool) ?? this.#convert(tool);
      this.#converted.set(tool, converted);
      if (typeof converted !== "string") sent.set(tool, converted);
      else notices.push(`The tool ${tool.name} is left out for ${this.endpoint.id}: ${oneLine(converted, 250)}.`);
    }
    return { sent, notices };
  }

  /** The provider has answered a request with these images. */
  noteAnswer(request: ModelRequest, images: FileRef[][]): void {
    const thread = Object.assign(this.threadOf(request), { serverErrors: 0, suspectedImages: [] });
    for (const file of images.flat()) thread.acceptedImages.add(imageKey(file));
  }

  /** Names what the next request will do differently. Undefined if the error shows nothing that can be changed. */
  learnFrom(
    { status = 400, codes, message }: ApiError,
    { request, tools, images, quirks }: SentRequest,
  ): string | undefined {
    if (!ABOUT_THE_REQUEST.includes(status)) return undefined;
    const errorText = `${codes} ${message}`;
    const quirk = quirksMatching("error", errorText).find((name) => !quirks.has(name));
    if (quirk) {
      this.quirks.add(quirk);
      return "the request's form";
    }
    const blamed = blamedIn(errorText, tools);
    for (const tool of blamed) this.#refusedTools.set(toolKey(tool), "the provider refuses its schema");
    if (blamed.length) return "a tool's schema";
    if (tools.length && isAboutToolSchema(errorText) && !quirks.has("unconstrainedSchemas")) {
      this.quirks.add("unconstrainedSchemas");
      this.#converted = new WeakMap();
      return "a tool's schema";
    }

    const thread = this.threadOf(request);
    const untried = images
      .map((files) => files.filter((file) => !thread.acceptedImages.has(imageKey(file))))
      .filter((files) => files.length);
    if (WORDINGS.image.test(errorText) && images.length) {
      const suspects = untried.length ? untried : images;
      // The newest message's images are the ones being asked about, so they are the last to be left out.
      for (const file of (suspects.length > 1 ? suspects.slice(0, -1) : suspects).flat()) {
        thread.refusedImages.add(imageKey(file));
      }
      return "an image";
    }
    if (status === 500 && suspectImages(thread, untried.flat())) return "an image";
    if (thread.refusedReasoning || !WORDINGS.reasoning.test(errorText) || !hasReasoning(request)) return undefined;
    thread.refusedReasoning = true;
    return "this thread's earlier reasoning";
  }

  #convert({ name, description, parameters }: ToolSpec): LanguageModelV3FunctionTool | string {
    try {
      const inputSchema = wireSchema(parameters, this.quirks);
      // Without `strict: false`, OpenAI's Responses API makes every optional argument a required one.
      return {
        type: "function",
        name,
        description,
        inputSchema,
        ...(this.endpoint.wire === "openai" && { strict: false }),
      };
    } catch (error) {
      return messageOf(error);
    }
  }
}
