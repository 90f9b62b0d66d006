import type { Target } from "../../../base/place.ts";
import { BOT, isUnfinished, type Message } from "../protocol.ts";
import { stop } from "./api.ts";
import { Icon } from "./icon.tsx";
import { useAct, useVisit } from "./visit.ts";

/** Whether the message is unfinished work of the bot's, or the request that such work follows. */
export function canStop(message: Message, thread: Message[]): boolean {
  if (message.author === BOT.id) return isUnfinished(message);
  const later = thread.slice(thread.indexOf(message) + 1);
  const nextRequest = later.findIndex(({ author }) => author !== BOT.id);
  return later.slice(0, nextRequest < 0 ? undefined : nextRequest).some(isUnfinished);
}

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
