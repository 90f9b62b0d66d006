import { type Card, expiryOf, isOpen, type Run } from "../../../agent/log/state.ts";
import { requirementsOf, votersFor } from "../../../agent/log/votes.ts";
import { escapeMarkdown } from "../../../base/markdown.ts";
import { platformOf } from "../../../base/place.ts";
import { formatDuration } from "../../../base/units.ts";
import { type CardRecipients, COPY, type Screen } from "../screen.ts";
import { headlineOf, prose } from "./card.ts";
import { NEVER, type Unplaced } from "./wanted-message.ts";

/** After work that took longer than this, its requester has probably turned to something else. */
const LONG_WORK_MS = 2 * 60_000;

const NEEDS: Record<Card["request"]["kind"], string> = {
  approval: "an approval",
  plan: "an approval",
  "sign-off": "a sign-off",
  budget: "more budget",
  question: "an answer",
  offer: "a decision",
};

const ENDINGS: Record<NonNullable<Run["end"]>["reason"], string> = {
  completed: "is done",
  stopped: "was stopped",
  failed: "failed",
  limit: "reached a limit",
  budget: "ran out of budget",
};

export const notification = (name: string, notify: string[], text: string, postFrom = 0): Unplaced => ({
  name,
  kind: "notification",
  content: { view: { text, notify } },
  postFrom,
  closed: true,
});

/** Tells a run's requester that it has ended, if they are a person of this platform and may have stopped watching. */
export function endNotification(run: Run, platform: string | undefined): Unplaced[] {
  const { end, job, requester, queuedAt, startedAt, deleted, halt } = run;
  if (!end || startedAt === undefined || deleted || platformOf(requester.id) !== platform) return [];
  if (halt?.by === requester.id) return [];
  const tookMs = end.at - queuedAt;
  const outcome = ENDINGS[end.reason];
  if (job.type === "follow-up")
    return [{ ...notification("ended", [requester.id], `Your follow-up ${outcome}.`), run }];
  if (tookMs <= LONG_WORK_MS) return [];
  const request = job.type === "message" && job.text.trim() ? ` “${prose(job.text, 80)}”` : "";
  const text = `Your request${request} ${outcome}, after ${formatDuration(tookMs)}.`;
  return [{ ...notification("ended", [requester.id], text), run }];
}

/** Those whose vote or answer the card still waits for. */
function awaited(card: Card, { approvers }: CardRecipients): string[] {
  const requirements = requirementsOf(card);
  const ids = approvers.filter(
    (_, position) => votersFor(card, position).length < (requirements[position]?.needed ?? 1),
  );
  return [...new Set(ids.flat())].filter((id) => !card.approvers.some((voter) => voter.id === id));
}

/**
 * The messages that call people to a card: one at its start, and one reminder. Both are removed once it is settled.
 * Each goes to the approval channel if the card has a copy there and to the thread if not, but never to both.
 */
export function cardNotifications(card: Card, index: number, screen: Screen) {
  const recipients = screen.recipients?.[index];
  const placed = { before: [] as Unplaced[], after: [] as Unplaced[], withCopy: [] as Unplaced[] };
  if (!recipients) return placed;
  const { copy, calledWithEarlier, remindAt = NEVER, requester, seenBy } = recipients;
  const { run, request } = card;
  const isWaiting = isOpen(card) && !run.deleted && !(run.halt && !run.end);
  const everybody = awaited(card, recipients);
  const inThread = everybody.filter((id) => seenBy?.includes(id) ?? true);
  const wasTried = (name: string) => {
    const posted = screen.marks[`${index}.${name}`];
    return (posted?.id ?? posted?.postingAt) !== undefined;
  };
  const add = (name: string, place: Unplaced[], text: string, from: number, fallback: string[]) => {
    const isWithCopy = wasTried(`${COPY}${name}`) || (copy && !copy.problem && everybody.length > 0);
    const notify = isWithCopy ? everybody : inThread.length ? inThread : fallback;
    const postFrom = isWaiting && notify.length ? from : NEVER;
    const message = { ...notification(name, notify, text, postFrom), postUntil: expiryOf(card) };
    if (isWithCopy) placed.withCopy.push({ ...message, name: `${COPY}${name}` });
    else place.push({ ...message, run });
  };

  const needs = `${NEEDS[request.kind]}: ${headlineOf(card)}`;
  const who = prose(run.requester.name, 40);
  if (isOpen(card) && !calledWithEarlier) add("call", placed.before, `${who} needs ${needs}`, 0, []);
  if (isOpen(card))
    add("reminder", placed.after, `Reminder: ${who} still needs ${needs}`, remindAt, requester ? [requester] : []);
  if (copy?.problem) {
    const text = `⚠ This card could not be shown in the approval channel. ${escapeMarkdown(copy.problem)}`;
    placed.after.unshift({ ...notification("uncopied", [], text, isWaiting ? 0 : NEVER), run });
  }
  return placed;
}
