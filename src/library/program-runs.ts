import { z } from "zod";
import { summaryOf } from "../adapters/direct/event-stream.ts";
import type { DirectThread } from "../adapters/direct/thread.ts";
import type { Middleware } from "../agent/hooks.ts";
import { SUBMIT } from "../agent/log/fold-turns.ts";
import { ROOT } from "../agent/log/state.ts";
import { jsonSchemaOf } from "./tools.ts";

/** A run did not complete. */
export class RunError extends Error {
  override name = "RunError";
  constructor(
    readonly reason: "stopped" | "failed" | "limit" | "budget",
    message: string,
    /** For `threadhand trace`. */
    readonly run: string,
  ) {
    super(message);
  }
}

/** Providers take only an object as a tool's arguments, so any other schema is wrapped in one. */
function formOf(schema: z.ZodType) {
  const isObject = jsonSchemaOf(schema, "The schema").type === "object";
  const whole = isObject ? schema : z.object({ result: schema });
  const parser = isObject ? schema : z.object({ result: schema }).transform(({ result }) => result);
  return { parser, json: jsonSchemaOf(whole, "The schema") };
}

/** The program's own questions to its bot. */
export class ProgramRuns {
  /** By the sessions that are being asked now. */
  readonly #parsers = new Map<string, z.ZodType | undefined>();

  /** A run that a crashed program left behind must not go on under another program's tools and hooks. */
  readonly ownRunsOnly: Middleware = {
    run: async ({ session }, next) => {
      if (!this.#parsers.has(session)) throw new Error("the program that asked for this run has ended.");
      return next();
    },
  };

  /** JSON Schema cannot hold a refinement, so zod checks each submission too, while the model can still correct it. */
  readonly middleware: Middleware = {
    tool: async ({ tool, args, session }, next) => {
      const checked = tool === SUBMIT ? await this.#parsers.get(session)?.safeParseAsync(args) : undefined;
      if (checked?.error) throw new Error(`Invalid arguments:\n${z.prettifyError(checked.error)}`);
      return next();
    },
  };

  async ask(conversation: DirectThread, text: string, schema: z.ZodType | undefined, signal: AbortSignal) {
    const form = schema && formOf(schema);
    conversation.onRequest = async () => {
      this.#parsers.set(conversation.state.session, form?.parser);
    };
    const stop = () => void conversation.stop().catch(() => {});
    signal.addEventListener("abort", stop);
    try {
      await conversation.say(text, { unattended: true, output: form?.json });
      if (signal.aborted) stop();
      await conversation.unattended();
    } finally {
      signal.removeEventListener("abort", stop);
      this.#parsers.delete(conversation.state.session);
    }
    const [run] = conversation.state.runs;
    if (!run) throw new Error("The request was not recorded.");
    const { reason, detail, answer } = summaryOf(run);
    if (reason !== "completed") throw new RunError(reason, detail ?? `The run ended as ${reason}.`, run.id);
    const { value, truncated } = run.frames.get(ROOT) ?? {};
    if (!form && truncated) throw new RunError("limit", "The answer was cut off. Raise maxOutputTokens.", run.id);
    if (!form) return answer;
    const { data, error } = await form.parser.safeParseAsync(value);
    if (error) throw new RunError("failed", `The result does not fit the schema:\n${z.prettifyError(error)}`, run.id);
    return data;
  }
}
