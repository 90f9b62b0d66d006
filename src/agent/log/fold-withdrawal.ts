import { type InputOf, TRIGGER } from "./inputs.ts";
import { mayJoin } from "./queue.ts";
import { acceptsClicks, type Card, isKind, isOpen, ROOT, type Run, type State } from "./state.ts";

/** A sign-off judges work that is done and may take days, so a word from the requester does not undo it. */
const asksToAct = (card: Card): boolean => isKind(card, "approval") || isKind(card, "plan");

const isByRequester = (author: string, { requester }: Run): boolean =>
  author === requester.id && !author.startsWith(TRIGGER);

/** The run whose cards this message withdraws, if there is one. */
export function runInterruptedBy({ active }: State, { actor, whileBusy }: InputOf<"job">, at: number): Run | undefined {
  if (!active || active.halt || !whileBusy || !isByRequester(actor.id, active)) return undefined;
  return active.cards.some((card) => asksToAct(card) && acceptsClicks(card, at)) ? active : undefined;
}

/**
 * Withdraws a run's cards and marks its frames, so that no call starts until the leader has read the message. That
 * holds for approved calls too, since they may build on one that was withdrawn.
 */
export function interrupt(run: Run): void {
  const text = `${run.requester.name} wrote before it was decided`;
  for (const card of run.cards) {
    if (isOpen(card) && (asksToAct(card) || isKind(card, "question")))
      card.settlement = { result: "withdrawn", by: [], text };
  }
  for (const frame of run.frames.values()) frame.interrupted = !frame.end;
}

/** A message that came just before a card counts like one that came just after it. Such a card is never shown. */
export function withdrawIfOvertaken({ queue, calls }: State, card: Card): void {
  if (!isKind(card, "approval")) return;
  const { run, request } = card;
  const isUnread = (queued: Run) =>
    queued.whileBusy && isByRequester(queued.requester.id, run) && mayJoin(queued, run, queue);
  if (calls.get(request.call)?.frame.interrupted || (run.frames.has(ROOT) && queue.some(isUnread))) interrupt(run);
}
