import { digest } from "../../base/ids.ts";
import type { Rank } from "./ranks.ts";
import { type PostedMessage, postOfKey, type Screen } from "./screen.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

/** One call that brings the screen nearer to the views. `key` is an item's or, for "remove", a message's id. */
export type ScreenOp = { key: string; rank: Rank } & (
  | { operation: "remove"; item?: undefined }
  /** Looks for a post that may have landed. */
  | { operation: "history"; item?: WantedMessage }
  /** `instead`: it posts an answer anew, should the edit that would finish it get no turn. */
  | { operation: "post" | "upload" | "edit"; item: WantedMessage; instead?: boolean }
);

export interface Difference {
  /** Most pressing first. */
  ops: ScreenOp[];
  /** The posts that are as they should be, and will never change. */
  finished: number[];
}

export const hashOf = ({ content }: WantedMessage): string => digest(JSON.stringify(content));

export const isOwed = ({ rank }: ScreenOp): boolean => rank === "card" || rank === "final" || rank === "update";

/** Final text, unlike a card or a file, has no other way to reach people. */
export const isAnswer = ({ kind, content, postFrom }: WantedMessage): boolean =>
  (kind === "final" || kind === "notice") && "view" in content && postFrom === 0;

export const isOptional = ({ kind }: WantedMessage): boolean => kind === "draft" || kind === "resting";

const isUpdating = ({ kind, closed }: WantedMessage) => kind === "notice" && !closed;

/** How the screen differs from the views. Posts keep their order. */
export function differenceOf(items: WantedMessage[], screen: Screen, now: number): Difference {
  const ops: ScreenOp[] = [];
  const unfinished = new Set<number>();
  // A post that must arrive holds back all after it; one that is optional or updating, only its own later pages.
  let heldBack: number | "all" | undefined;

  for (const [index, item] of items.entries()) {
    const { key, post } = item;
    const mark = screen.marks[key];
    const op = opFor(item, mark, screen, now);
    // What a file must hold is not known until the pages before it are as they should be.
    const waits = heldBack === "all" || heldBack === post || (item.part === "file" && ops.at(-1)?.item?.post === post);
    if (op || !item.closed) unfinished.add(post);
    if (mark?.id === undefined) {
      if (op && !waits) ops.push(op);
      if ((isOptional(item) || isUpdating(item)) && heldBack !== "all") heldBack = post;
      else if (op) heldBack = "all";
    } else if (op) {
      ops.push(op);
      const isLastPage = items[index + 1]?.post !== post || items[index + 1]?.part !== "page";
      if (op.rank === "final" && isAnswer(item) && isLastPage && !waits) {
        ops.push({ key, item, operation: "post", rank: "final", instead: true });
      }
    }
  }
  for (const [key, mark] of surplusOf(items, screen)) {
    if (mark.postingAt === undefined) continue;
    unfinished.add(postOfKey(key));
    ops.push({ key, operation: "history", rank: "final" });
  }
  for (const key of screen.litter) ops.push({ key, operation: "remove", rank: "final" });

  return {
    ops: [...ops.filter(({ rank }) => rank !== "frame"), ...ops.filter(({ rank }) => rank === "frame")],
    finished: [...new Set(items.map(({ post }) => post))].filter((post) => !unfinished.has(post)),
  };
}

/** A reply that was written again after a fault can need fewer pages than it had. */
export const surplusOf = (items: WantedMessage[], screen: Screen): [string, PostedMessage][] =>
  Object.entries(screen.marks).filter(([key]) => !items.some((item) => item.key === key));

function opFor(
  item: WantedMessage,
  mark: PostedMessage | undefined,
  screen: Screen,
  now: number,
): ScreenOp | undefined {
  const { key, kind, content } = item;
  const rank = kind === "card" ? "card" : isUpdating(item) ? "update" : "final";
  if (mark?.abandoned) return undefined;
  if (mark?.id !== undefined) {
    if (!("view" in content) || mark.hash === hashOf(item)) return undefined;
    return { key, item, operation: "edit", rank: kind === "draft" ? "frame" : kind === "notice" ? "update" : rank };
  }
  if (mark?.postingAt !== undefined) return { key, item, operation: "history", rank };
  if (!isWorthPosting(item, mark, screen, now)) return undefined;
  return { key, item, operation: "view" in content ? "post" : "upload", rank: isOptional(item) ? "opening" : rank };
}

function isWorthPosting(item: WantedMessage, mark: PostedMessage | undefined, screen: Screen, now: number): boolean {
  // Otherwise the copy that could not be edited would stay, as with the buttons of a settled card.
  if (item.closed && mark?.replaces) return true;
  if (now < item.postFrom) return false;
  // Somebody deleted the draft, or it cannot be edited: the answer comes once, when it is complete.
  if (isOptional(item) && mark?.generation) return false;
  if (item.kind !== "resting" || !item.run?.parked) return true;
  // A reply that did not get in above its card has nothing to add below it until the run goes on.
  return !Object.entries(screen.marks).some(([key, { id }]) => id !== undefined && postOfKey(key) > item.post);
}
