import { SETTLED_BY } from "./card-request.ts";
import type { InputOf } from "./inputs.ts";
import { enqueue } from "./queue.ts";
import { acceptsClicks, type Card, isKind, neededFor, type State } from "./state.ts";

export function foldClick(
  state: State,
  input: InputOf<"vote" | "answer" | "refusal" | "undelivered">,
  at: number,
): void {
  const card = state.cards.get(input.request);
  if (!card) return;
  if (input.type === "refusal") card.refusals.push(input);
  else if (!acceptsClicks(card, at)) return;
  else if (input.type === "vote") vote(state, card, input);
  else if (input.type === "answer") answer(state, card, input, at);
  else card.settlement = { result: "undelivered", by: [], text: input.reason };
}

function vote(state: State, card: Card, input: InputOf<"vote">): void {
  const { actor, approve, always, reason } = input;
  if (SETTLED_BY[card.request.kind] === "answer") return;
  if (!approve) {
    card.settlement = { result: "denied", by: [actor], text: reason };
    return;
  }
  const needed = Math.max(neededFor(card), input.needed ?? 1);
  if ("needed" in card.request) card.request = { ...card.request, needed };
  // A quorum counts people, so neither a double click nor the requester can fill it.
  if (card.approvers.some(({ id }) => id === actor.id) || (needed > 1 && actor.id === card.run.requester.id)) return;
  card.approvers.push(actor);
  if (card.approvers.length < needed) return;
  const granted = always && isKind(card, "approval") ? card.request.grant : undefined;
  card.settlement = { result: "approved", by: card.approvers, granted };
  if (granted && !state.grants.includes(granted)) state.grants.push(granted);
}

function answer(
  state: State,
  card: Card,
  { id, actor, choices, text, requester }: InputOf<"answer">,
  at: number,
): void {
  const { request } = card;
  const isPicked = (_: unknown, index: number) => choices.includes(index);
  switch (request.kind) {
    case "question":
      card.settlement = { result: "answered", by: [actor], picks: request.options.filter(isPicked), text };
      break;
    case "offer": {
      const chosen = request.options.find(isPicked);
      if (!chosen || !isKind(card, "offer")) break;
      card.settlement = { result: "answered", by: [actor], picks: [chosen.label] };
      enqueue(state, id, requester ?? actor, chosen.job, at).offer = card;
      break;
    }
    default:
      // The other kinds are settled by votes.
      SETTLED_BY[request.kind] satisfies "vote" | "quorum";
  }
}
