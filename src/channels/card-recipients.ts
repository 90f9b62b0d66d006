import { SETTLED_BY } from "../agent/log/card-request.ts";
import { type Card, expiryOf } from "../agent/log/state.ts";
import { waitAtMost } from "../base/deadline.ts";
import { platformOf } from "../base/place.ts";
import { BOT, type Inbox } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import { asStoreFault } from "../sessions/store-fault.ts";
import type { Adapter } from "./adapter.ts";
import type { Access } from "./inbound/access.ts";
import { MOST_NOTIFIED, nameOf } from "./names.ts";
import type { CardRecipients } from "./outbound/screen.ts";
import { approvalChannelOf } from "./policy.ts";
import { whyNobodyCanPass } from "./unreachable-cards.ts";

/** A card waits no longer than this for each round of look-ups. It then does without their answers. */
const LOOK_UP_MS = 1500;
const MOST_NAMED = 5;

interface RecipientsDeps {
  adapterOf(channel: string): Adapter;
  accessTo(channel: string): Access;
  inbox: Inbox;
}

async function orElse<T>(fallback: T, lookUp: Promise<T> | undefined): Promise<T> {
  let found = fallback;
  const keep = (value: T) => {
    found = value;
  };
  if (lookUp) await waitAtMost(LOOK_UP_MS, Promise.allSettled([lookUp.then(keep)]));
  return found;
}

/** Such as "ana or ben, and dba". An undefined list stands for the admins. */
async function namesIn(lists: (string[] | undefined)[], adapter: Adapter, channel: string): Promise<string> {
  const groups = lists.map(async (ids) => {
    if (!ids) return "an admin";
    const named = ids.slice(0, MOST_NAMED);
    const names = await Promise.all(named.map((id) => orElse(undefined, nameOf(adapter, id, channel))));
    const more = ids.length > named.length ? [`${ids.length - named.length} more`] : [];
    return [...names.map((name, position) => name ?? named[position]), ...more].join(" or ");
  });
  return [...new Set(await Promise.all(groups))].filter(Boolean).join(", and ");
}

/** Works out who is told of a card that has just opened, and where, and warns if nobody there could pass it. That takes look-ups. */
export const recipientsFinder =
  ({ adapterOf, accessTo, inbox }: RecipientsDeps) =>
  async (session: Session, card: Card): Promise<CardRecipients> => {
    const { place, header, state } = session;
    const { channel } = place;
    const [adapter, access] = [adapterOf(channel), accessTo(channel)];
    const { policy } = access;
    const { kind } = card.request;
    const requester = card.run.requester.id;
    const isOurs = (id: string) => platformOf(id) === adapter.platform;
    const isPrivate = Boolean(header.direct || header.private);
    // If that cannot be told, a notification too many is better than a card that nobody sees.
    const alone = await orElse(false, access.settlesAlone(card));

    const takesAnswer = SETTLED_BY[kind] === "answer";
    const listed = takesAnswer ? [undefined] : access.requirementsNow(card).map(({ approvers }) => approvers);
    const lists = (alone ? [] : listed).map((approvers = policy.approvers) =>
      approvers?.filter((id) => isOurs(id) && id !== requester).slice(0, MOST_NOTIFIED),
    );
    // A question to the person who asked is nobody else's business.
    const copyIn = alone && takesAnswer ? undefined : approvalChannelOf(policy, channel);
    const showing = { adapter, access, place, direct: Boolean(header.direct), copiedTo: copyIn };
    const [names, facts, unreachable] = await Promise.all([
      header.direct && !copyIn ? "" : namesIn(lists, adapter, channel),
      orElse(undefined, copyIn && isPrivate ? adapter.channelFacts?.(copyIn) : undefined),
      orElse(undefined, alone ? undefined : whyNobodyCanPass(card, showing)),
    ]);
    if (unreachable) {
      const about = { id: `unreachable:${card.id}`, actor: BOT, request: card.id };
      await inbox
        .submit(session, [{ type: "warning", ...about, topic: "unreachable", text: unreachable }])
        .catch(asStoreFault);
    }
    const publicPlace = header.channelName ? `#${header.channelName}` : "this thread";
    const origin = header.direct ? "a direct message" : header.private ? "a private thread" : publicPlace;
    const link = adapter.linkTo?.(place) ?? header.link;
    const remindAt = Date.now() + policy.remindAfter;
    // An offer holds nothing up, so its requester is left in peace.
    const reminds = remindAt < expiryOf(card) && !(alone && kind === "offer");
    return {
      names,
      copy: copyIn === undefined ? undefined : { channel: copyIn, name: facts?.name, origin, link },
      approvers: adapter.notifies ? lists.map((ids = []) => ids) : [],
      // A mention would add a person to a private thread.
      seenBy: isPrivate ? [...state.people] : undefined,
      requester: adapter.notifies && isOurs(requester) ? requester : undefined,
      remindAt: reminds ? remindAt : undefined,
    };
  };
