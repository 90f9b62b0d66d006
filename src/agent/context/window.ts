import type { Conversation } from "../log/state.ts";
import type { Message } from "../messages.ts";
import { estimateTokens, messageTokens } from "../models/estimate.ts";
import type { Model, ModelRequest } from "../models/model.ts";

const CROWDED_AT = 0.8;
const LONGEST_OUTPUT = 30_000;
const SHORTEST_OUTPUT = 400;
/** About what the default system text and the built-in tools take. */
const USUAL_FIXED_TOKENS = 3000;

/** How a request sits in a model's context window. */
export interface Fit {
  /** Tokens left for messages, beside the system text, the tools and the answer. */
  space: number;
  crowded: boolean;
  overflowing: boolean;
  outputTokens: number;
}

export const tokensOf = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + messageTokens(message), 0);

const inputTokensOf = ({ contextWindow, maxOutputTokens }: Model): number =>
  contextWindow - Math.min(maxOutputTokens, contextWindow / 4);

export function fitOf(model: Model, request: Pick<ModelRequest, "system" | "tools">, conversation: Conversation): Fit {
  const { messages, measured } = conversation;
  const fixed = estimateTokens({ ...request, messages: [] });
  const counted = measured ? measured.tokens + tokensOf(messages.slice(measured.messages)) : 0;
  const used = Math.max(tokensOf(messages), counted - fixed);
  const space = inputTokensOf(model) - fixed;
  return {
    space,
    crowded: used > space * CROWDED_AT,
    overflowing: used > space,
    outputTokens: Math.floor(Math.min(model.maxOutputTokens, model.contextWindow - fixed - used)),
  };
}

/**
 * How much of one call's output the model gets. Even at a token a character, as in Chinese, a whole batch must fit
 * beside a summary: a model whose results are summarised before it has read them only asks for them again.
 */
export function outputCharsOf(model: Model, calls: number): number {
  const batch = (inputTokensOf(model) - USUAL_FIXED_TOKENS) / 2;
  return Math.floor(Math.min(LONGEST_OUTPUT, Math.max(SHORTEST_OUTPUT, batch / calls)));
}

/**
 * Where to cut so that about `keepTokens` stay. A result never parts from its call, and a new message always stays.
 * So do results that the model has yet to read, if with their calls they are within `unreadTokens`.
 */
export function cutOf(messages: readonly Message[], keepTokens: number, unreadTokens: number): number {
  const last = messages.at(-1)?.role;
  let cut = messages.length;
  if (last === "user") cut -= 1;
  if (last === "tool" && tokensOf(messages.slice(-2)) <= unreadTokens) cut -= 2;
  let kept = 0;
  for (const [index, message] of [...messages.entries()].reverse()) {
    kept += messageTokens(message);
    if (kept > keepTokens || index === 0) break;
    if (message.role !== "tool") cut = Math.min(cut, index);
  }
  return cut;
}
