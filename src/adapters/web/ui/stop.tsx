import type { Target } from "../../../base/place.ts";
import { Icon } from "../../../ui/icon.tsx";
import { isUnfinished, type Message } from "../protocol.ts";
import { stop } from "./api.ts";
import { useAct, useVisit } from "./visit.ts";

/** Whether the message is unfinished work of the bot's, or the request for such work. */
export const canStop = (message: Message, thread: Message[]): boolean =>
  isUnfinished(message) || thread.some(({ view }) => view.askedIn === message.id);

interface Props {
  message: Pick<Message, "channel" | "thread" | "id">;
  /** Where the bot's answer shows, if not in the message's thread. */
  answerAt?: Target;
}

export function Stop({ message: { channel, thread, id }, answerAt }: Props) {
  const { user } = useVisit();
  const { act, error } = useAct(answerAt ?? { channel, thread });
  return (
    <>
      {error && (
        <span class="error" role="alert">
          {error}
        </span>
      )}
      <button
        type="button"
        class="stop"
        title="Stop this run or withdraw its card, as the 🛑 reaction does"
        onClick={() => act(() => stop({ user, channel, thread, message: id }))}
      >
        <Icon name="stop" />
        Stop
      </button>
    </>
  );
}
