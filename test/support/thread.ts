import { vi } from "vitest";
import type { Platform, Saying, Shown, User } from "./platform.ts";

/** Resolves with the first truthy result. */
export function until<T>(check: () => T | Promise<T>, what: () => string = () => String(check)) {
  return vi.waitFor(
    async () => {
      const found = await check();
      if (!found) throw new Error(`Still waiting for ${what()}`);
      return found as NonNullable<T>;
    },
    { timeout: 40_000, interval: 10 },
  );
}

const matches = (text: string, wanted: string | RegExp) =>
  typeof wanted === "string" ? text.includes(wanted) : wanted.test(text);

/** A run's last message ends with the time that the run took, between its model and its cost if it had those. */
const FINAL_FOOTER = /(^|\n|-# |· )[\d.]+[smh]( \d+[sm])?( · [^·\n]+)?$/;

/** Whether this message shows that a run has ended, in whatever way. */
export const endsRun = ({ text }: Shown) => FINAL_FOOTER.test(text);

/** The thread under `root`, as its readers see it. */
export function threadOf(chat: Platform, root: Shown) {
  const direct = typeof root.channel === "string";
  const inside = (message: Shown) =>
    direct ? message.channel === root.channel : message.thread === (root.thread ?? root.id);
  const messages = () =>
    chat.messages.filter((each) => inside(each) && each.author === "self" && !each.deleted && !each.privateTo);
  const text = () =>
    messages()
      .map((message) => message.text)
      .join("\n");
  const showing = (wanted: unknown) => () => `${wanted}; the thread shows ${JSON.stringify(text().slice(-1500))}`;
  const card = (label: string) =>
    until(() => messages().findLast(({ controls }) => controls.includes(label)), showing(label));
  return {
    root,
    /** The bot's, oldest first. */
    messages,
    text,
    count: (wanted: string) => text().split(wanted).length - 1,
    controls: () => messages().flatMap(({ controls }) => controls),
    /** Waits for the message that shows it. */
    shows: (wanted: string | RegExp) =>
      until(() => messages().find((each) => matches(each.text, wanted)), showing(wanted)),
    /** Waits until the thread shows that this many runs have ended, and gives the last message of the last of them. */
    ended: (runs = 1) => until(() => messages().filter(endsRun)[runs - 1], showing(`the end of run ${runs}`)),
    /** Waits for the newest message with this live control. */
    card,
    click: async (label: string, user: User = "ana", typed?: string) =>
      chat.click(await card(label), label, user, typed),
    say: (said: string, how: Saying = {}) =>
      chat.say(said, {
        channel: root.channel,
        thread: direct ? messages().at(-1)?.thread : (root.thread ?? root.id),
        ...how,
      }),
    stop: (user: User = "ana") => chat.react(root, "🛑", user),
  };
}
