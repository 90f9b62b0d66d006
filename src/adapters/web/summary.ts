import { BOT, type Message, runningIn, type Summary } from "./protocol.ts";

/** A webhook's notice that its alert is over. A model's answer has a footer, so it cannot pass for one. */
const saysResolved = ({ author, view }: Message): boolean =>
  author === BOT.id && !view.footer && !view.card && /^✓ Resolved\./m.test(view.text);

/** Undefined once the thread's first message has gone. */
export function summarize(messages: Message[]): Summary | undefined {
  const root = messages.find(({ id, thread }) => id === thread);
  if (!root) return undefined;
  const running = runningIn(messages)?.id;
  const waiting = messages.some(({ view }) => view.card?.controls.length);
  return {
    root,
    replies: messages.length - 1,
    state: waiting ? "waiting" : running ? "working" : "idle",
    running,
    resolved: root.author === BOT.id && messages.some(saysResolved),
    lastPostAt: messages.findLast(({ author }) => author === BOT.id)?.at ?? 0,
  };
}
