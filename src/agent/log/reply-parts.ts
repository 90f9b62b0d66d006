import type { Event } from "./events.ts";
import { isOpen, type ReplyPost, type Run, type State } from "./state.ts";

/**
 * Marks a new card as one that its run's reply goes on below. The mark is in the log because it shifts the positions
 * of later posts, which must stay as they are in older logs. An offer is the last word of its run, and gets none.
 */
export const withReplyBelow = (event: Event): Event =>
  event.type === "request.opened" && event.request.kind !== "offer" ? { ...event, replyBelow: true } : event;

const newestPartOf = ({ posts }: State, run: Run) =>
  posts.findLastIndex((post) => post.type === "reply" && post.run === run);

/** Once a card below a run's reply is settled, the reply so far is left where it is, and goes on in a new post. */
export function continueReply(state: State, run: Run): void {
  if (!run.cardsBelow || run.cardsBelow.every(isOpen) || run.deleted) return;
  run.cardsBelow = undefined;
  addPart(state, run);
}

/** A reply that has gone on below a card also goes on below side runs' replies. One without cards stays one message. */
export function continueBelowSideRuns(state: State, run: Run): void {
  const [part, ...below] = state.posts.slice(newestPartOf(state, run));
  if (run.cardsBelow || run.deleted || part?.type !== "reply" || part.previous === undefined) return;
  if (below.some((post) => post.type === "reply" && post.run.side)) addPart(state, run);
}

function addPart(state: State, run: Run): void {
  const { posts } = state;
  const previous = newestPartOf(state, run);
  // A runbook's reply is its checklist, which moves down whole.
  const items = run.job.type === "runbook" ? [] : run.timeline;
  const finished = items.flatMap((item, position) => (typeof item === "string" || item.result ? position : []));
  (posts[previous] as ReplyPost).finished = new Set(finished);
  posts.push({ type: "reply", run, previous });
}
