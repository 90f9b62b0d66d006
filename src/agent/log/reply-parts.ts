import type { Event } from "./events.ts";
import { isOpen, type Post, type ReplyPost, type Run, type State } from "./state.ts";

/**
 * Marks a new card or file as one that its run's reply goes on below. The mark is in the log because it shifts the
 * positions of later posts, which must stay as they are in older logs. An offer is the last word of its run, and gets none.
 */
export const withReplyBelow = (event: Event): Event =>
  (event.type === "request.opened" && event.request.kind !== "offer") ||
  (event.type === "tool.finished" && event.traces?.send)
    ? { ...event, replyBelow: true }
    : event;

const newestPartOf = ({ posts }: State, run: Run) =>
  posts.findLastIndex((post) => post.type === "reply" && post.run === run);

/** Once a card below a run's reply is settled, the reply so far is left where it is, and goes on in a new post. */
export function continueBelowCard(state: State, run: Run): void {
  if (!run.cardsBelow || run.cardsBelow.every(isOpen) || run.deleted) return;
  run.cardsBelow = undefined;
  // A runbook's reply is its checklist, which moves down whole.
  const items = run.job.type === "runbook" ? [] : run.timeline;
  const finished = items.flatMap((item, position) => (typeof item === "string" || item.result ? position : []));
  addPart(state, run, finished);
}

/**
 * Moves the newest part of a reply, whole, below its run's files and notifications and the replies of side runs. So the
 * answer comes last, and a run without cards is still one message.
 */
export function moveReplyDown(state: State, run: Run): void {
  if (run.cardsBelow || run.deleted) return;
  const [part, ...below] = state.posts.slice(newestPartOf(state, run));
  const buries = (post: Post) =>
    post.type === "reply" ? post.run.side && !run.side : "run" in post && post.run === run;
  if (part?.type !== "reply" || !below.some(buries)) return;
  const above = part.previous === undefined ? undefined : (state.posts[part.previous] as ReplyPost);
  addPart(state, run, above?.finished ?? []);
}

/** `finished` are the positions in the run's timeline that stay above the new part. */
function addPart(state: State, run: Run, finished: Iterable<number>): void {
  const previous = newestPartOf(state, run);
  (state.posts[previous] as ReplyPost).finished = new Set(finished);
  state.posts.push({ type: "reply", run, previous });
}
