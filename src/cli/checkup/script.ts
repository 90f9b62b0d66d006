import type { ModelRequest } from "../../agent/models/model.ts";
import type { ScriptedTurn } from "../../agent/models/scripted.ts";

/** What the checkup asks of a model, scripted or real. */
export const PROMPTS = {
  stream: "Count from one to thirty in words, on one line. Use no tool.",
  write: (path: string, content: string) =>
    `Use write_file to create ${path} with exactly this content: ${content}\nIf that is denied, do not try again; just say so.`,
  long: (word: string) => `The code word is ${word}. Now write 600 words on the history of clocks. Use no tool.`,
  recall: "What was the code word? Answer with it alone.",
};

export const ANSWER = "Go ahead exactly as I asked.";

export function checkupTurn({ messages }: ModelRequest): ScriptedTurn {
  const last = messages.at(-1);
  if (last?.role !== "user") return { text: "That is settled." };
  if (last.text.includes(PROMPTS.recall)) return { text: /code word is (\w+)/.exec(JSON.stringify(messages))?.[1] };
  const [, path, content] = /create (\S+) with exactly this content: (\w+)/.exec(last.text) ?? [];
  if (path) return { calls: [{ name: "write_file", args: { path, content } }] };
  return { text: "Tick, tock. ".repeat(last.text.includes("clocks") ? 300 : 5), paceMs: 5 };
}
