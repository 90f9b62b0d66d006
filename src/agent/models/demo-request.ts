import { NOT_TO_YOU } from "../context/thread-context.ts";
import { type Message, textOf } from "../messages.ts";
import { FIX, OFFER_TO_FIX, type Outcome, type Starter, saysYes, storyFor, withPlainYes } from "./demo-stories.ts";

/** What the demo has been asked to do, and how far it has got. */
export interface DemoRequest {
  starter: Starter;
  /** The results of its tool calls so far. */
  outcomes: Outcome[];
  /** What the demo has said for it so far. */
  said: string;
  /** Only a plan is wanted, until that is approved. */
  planning: boolean;
  /** It was just told to go on, and has made no call since. */
  resumed: boolean;
}

const PLAN_WANTED = /^\[Plan first\./m;
const PLAN_APPROVED = /^\[.* approved the plan\./;

const unwrapped = (output: string): string => output.replace(/^<(data\d*)\b[^>]*>\n(.*)\n<\/\1>/s, "$2");
const withoutData = (text: string): string => text.replace(/<(data\d*)\b[^>]*>.*?<\/\1>/gs, "");

/** What the person typed, less their name, quoted data and the bot's own notes. */
const typedIn = (text: string): string =>
  withoutData(text)
    .replace(/^\[\d{4}-[^\]\n]*\] /gm, "")
    .replace(/^\[.*\]$/gm, "")
    .replace(/^[^:\n]*: /gm, "");

/** The request after one more user message: a new story, the old one resumed, or none. */
function afterMessage(text: string, before: DemoRequest | undefined): DemoRequest | undefined {
  if (!withoutData(text).trim() || text.includes(NOT_TO_YOU)) return before;
  const typed = withPlainYes(typedIn(text));
  const planning = PLAN_WANTED.test(text);
  const begin = (starter: Starter) => ({ starter, outcomes: [], said: "", planning, resumed: false });
  const named = storyFor(typed);
  const goesOn = before && (PLAN_APPROVED.test(text) || saysYes(typed));
  // A story with tools starts afresh when it is named, so that it never reports an old result as new.
  if (!goesOn || (named && (named !== before.starter || typeof named.tell !== "string"))) return named && begin(named);
  if (before.said.endsWith(OFFER_TO_FIX)) return begin(FIX);
  // A call that was stopped, denied or failed is made again.
  return { ...before, outcomes: before.outcomes.filter(({ failed }) => !failed), planning, resumed: true };
}

/** The demo keeps no state, so each turn reads this from the conversation. Undefined if it knows no such request. */
export function requestIn(messages: readonly Message[]): DemoRequest | undefined {
  let request: DemoRequest | undefined;
  for (const message of messages) {
    if (message.role === "user") request = afterMessage(message.text, request);
    else if (request && message.role === "assistant") request.said += textOf(message.parts);
    else if (request && message.role === "tool") {
      request.outcomes.push(...message.results.map(({ output, failed }) => ({ output: unwrapped(output), failed })));
      request.resumed = false;
    }
  }
  return request;
}
