import { countsRequester } from "../permissions/requirements.ts";
import { SETTLED_BY } from "./card-request.ts";
import type { InputOf } from "./inputs.ts";
import { enqueue } from "./queue.ts";
import { acceptsClicks, type Card, isKind, type State } from "./state.ts";
import { requirementsOf, unmetRequirements } from "./votes.ts";

export function foldClick(
  state: State,
  input: InputOf<"vote" | "answer" | "refusal" | "warning" | "undelivered">,
  at: number,
): void {
  const card = state.cards.get(input.request);
  if (!card) return;
  if (input.type === "refusal") card.refusals.push(input);
  else if (!acceptsClicks(card, at)) return;
  else if (input.type === "warning") card.warnings = { ...card.warnings, [input.topic]: input.text };
  else if (input.type === "vote") vote(state, card, input);
  else if (input.type === "answer") answer(state, card, input, at);
  else card.settlement = { result: "undelivered", by: [], text: input.reason };
  if (card.settlement && input.type !== "refusal") card.settledAt = at;
}

function vote(state: State, card: Card, input: InputOf<"vote">): void {
  const { actor, approve, always, reason } = input;
  if (SETTLED_BY[card.request.kind] === "answer") return;
  if (!approve) {
    card.settlement = { result: "denied", by: [actor], text: reason };
    return;
  }
  if (input.needed) raise(card, input.needed);
  const isNamed = "requirements" in card.request;
  // A quorum counts people, so neither a double click nor the requester can fill it.
  const meets = requirementsOf(card).flatMap((each, position) =>
    (!isNamed || input.meets?.includes(position)) && (countsRequester(each) || actor.id !== card.run.requester.id)
      ? position
      : [],
  );
  if (!meets.length || card.approvers.some(({ id }) => id === actor.id)) return;
  card.approvers.push(actor);
  if (isNamed) card.countedFor = new Map(card.countedFor).set(actor.id, meets);
  if (input.requirements) card.checkedAgainst = new Map(card.checkedAgainst).set(actor.id, input.requirements);
  if (unmetRequirements(card).length) return;
  const granted = always && isKind(card, "approval") ? card.request.grant : undefined;
  card.settlement = { result: "approved", by: card.approvers, granted };
  if (granted && !state.grants.includes(granted)) state.grants.push(granted);
}

/** The channel has come to need more approvers than the card was opened with. */
function raise(card: Card, least: number): void {
  const { request } = card;
  if (!("needed" in request)) return;
  const requirements = request.requirements?.map((each) => ({ ...each, needed: Math.max(each.needed, least) }));
  card.request = { ...request, needed: Math.max(request.needed, least), ...(requirements && { requirements }) };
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
