import type { Logger } from "pino";
import { SETTLED_BY } from "../../agent/log/card-request.ts";
import type { Actor, Input } from "../../agent/log/inputs.ts";
import { acceptsClicks, type Card, expiryOf, isKind, neededFor, sessionIdOf } from "../../agent/log/state.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { clip } from "../../base/text.ts";
import type { Inbox } from "../../sessions/inbox.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound, Person } from "../adapter.ts";
import { offeredGrant } from "../outbound/views/card.ts";
import { statusOf } from "../outbound/views/card-status.ts";
import { type Access, actorOf, MAY_NOT_ASK } from "./access.ts";
import { Refusal } from "./refusal.ts";
import type { StartRun } from "./start-run.ts";

type Click = Extract<Inbound, { type: "click" }>;

const LONGEST_TEXT = 4000;
// So many refusals are recorded for one person on one card, so that someone with no rights cannot fill the log.
const RECORDED_REFUSALS = 20;

interface ClickDeps {
  sessions: Sessions;
  inbox: Inbox;
  startRun: StartRun;
  log: Logger;
  accessTo(channel: string): Access;
}

/** A button carries only a card's id. What it means, and whether this person may, is decided here. */
export const clickHandler =
  ({ sessions, inbox, startRun, log, accessTo }: ClickDeps) =>
  async (click: Click): Promise<string | undefined> => {
    const session = await sessions.open(sessionIdOf(click.request));
    const card = session?.place.channel === click.channel ? session.state.cards.get(click.request) : undefined;
    if (!session || !card) return "This card is no longer on record. Ask again.";
    const tooLate = () =>
      `This card is already settled. ${escapeMarkdown((card.settlement && statusOf(card)) ?? "It has expired or was withdrawn.")}`;
    if (!acceptsClicks(card, Date.now()) || expiryOf(card) <= Date.now()) return tooLate();

    const access = accessTo(click.channel);
    const settledBy = SETTLED_BY[card.request.kind];
    const needed = Math.max(neededFor(card), settledBy === "quorum" ? access.policy.approvals : 1);
    let actor: Actor = { id: click.user, name: click.user };
    let refusal: string | undefined;
    try {
      const person = await access.clicker(click.user);
      actor = actorOf(person);
      refusal =
        settledBy === "answer"
          ? await whyNotAnswer(access, person, card, Boolean(session.header.direct))
          : await whyNotVote(access, person, card, click, needed);
    } catch (error) {
      log.warn({ err: error, session: session.id }, "a click was refused because a look-up failed");
      refusal = "I could not check whether you are allowed to, so nothing changed. Try again in a moment.";
    }
    if (!acceptsClicks(card, Date.now())) return tooLate();
    const id = `click:${click.id}`;
    const refuse = async (reason: string) => {
      if (card.refusals.filter((earlier) => earlier.actor.id === actor.id).length < RECORDED_REFUSALS)
        await inbox.submit(session, [{ type: "refusal", id, actor, request: card.id, action: click.action, reason }]);
      return reason;
    };
    if (refusal) return refuse(refusal);
    if (click.action !== "deny" && card.approvers.some((approver) => approver.id === actor.id)) {
      return "You have already approved this. It needs someone else as well.";
    }
    const input = settledBy === "answer" ? answerOf(card, click, id, actor) : voteOf(card, click, id, actor, needed);
    if (!input) return "That does not answer this card. Pick an option, or type an answer.";
    if (isKind(card, "offer")) {
      const choices = input.type === "answer" ? input.choices : [];
      const job = card.request.options[choices[0] ?? -1]?.job;
      if (!job) return "Pick one of the options.";
      try {
        await startRun({ id, by: { person: click.user }, job, where: session, offer: { card, choices } });
      } catch (error) {
        if (error instanceof Refusal) return refuse(error.message);
        throw error;
      }
    } else {
      await inbox.submit(session, [input]);
    }
    // Another click, or a stop, may have got there first.
    const counted = [...card.approvers, ...(card.settlement?.by ?? [])].some((each) => each.id === actor.id);
    return counted ? undefined : tooLate();
  };

async function whyNotAnswer(access: Access, person: Person, card: Card, direct: boolean): Promise<string | undefined> {
  const own = person.id === card.run.requester.id;
  // An answer steers the run as a request does, so the requester must still be allowed to ask.
  if ((own && (await access.mayAsk(person, direct))) || (await access.mayApprove(person))) return undefined;
  return own ? MAY_NOT_ASK : "Only the person who asked, or an approver, is allowed to answer this.";
}

async function whyNotVote(access: Access, person: Person, card: Card, { action }: Click, needed: number) {
  if (!(await access.mayApprove(person))) return `You are not allowed to decide this. ${access.whoApproves}`;
  if (person.id === card.run.requester.id && needed > 1 && action !== "deny") {
    return `You asked for this, so your own approval does not count. It needs ${needed} other approvers.`;
  }
  return action === "always" && !offeredGrant(card) ? "This call cannot be allowed for the whole thread." : undefined;
}

const textOf = (click: Click) => clip(click.text?.trim() ?? "", LONGEST_TEXT) || undefined;

function voteOf(card: Card, click: Click, id: string, actor: Actor, needed: number): Input | undefined {
  if (click.action === "answer") return undefined;
  const [approve, always] = [click.action !== "deny", click.action === "always"];
  const raised = approve && needed > neededFor(card) ? needed : undefined;
  return { type: "vote", id, actor, request: card.id, approve, always, reason: textOf(click), needed: raised };
}

function answerOf({ id: cardId, request }: Card, click: Click, id: string, actor: Actor): Input | undefined {
  const [choices, text] = [[...new Set(click.choices)], textOf(click)];
  const options = "options" in request ? request.options : [];
  const most = request.kind === "question" && request.multiple ? options.length : 1;
  const valid = choices.length <= most && choices.every((index) => options[index] !== undefined);
  return click.action === "answer" && valid && (choices.length || text)
    ? { type: "answer", id, actor, request: cardId, choices, text }
    : undefined;
}
