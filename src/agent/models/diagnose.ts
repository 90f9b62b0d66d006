import type { Finding } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import type { Model } from "./model.ts";

const PATIENCE_MS = 60_000;

/** Makes one small real call. */
export async function diagnoseModel(model: Model): Promise<Finding> {
  const { name, id } = model;
  const check = `model ${name}`;
  const warn = (detail: string, fix: string): Finding => ({ check, status: "warn", detail, fix });
  if (model.simulated) {
    return warn("This is the scripted demo model.", "Set a provider's key, such as ANTHROPIC_API_KEY, or OLLAMA_HOST.");
  }
  if (model.transcribes) return { check, status: "ok", detail: `${id} is set up to transcribe; it was not called.` };

  const began = Date.now();
  const { failure, usage } = await model.call(
    {
      system: "",
      messages: [{ role: "user", text: "Reply with the word OK." }],
      tools: [],
      prefix: "doctor",
      cacheKey: "doctor",
      maxOutputTokens: 16,
    },
    { signal: AbortSignal.timeout(PATIENCE_MS), onText: () => {}, readFile: async () => undefined },
  );
  if (failure) {
    const message = failure.kind === "aborted" ? `${id} did not answer within a minute.` : failure.message;
    // A failure's message ends with its fix, where it has one.
    const [, detail = message, fix = `Check the provider's status and the settings under models.${name}.`] =
      /^(.*\.) ((?:Set|Check|Add|Run|Correct|If) .*)$/s.exec(message) ?? [];
    return { check, status: "fail", detail, fix };
  }
  const answered = `${id} answered in ${formatDuration(Date.now() - began)}`;
  if (!model.price({ input: 1, cachedInput: 0, cacheWrite: 0, output: 1 })) {
    return warn(`${answered}, but its price is unknown.`, `Set models.${name}.price, in dollars per million tokens.`);
  }
  if (!usage) {
    return warn(
      `${answered}, but reported no usage, so its costs are estimates.`,
      "Turn on usage reports on the server.",
    );
  }
  return { check, status: "ok", detail: `${answered}.` };
}
