import type { EventOf } from "./events.ts";
import type { Frame } from "./state.ts";

/** Adds the bot's own words to the last message, which the model has yet to answer, so that they read as no new request. */
export function foldInformed({ conversation }: Frame, { topic, text }: EventOf<"frame.informed">): void {
  conversation.informed = new Set(conversation.informed).add(topic);
  const { messages } = conversation;
  const [last, words] = [messages.at(-1), `\n[${text}]`];
  if (last?.role === "user") {
    messages[messages.length - 1] = { ...last, text: last.text + words };
  } else if (last?.role === "tool") {
    const results = last.results.map((result, index, all) =>
      index === all.length - 1 ? { ...result, output: result.output + words } : result,
    );
    messages[messages.length - 1] = { ...last, results };
  }
}
