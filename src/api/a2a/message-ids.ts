import { type Card, isKind, type State } from "../../agent/log/state.ts";
import { clickId } from "../../channels/inbound/input-ids.ts";

// The id of the input that a caller's message became ends with the message's own id. So the log alone tells a repeated
// reply, and gives a task's history the ids that the caller chose.

const MARK = ":a2a:";

export const idSuffixOf = (messageId: string): string => MARK + Buffer.from(messageId).toString("base64url");

export function messageIdIn(input: string): string | undefined {
  const [, encoded] = input.split(MARK);
  return encoded && Buffer.from(encoded, "base64url").toString();
}

/** The id of the choice that a message makes on a card. */
export const replyId = (card: Card, messageId: string): string => card.id + idSuffixOf(messageId);

export const hasReply = ({ seen }: State, card: Card, messageId: string): boolean =>
  seen.has(clickId(replyId(card, messageId)));

/** The id of the caller's message that answered a question, if one did. */
export function answerIdOf({ seen }: State, card: Card): string | undefined {
  if (!isKind(card, "question") || card.settlement?.by[0]?.id !== card.run.requester.id) return undefined;
  const start = clickId(replyId(card, ""));
  for (const input of seen) if (input.startsWith(start)) return messageIdIn(input);
  return undefined;
}
