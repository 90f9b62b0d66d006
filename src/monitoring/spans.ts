import { createHash, randomBytes } from "node:crypto";
import { type Attributes, ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Middleware, RunInfo } from "../agent/hooks.ts";
import type { Entry } from "../agent/log/events.ts";
import { runOf, type State } from "../agent/log/state.ts";
import type { ModelReply } from "../agent/models/model.ts";
import { waitAtMost } from "../base/deadline.ts";
import { VERSION } from "../base/paths.ts";

const NAME = "threadhand";
const FLUSH_MS = 1500;
/** Where the conventions' name for a provider differs from the config's. */
const PROVIDERS: Record<string, string> = {
  google: "gcp.gemini",
  vertex: "gcp.vertex_ai",
  azure: "azure.ai.openai",
  bedrock: "aws.bedrock",
};

function fail(span: Span | undefined, type: string): void {
  span?.setAttribute("error.type", type).setStatus({ code: SpanStatusCode.ERROR });
}

function describeOrigin(span: Span, { url, model }: NonNullable<ModelReply["origin"]>): void {
  if (model) span.setAttribute("gen_ai.response.model", model);
  if (!URL.canParse(url)) return;
  const { hostname, port, protocol } = new URL(url);
  span.setAttribute("server.address", hostname.replace(/^\[|\]$/g, ""));
  span.setAttribute("server.port", Number(port || (protocol === "https:" ? 443 : 80)));
}

function describeReply(span: Span, { usage, failure, truncated, parts, origin }: ModelReply): void {
  if (origin) describeOrigin(span, origin);
  if (usage) {
    span.setAttributes({
      "gen_ai.usage.input_tokens": usage.input + usage.cachedInput + usage.cacheWrite,
      "gen_ai.usage.cache_read.input_tokens": usage.cachedInput,
      "gen_ai.usage.cache_creation.input_tokens": usage.cacheWrite,
      "gen_ai.usage.output_tokens": usage.output,
    });
  }
  const finish = truncated ? "length" : parts.some(({ type }) => type === "call") ? "tool_call" : "stop";
  if (failure) fail(span, failure.kind);
  else span.setAttribute("gen_ai.response.finish_reasons", [finish]);
}

/** Spans by OpenTelemetry's GenAI conventions. They hold ids and counts, and never text, arguments or output. */
export class Spans {
  readonly #provider: BasicTracerProvider;
  /** The open span of each run that is at work. It ends when the run ends or parks. */
  readonly #runSpans = new Map<string, Span>();
  #startingRun = "";

  constructor(exporter: SpanExporter) {
    this.#provider = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ "service.name": NAME, "service.version": VERSION }))
        .merge(detectResources({ detectors: [envDetector] })),
      spanProcessors: [new BatchSpanProcessor(exporter)],
      idGenerator: {
        // A run is one trace, however often it parks and whichever workers take it up.
        generateTraceId: () => createHash("sha256").update(this.#startingRun).digest("hex").slice(0, 32),
        generateSpanId: () => randomBytes(8).toString("hex"),
      },
    });
  }

  readonly middleware: Middleware = {
    onlyWatches: true,
    run: (info, next) =>
      // The conventions require a provider, even if the run calls no model.
      this.#around("invoke_agent", NAME, info, { "gen_ai.agent.name": NAME, "gen_ai.provider.name": NAME }, (span) => {
        this.#runSpans.set(info.run, span.setAttribute("threadhand.outcome", "parked"));
        return next().finally(() => this.#runSpans.delete(info.run));
      }),
    modelCall: (info, next) => {
      const provider = PROVIDERS[info.provider] ?? info.provider;
      if (info.purpose === "answer") this.#runSpans.get(info.run)?.setAttribute("gen_ai.provider.name", provider);
      const attributes = {
        "gen_ai.provider.name": provider,
        "gen_ai.request.stream": info.purpose !== "transcription",
        "gen_ai.request.model": info.model,
        "threadhand.purpose": info.purpose,
      };
      return this.#around("chat", info.model, info, attributes, async (span) => {
        const reply = await next();
        describeReply(span, reply);
        return reply;
      });
    },
    tool: (info, next) => {
      const attributes = { "gen_ai.tool.name": info.tool, "gen_ai.tool.call.id": info.call };
      return this.#around("execute_tool", info.tool, info, attributes, async (span) => {
        const result = await next();
        if (result.failed) fail(span, "tool_error");
        return result;
      });
    },
  };

  /** Call it before the entry is folded. */
  entry({ events }: Entry, state: State): void {
    const ended = events?.find((event) => event.type === "run.ended");
    const run = ended && runOf(state, ended);
    if (!run) return;
    const span = this.#runSpans.get(run.id)?.setAttribute("threadhand.outcome", ended.reason);
    if (ended.reason === "failed") fail(span, "failed");
  }

  close(): Promise<void> {
    return waitAtMost(FLUSH_MS, this.#provider.shutdown());
  }

  async #around<T>(
    operation: "invoke_agent" | "chat" | "execute_tool",
    subject: string,
    { run, session, channel, member }: RunInfo & { member?: string },
    own: Attributes,
    work: (span: Span) => Promise<T>,
  ): Promise<T> {
    const attributes = {
      "gen_ai.operation.name": operation,
      "gen_ai.conversation.id": session,
      "gen_ai.agent.name": member,
      "threadhand.run": run,
      "threadhand.channel": channel,
      ...own,
    };
    const parent = this.#runSpans.get(run);
    this.#startingRun = run;
    const span = this.#provider
      .getTracer(NAME, VERSION)
      .startSpan(
        `${operation} ${subject}`,
        { kind: operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL, attributes },
        parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT,
      );
    try {
      return await work(span);
    } catch (error) {
      fail(span, error instanceof Error ? error.name : "_OTHER");
      throw error;
    } finally {
      span.end();
    }
  }
}
