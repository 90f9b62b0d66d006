import type { Platform, User } from "./platform.ts";
import { until } from "./thread.ts";

/** Waits for a message that only this person sees. */
export const toldPrivately = (chat: Platform, user: User, text: string) =>
  until(
    () => chat.messages.find((message) => message.privateTo === user && message.text.includes(text)),
    () => `${user} to be told "${text}": ${JSON.stringify(chat.messages.map((message) => message.text))}`,
  );

/** The private answer to a native slash command. */
export async function answerTo(chat: Platform, ...command: Parameters<Platform["slash"]>): Promise<string> {
  const before = chat.messages.length;
  await chat.slash(...command);
  return until(() => chat.messages.slice(before).find(({ privateTo, text }) => privateTo && text)?.text);
}
