import { TURN_PURPOSES } from "../log/fold-turns.ts";
import type { Purpose } from "../meter.ts";
import type { Model, ModelReply } from "../models/model.ts";
import type { TaskContext } from "../runtime.ts";

/** The notices about a model call that this thread has not been given before. */
export function newNotices(
  { journal, redactor }: TaskContext,
  { model, purpose }: { model: Model; purpose: Purpose },
  reply: ModelReply | undefined,
): string[] {
  if (!reply) return [];
  const notices = [...(reply.notices ?? [])];
  if (reply.truncated && reply.parts.some((part) => part.type === "call" && typeof part.args === "string")) {
    const fix = `If that recurs, raise models.${model.name}.maxOutputTokens.`;
    notices.push(`A tool call was cut off at the model's output limit, and did not run. ${fix}`);
  }
  if (reply.failure?.cause === "credit" && model.fallback.length && TURN_PURPOSES.includes(purpose)) {
    notices.push(`The account of the model ${model.name} is out of credit, so its fallback is used.`);
  }
  const wasTold = (text: string) => journal.state.posts.some((post) => post.type === "notice" && post.text === text);
  return [...new Set(notices.map((text) => redactor.text(text)))].filter((text) => !wasTold(text));
}
