import { z } from "zod";
import { summaryOf } from "../adapters/direct/event-stream.ts";
import type { DirectThread } from "../adapters/direct/thread.ts";
import type { Middleware } from "../agent/hooks.ts";
import { SUBMIT } from "../agent/log/fold-turns.ts";
import { ROOT } from "../agent/log/state.ts";
import { jsonSchemaOf } from "./tools.ts";

/**
 * The run of an `ask` did not complete. The reason "limit" means too many steps, or an answer that was cut off.
 *
 * @example
 * await bot.ask("Tidy the notes.").catch((error) => {
 *   if (!(error instanceof RunError)) throw error;
 *   console.error(error.reason, `See: threadhand trace ${error.run}`);
 * });
 */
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

/** The runs that `bot.ask` starts. */
export class ProgramRuns {
  /** The schema of each `ask` that is under way, by its session. */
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

  async ask(thread: DirectThread, text: string, schema: z.ZodType | undefined, signal: AbortSignal) {
    const form = schema && formOf(schema);
    thread.onRequest = async () => {
      this.#parsers.set(thread.state.session, form?.parser);
    };
    const stop = () => void thread.stop().catch(() => {});
    signal.addEventListener("abort", stop);
    try {
      await thread.say(text, { unattended: true, output: form?.json });
      if (signal.aborted) stop();
      await thread.unattended();
    } finally {
      signal.removeEventListener("abort", stop);
      this.#parsers.delete(thread.state.session);
    }
    const [run] = thread.state.runs;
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
