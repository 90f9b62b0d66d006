import { head, tail } from "../../base/text.ts";
import type { Message } from "../messages.ts";
import { tokensIn } from "../models/estimate.ts";

const RESULT_TOKENS = 700;

/** About `tokens` of a text: its start and its end, where the point of a log or an answer usually is. */
export function excerpt(text: string, tokens: number): string {
  const size = tokensIn(text);
  if (size <= tokens) return text;
  const half = Math.floor((text.length * tokens) / size / 2);
  return `${head(text, half)}\n[…]\n${tail(text, half)}`;
}

/** A message as plain text, for a model that reads about a conversation rather than taking part in it. */
export function transcribeMessage(message: Message): string {
  if (message.role === "user") return message.text;
  if (message.role === "tool") {
    return message.results.map(({ name, output }) => `Result of ${name}: ${excerpt(output, RESULT_TOKENS)}`).join("\n");
  }
  return message.parts
    .flatMap((part) => {
      if (part.type === "call")
        return `Bot called ${part.name} ${excerpt(JSON.stringify(part.args ?? {}), RESULT_TOKENS)}`;
      return part.type === "text" ? `Bot: ${part.text}` : [];
    })
    .join("\n");
}
