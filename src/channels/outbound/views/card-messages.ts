import { type Card, isOpen, type State } from "../../../agent/log/state.ts";
import type { Limits, View } from "../../adapter.ts";
import { buttonIdOf } from "../../card-buttons.ts";
import type { Layout } from "../layout.ts";
import { Paginator, paginate, type Split } from "../markdown/paginate.ts";
import { type CardRecipients, COPY } from "../screen.ts";
import { cardView, footerOf, headlineOf, prose } from "./card.ts";
import { stopFieldsOf } from "./reply.ts";
import { MOST_PAGES, restFile, restLine } from "./rest.ts";
import { NEVER, type Unplaced } from "./wanted-message.ts";

/** A card, and how it is laid out in one of the places where it is shown. */
interface Showing {
  card: Card;
  limits: Limits;
  layout: Layout;
  split(text: string): Split;
}

/**
 * The messages of one showing, of which the last has the buttons, so that nobody can click before all of the text is
 * there to read. Once the card is settled only that one is left, under the same key. `changes` finishes its view.
 */
function messagesOf(state: State, showing: Showing, changes: (view: View) => Partial<View>) {
  const { card, limits, layout, split } = showing;
  const isRefused = layout.refusedFrom !== undefined;
  const shown = cardView(state, card, isRefused ? { ...limits, code: 0 } : limits);
  const { text, code, footer, controls, attachment, fullStatus = "" } = shown;
  const { pages, rest } = code || attachment ? { pages: [text], rest: "" } : split(text);
  const open = isOpen(card);
  const common = { kind: "card", postFrom: open && !card.run.deleted ? 0 : NEVER, closed: !open, card } as const;
  const file = `${card.id}.md`;
  const last = rest ? restLine("card", file, layout, pages.length) : (pages.pop() ?? "");

  const before: Unplaced[] = [];
  if (attachment) before.push({ ...common, content: { attachment } });
  for (const page of pages) before.push({ ...common, part: "page", content: { view: { text: page } } });
  if (rest) before.push({ ...common, ...restFile(file, rest) });
  const isWhole = open || limits.foldsCards;
  // The platform may have refused the card for the very words that its headline repeats.
  const body = isWhole || isRefused ? { text: last, code } : { text: headlineOf(card) };
  const view: View = { ...body, footer, card: { request: buttonIdOf(card), controls } };
  const withButtons: Unplaced = {
    ...common,
    name: rest ? "end" : `${before.length}`,
    part: rest || isRefused ? "end" : "page",
    content: { view: { ...view, ...changes(view) } },
  };
  return { messages: [...(isWhole ? before : []), withButtons], fullStatus };
}

/** What an open card's footer adds to its status. */
function notesOf(card: Card, recipients: CardRecipients | undefined, isCopy: boolean): string[] {
  if (!isOpen(card) || !recipients) return [];
  const { copy, names, seenBy } = recipients;
  const where = `the approval channel${copy?.name ? ` #${copy.name}` : ""}`;
  const alsoIn = `Also shown in ${where}${seenBy ? ", where other people can read and decide it" : ""}`;
  return [...(copy && !copy.problem && !isCopy ? [alsoIn] : []), ...(names ? [`For ${names} to decide`] : [])];
}

/** A card in its own thread. */
export function cardMessages(state: State, showing: Showing, recipients: CardRecipients | undefined): Unplaced[] {
  const { card, limits } = showing;
  const { run } = card;
  const { messages, fullStatus } = messagesOf(state, showing, () =>
    isOpen(card) ? { footer: footerOf(card, notesOf(card, recipients, false)), ...stopFieldsOf(run) } : {},
  );
  const reasons = paginate(fullStatus, limits).map(
    (text, index): Unplaced => ({
      kind: "final",
      name: `status${index}`,
      content: { view: { text } },
      postFrom: run.deleted ? NEVER : 0,
      closed: true,
      card,
    }),
  );
  return [...messages, ...reasons].map((message) => ({ ...message, run }));
}

/** Its copy in the approval channel, which also says who asked, and where. */
export function copyMessages(state: State, card: Card, whole: Limits, recipients?: CardRecipients): Unplaced[] {
  if (!recipients?.copy) return [];
  const { link, origin, problem } = recipients.copy;
  const where = prose(origin, 100);
  const from = `From ${prose(card.run.requester.name, 40)}, in ${link ? `[${where}](${link})` : where}`;
  const room = whole.measure(from) + 4;
  const limits = { ...whole, text: Math.max(whole.text - room, whole.text / 2), code: Math.max(0, whole.code - room) };
  const split = (text: string) => new Paginator(limits, MOST_PAGES, []).split(text, false);
  const { messages } = messagesOf(state, { card, limits, layout: { sizes: [], version: "" }, split }, ({ text }) => ({
    text: isOpen(card) || limits.foldsCards ? `${text}\n\n${from}` : `${text} · ${from}`,
    footer: footerOf(card, notesOf(card, recipients, true)),
  }));
  return messages.map((message, index) => ({
    ...message,
    name: `${COPY}${message.name ?? index}`,
    postFrom: problem ? NEVER : message.postFrom,
  }));
}
