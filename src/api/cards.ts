import { SETTLED_BY } from "../agent/log/card-request.ts";
import { acceptsClicks, type Card, expiryOf, type State, sessionIdOf } from "../agent/log/state.ts";
import { randomId } from "../base/ids.ts";
import { unescapeMarkdown } from "../base/markdown.ts";
import type { Choice, Limits } from "../channels/adapter.ts";
import { wouldCount } from "../channels/inbound/decide-card.ts";
import { cardView } from "../channels/outbound/views/card.ts";
import { type PendingCard, pendingCards } from "../channels/pending/pending-cards.ts";
import { approvalChannelOf, policyOf } from "../channels/policy.ts";
import { type OpenCard, summariseCard } from "../sessions/index/summary.ts";
import type { Session } from "../sessions/session.ts";
import type { Caller, PersonCaller } from "./caller.ts";
import type { ApiDeps } from "./deps.ts";
import { type PageQuery, pageByKey } from "./paging.ts";
import { notFound, Problem } from "./problem.ts";
import { type Where, whereOf } from "./runs/read.ts";
import { type CardDetail, type ListedCard, timeIfAny, timeOf } from "./shapes.ts";
import { Visibility } from "./visibility.ts";

/** No message has to hold a card here, so none is cut short. */
const WHOLE: Pick<Limits, "code" | "measure"> = { code: Number.POSITIVE_INFINITY, measure: (text) => text.length };

const listed = ({ openedAt, expiresAt, ...card }: OpenCard, where: Where): ListedCard => ({
  ...card,
  ...where,
  openedAt: timeOf(openedAt),
  expiresAt: timeIfAny(expiresAt),
});

export function cardDetailOf(state: State, card: Card, where: Where): CardDetail {
  const { text, code, footer, controls } = cardView(state, card, WHOLE);
  const result = card.settlement?.result ?? "open";
  return {
    ...listed(summariseCard(card), where),
    state: result,
    approvedBy: card.approvers,
    text,
    code,
    footer,
    controls,
  };
}

/** Also those that a person sees only in an approval channel. */
async function openCards({ gateway }: ApiDeps, visibility: Visibility) {
  const found = await pendingCards(gateway.pending, visibility.maySee);
  return found.filter(
    ({ card, copied }) => visibility.counts(card.requester) && !(copied && visibility.caller.kind === "token"),
  );
}

/** Undefined if a look-up fails. */
async function canDecide({ gateway }: ApiDeps, caller: Caller, { place, header }: Session, card: Card) {
  if (caller.kind === "token") return false;
  const { channel } = place;
  const check = async () => {
    const person = await gateway.pacedAdapterOf(channel).adapter.person(caller.id, channel);
    return wouldCount(gateway.accessTo(channel), person, card, Boolean(header.direct));
  };
  return check().catch(() => undefined);
}

/** The open cards that the caller may see, oldest first, and the freeze that holds. */
export async function listCards(deps: ApiDeps, caller: Caller, query: PageQuery) {
  const visibility = new Visibility(deps, caller);
  const open = await openCards(deps, visibility);
  const { items, next } = pageByKey(open, ({ card }) => timeOf(card.openedAt) + card.id, query);
  const describe = async ({ card: { id }, summary, link, copied }: PendingCard) => {
    const session = await deps.sessions.open(summary.session);
    const card = session?.state.cards.get(id);
    if (!session || !card || card.settlement) return [];
    const where = { ...whereOf(session.id, summary), link, ...(copied && { channelName: undefined }) };
    return { ...cardDetailOf(session.state, card, where), canDecide: await canDecide(deps, caller, session, card) };
  };
  const freeze = await deps.freezeLog.current();
  return {
    cards: (await Promise.all(items.map(describe))).flat(),
    freeze: freeze && {
      by: freeze.by,
      reason: freeze.reason,
      since: timeOf(freeze.at),
      until: timeIfAny(freeze.until),
    },
    next,
    incomplete: visibility.unchecked || (await deps.index.isBuilding()) || undefined,
  };
}

/** `channel` is where the caller would see the card in chat. */
async function findCard(deps: ApiDeps, caller: Caller, id: string) {
  const visibility = new Visibility(deps, caller);
  const session = await deps.sessions.open(sessionIdOf(id));
  const card = session?.state.cards.get(id);
  if (!session || !card || !visibility.counts(card.run.requester)) throw notFound("card");
  const own = session.place.channel;
  const where = whereOf(session.id, session.header);
  if (await visibility.maySeeSession(session)) return { session, card, where, channel: own };
  const channel = approvalChannelOf(policyOf(deps.config(), own), own);
  const copy = channel && (await openCards(deps, visibility)).find((each) => each.card.id === id);
  if (!copy) throw notFound("card");
  return { session, card, where: { ...where, link: copy.link, channelName: undefined }, channel };
}

export async function readCard(deps: ApiDeps, caller: Caller, id: string): Promise<CardDetail> {
  const { session, card, where } = await findCard(deps, caller, id);
  return cardDetailOf(session.state, card, where);
}

const isOver = (card: Card) => !acceptsClicks(card, Date.now()) || expiryOf(card) <= Date.now();

/** The same as a click in chat. */
export async function decideCard(deps: ApiDeps, person: PersonCaller, id: string, choice: Choice): Promise<CardDetail> {
  const { session, card, where, channel } = await findCard(deps, person, id);
  const takesAnswer = SETTLED_BY[card.request.kind] === "answer";
  if (takesAnswer !== (choice.action === "answer"))
    throw new Problem(422, `This card takes ${takesAnswer ? "`choices` or `text`" : "`approve`"}.`);
  const hasVoted = card.approvers.some((each) => each.id === person.id);
  const refusal = await deps.gateway.decide(session, card, { ...choice, id: randomId(), user: person.id, channel });
  if (refusal) throw new Problem(hasVoted || isOver(card) ? 409 : 403, unescapeMarkdown(refusal));
  return cardDetailOf(session.state, card, where);
}
