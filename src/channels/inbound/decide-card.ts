import type { Logger } from "pino";
import { SETTLED_BY } from "../../agent/log/card-request.ts";
import type { Actor, Input } from "../../agent/log/inputs.ts";
import { acceptsClicks, type Card, expiryOf, isKind } from "../../agent/log/state.ts";
import { requirementsOf, votersFor } from "../../agent/log/votes.ts";
import { countsRequester } from "../../agent/permissions/requirements.ts";
import { waitAtMost } from "../../base/deadline.ts";
import { readForm } from "../../base/form.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { type Place, platformOf } from "../../base/place.ts";
import { clip, plural } from "../../base/text.ts";
import type { Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Inbound, Person } from "../adapter.ts";
import { offeredGrant } from "../outbound/views/card.ts";
import { statusOf, whyUnreachable } from "../outbound/views/card-status.ts";
import { type Access, actorOf, MAY_NOT_ASK } from "./access.ts";
import { clickId } from "./input-ids.ts";
import { Refusal } from "./refusal.ts";
import type { StartRun } from "./start-run.ts";

/** What a person chose on a card. `channel` is where they saw it, and `id` is the same if it is delivered again. */
type Choice = Pick<Extract<Inbound, { type: "click" }>, "id" | "user" | "channel" | "action" | "text" | "choices"> & {
  /** Set if `user` is no person, but a program whose token has been checked. */
  program?: Actor;
};

/** Records the choice if this person may make it. Otherwise it resolves with the reason, as markdown for them alone. */
export type DecideCard = (session: Session, card: Card, choice: Choice) => Promise<string | undefined>;

export const LONGEST_TEXT = 4000;
// So many refusals are recorded for one person on one card, so that someone with no rights cannot fill the log.
const RECORDED_REFUSALS = 20;
/** A platform gives a click three seconds for its answer. */
const LONGEST_WAIT_MS = 1500;

interface DecideDeps {
  inbox: Inbox;
  startRun: StartRun;
  log: Logger;
  /** Resolves once what has been written in a thread is stored, also what the bot missed while it was away. */
  earlierMessages(place: Place): Promise<unknown>;
  /** `lookUpIn` is the channel through which people are looked up, if that is another. */
  accessTo(channel: string, lookUpIn?: string): Access;
}

/** The one way to decide a card, wherever it is shown. The rights are always those of the card's own channel. */
export const cardDecider =
  ({ inbox, startRun, log, earlierMessages, accessTo }: DecideDeps): DecideCard =>
  async (session, card, choice) => {
    const tooLate = () =>
      `This card is already settled. ${escapeMarkdown((card.settlement && statusOf(card)) ?? "It has expired or was withdrawn.")}`;
    if (!acceptsClicks(card, Date.now()) || expiryOf(card) <= Date.now()) return tooLate();
    // A message takes longer to store than a click, and one that came first may withdraw the card.
    await waitAtMost(LONGEST_WAIT_MS, earlierMessages(session.place));

    const { channel } = session.place;
    const direct = Boolean(session.header.direct);
    // A direct message belongs to no server, so it cannot tell who is an admin.
    const access = accessTo(
      channel,
      direct || platformOf(channel) !== platformOf(choice.channel) ? choice.channel : channel,
    );
    const id = clickId(choice.id);
    let actor: Actor = choice.program ?? { id: choice.user, name: choice.user };
    let input: Input | undefined;
    let refusal: string | undefined;
    try {
      const person = choice.program ? undefined : await access.clicker(choice.user);
      if (person) actor = actorOf(person);
      if (!person) input = programAnswerOf(actor, card, choice);
      else
        input =
          SETTLED_BY[card.request.kind] === "answer"
            ? await answerOf(access, person, card, choice, direct)
            : await voteOf(access, person, card, choice);
    } catch (error) {
      if (error instanceof Refusal) refusal = error.message;
      else {
        log.warn({ err: error, session: session.id }, "a click was refused because a look-up failed");
        refusal = "I could not check whether you are allowed to, so nothing changed. Try again in a moment.";
      }
    }
    if (!acceptsClicks(card, Date.now())) return tooLate();
    const refuse = async (reason: string) => {
      if (card.refusals.filter((earlier) => earlier.actor.id === actor.id).length < RECORDED_REFUSALS)
        await inbox.submit(session, [{ type: "refusal", id, actor, request: card.id, action: choice.action, reason }]);
      return reason;
    };
    if (refusal) return refuse(refusal);
    if (choice.action !== "deny" && card.approvers.some((approver) => approver.id === actor.id)) {
      return "You have already approved this. It needs someone else as well.";
    }
    if (!input) return "That does not answer this card. Pick an option, or type an answer.";
    const problems = input.type === "answer" && !input.choices.length ? problemsWithForm(card, choice.text ?? "") : [];
    if (problems.length) return escapeMarkdown(`That was not sent. ${problems.join(" ")}`);
    if (isKind(card, "offer")) {
      const choices = input.type === "answer" ? input.choices : [];
      const job = card.request.options[choices[0] ?? -1]?.job;
      if (!job) return "Pick one of the options.";
      try {
        await startRun({ id, by: { person: choice.user }, job, where: session, offer: { card, choices } });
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

/** Whether the person's approval or answer would count now. It records nothing, and the click is checked anew. */
export async function wouldCount(access: Access, person: Person, card: Card, direct: boolean): Promise<boolean> {
  if (card.approvers.some(({ id }) => id === person.id)) return false;
  const choice = { id: "", user: person.id, channel: "", action: "approve" } as const;
  try {
    if (SETTLED_BY[card.request.kind] === "answer") await answerOf(access, person, card, choice, direct);
    else await voteOf(access, person, card, choice);
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

function problemsWithForm({ request }: Card, text: string): string[] {
  if (request.kind !== "question" || !request.form) return [];
  if (text.length > LONGEST_TEXT) return [`A form's answer may have ${plural(LONGEST_TEXT, "character")}.`];
  return readForm(request.form, text).problems;
}

const textOf = ({ text }: Choice) => clip(text?.trim() ?? "", LONGEST_TEXT) || undefined;

const about = (card: Card, actor: Actor, { id }: Choice) => ({
  id: clickId(id),
  actor,
  request: card.id,
});

/** Throws a Refusal unless the person may vote so. */
async function voteOf(access: Access, person: Person, card: Card, choice: Choice): Promise<Input | undefined> {
  const { action } = choice;
  const own = person.id === card.run.requester.id;
  const requirements = access.requirementsNow(card);
  const among = await access.positionsAmong(person, requirements);
  // Whoever asked may close a card that nobody can pass.
  if (!among.length && !(own && action === "deny" && whyUnreachable(card)))
    throw new Refusal(`You are not allowed to decide this. ${access.whoDecides(requirements)}`);
  if (action === "answer") return undefined;
  const vote = { type: "vote", ...about(card, actorOf(person), choice), reason: textOf(choice) } as const;
  if (action === "deny") return { ...vote, approve: false, always: false };

  const counting = [...requirements.entries()].filter(
    ([position, each]) => among.includes(position) && (!own || countsRequester(each)),
  );
  if (!counting.length) {
    const [only, ...more] = requirements;
    const needs = only && !more.length ? plural(only.needed, "other approver") : "others to approve each of its parts";
    throw new Refusal(`You asked for this, so your own approval does not count. It needs ${needs}.`);
  }
  const lacking = requirements.filter(({ needed }, position) => votersFor(card, position).length < needed);
  if (!counting.some(([, each]) => lacking.includes(each)) && !card.approvers.some(({ id }) => id === person.id))
    throw new Refusal(`Your part of this is already approved. ${access.whoDecides(lacking)}`);
  if (action === "always" && !offeredGrant(card))
    throw new Refusal("This call cannot be allowed for the whole thread.");

  const raised = requirements.find(({ needed }, position) => needed > (requirementsOf(card)[position]?.needed ?? 1));
  const meets = "requirements" in card.request ? counting.map(([position]) => position) : undefined;
  const isRelisted = requirements.some(
    ({ approvers }, position) => approvers !== requirementsOf(card)[position]?.approvers,
  );
  return {
    ...vote,
    approve: true,
    always: action === "always",
    needed: raised?.needed,
    meets,
    ...(isRelisted && { requirements }),
  };
}

/** Throws a Refusal unless the person may answer. */
async function answerOf(
  access: Access,
  person: Person,
  card: Card,
  choice: Choice,
  direct: boolean,
): Promise<Input | undefined> {
  const own = person.id === card.run.requester.id;
  // An answer steers the run as a request does, so the requester must still be allowed to ask.
  if (!(own && (await access.mayAsk(person, direct))) && !(await access.mayApprove(person)))
    throw new Refusal(own ? MAY_NOT_ASK : "Only the person who asked, or an approver, is allowed to answer this.");
  return answerInput(actorOf(person), card, choice);
}

/** Throws a Refusal unless the card is a question of the program's own run. All else is for people. */
function programAnswerOf(program: Actor, card: Card, choice: Choice): Input | undefined {
  if (!isKind(card, "question") || program.id !== card.run.requester.id)
    throw new Refusal("Only people can decide this.");
  return answerInput(program, card, choice);
}

/** Undefined if the choice does not answer the card. */
function answerInput(actor: Actor, card: Card, choice: Choice): Input | undefined {
  const { request } = card;
  const [choices, text] = [[...new Set(choice.choices)], textOf(choice)];
  const options = "options" in request ? request.options : [];
  const most = request.kind === "question" && request.multiple ? options.length : 1;
  const valid = choices.length <= most && choices.every((index) => options[index] !== undefined);
  return choice.action === "answer" && valid && (choices.length || text)
    ? { type: "answer", ...about(card, actor, choice), choices, text }
    : undefined;
}
