import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { QuirkName } from "./quirks.ts";

type UserMessage = Extract<LanguageModelV3Message, { role: "user" }>;

/** Adjacent texts become one, since such a template often takes no list of parts either. */
function joined(first: UserMessage, second: UserMessage): UserMessage {
  const [end, start] = [first.content.at(-1), second.content[0]];
  if (end?.type !== "text" || start?.type !== "text")
    return { ...first, content: [...first.content, ...second.content] };
  const seam = { ...end, text: `${end.text}\n\n${start.text}` };
  return { ...first, content: [...first.content.slice(0, -1), seam, ...second.content.slice(1)] };
}

/** The prompt in the order of roles that a strict chat template demands. */
export function fitTemplate(
  prompt: LanguageModelV3Message[],
  quirks: ReadonlySet<QuirkName>,
): LanguageModelV3Message[] {
  if (!quirks.has("alternatingRoles") && !quirks.has("noSystemRole")) return prompt;
  const fitted: LanguageModelV3Message[] = [];
  for (const given of prompt) {
    const message: LanguageModelV3Message =
      given.role === "system" && quirks.has("noSystemRole")
        ? { role: "user", content: [{ type: "text", text: given.content }] }
        : given;
    const last = fitted.at(-1);
    if (message.role === "user" && last?.role === "user") {
      fitted[fitted.length - 1] = joined(last, message);
      continue;
    }
    // Calls and their results do not count as the assistant's turn.
    if (message.role === "user" && last?.role === "tool") {
      fitted.push({ role: "assistant", content: [{ type: "text", text: "Noted." }] });
    }
    fitted.push(message);
  }
  return fitted;
}
