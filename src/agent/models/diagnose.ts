import type { Finding } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { estimateTokens } from "./estimate.ts";
import { MOST_ADAPTATIONS, type Model, type ModelReply, type ToolSpec, windowFixOf } from "./model.ts";

const TIMEOUT_MS = 60_000;
/** OpenAI takes 128 tools in one request. */
const TOOLS_AT_ONCE = 100;
/** With less, one page of a log fills the window. */
const USEFUL_WINDOW = 16_000;

/** The tools in as few groups as fit one request each. */
function inGroups(tools: readonly ToolSpec[], { contextWindow }: Model): ToolSpec[][] {
  const groups: ToolSpec[][] = [[]];
  for (const tool of tools) {
    const group = groups.at(-1) ?? [];
    const tokens = estimateTokens({ system: "", messages: [], tools: [...group, tool] });
    if (group.length && (group.length >= TOOLS_AT_ONCE || tokens > contextWindow / 2)) groups.push([tool]);
    else group.push(tool);
  }
  return groups;
}

async function greet(model: Model, tools: ToolSpec[]): Promise<ModelReply> {
  const messages = [{ role: "user" as const, text: "Reply with the word OK." }];
  const request = { system: "", messages, tools, prefix: "doctor", cacheKey: "doctor", maxOutputTokens: 16 };
  for (let tries = 0; ; tries++) {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const reply = await model.call(request, { signal, onText: () => {}, readFile: async () => undefined });
    if (reply.failure?.cause !== "adapted" || tries >= MOST_ADAPTATIONS) return reply;
  }
}

export const optionWarnings = ({ name, provider, unknownOptions = [] }: Model) =>
  unknownOptions.map((path) => ({
    detail: `models.${name}.providerOptions.${path} is not an option of ${provider}, so it is ignored.`,
    fix: "Use the AI SDK's spelling, such as reasoningEffort or budgetTokens.",
  }));

/** A failure's message ends with its fix, where it has one. Advice for a thread is of no use here. */
export function failedCheck(name: string, message: string): Finding {
  const [, detail = message, fix = `Check the provider's status and the settings under models.${name}.`] =
    /^(.*\.) ((?:Set|Check|Add|Run|Correct|If) .*)$/s.exec(message.replace(/ If [^.]*\/reset.*$/, "")) ?? [];
  return { check: `model ${name}`, status: "fail", detail, fix };
}

/** Makes one small real call, or as many as it takes to show the provider all of `tools`. */
export async function diagnoseModel(model: Model, tools: readonly ToolSpec[] = []): Promise<Finding> {
  const { name, id } = model;
  const check = `model ${name}`;
  if (model.simulated) {
    const fix = "Set a provider's key, such as ANTHROPIC_API_KEY, or OLLAMA_HOST.";
    return { check, status: "warn", detail: "This is the scripted demo model.", fix };
  }
  if (model.transcribes) return { check, status: "ok", detail: `${id} is set up to transcribe; it was not called.` };

  const served = await model.askWindow?.(AbortSignal.timeout(TIMEOUT_MS));
  const began = Date.now();
  const replies: ModelReply[] = [];
  for (const group of inGroups(tools, model)) {
    const { failure, ...reply } = await greet(model, group);
    replies.push(reply);
    if (!failure) continue;
    const message = failure.kind === "aborted" ? `${id} did not answer within a minute.` : failure.message;
    return failedCheck(name, message);
  }

  const warnings = optionWarnings(model);
  const warn = (detail: string, fix: string) => warnings.push({ detail, fix });
  const leftOut = replies.flatMap(({ notices = [] }) => notices);
  if (leftOut.length) warn(leftOut.join("\n"), "Have the tool's schema corrected, or name the tool under disable.");
  if (model.askWindow && !served) {
    const assumed = `Ollama did not give its context length, so ${plural(model.contextWindow, "token")} are assumed.`;
    warn(assumed, `Update Ollama, or check that models.${name}.contextWindow matches the server.`);
  } else if (served && served < USEFUL_WINDOW) {
    warn(`Ollama gives it only ${plural(served, "token")} of context.`, windowFixOf(model));
  }
  const usage = replies[0]?.usage;
  if (!model.price(usage ?? { input: 1, cachedInput: 0, cacheWrite: 0, output: 1 })) {
    warn("Its price is unknown.", `Set models.${name}.price, in dollars per million tokens.`);
  } else if (!usage) {
    warn("It reported no usage, so its costs are estimates.", "Turn on usage reports on the server.");
  }
  const answered = `${id} answered in ${formatDuration(Date.now() - began)}.`;
  if (!warnings.length) return { check, status: "ok", detail: answered };
  const detail = [answered, ...warnings.map((warning) => warning.detail)].join("\n");
  return { check, status: "warn", detail, fix: [...new Set(warnings.map(({ fix }) => fix))].join(" ") };
}
