import { digest } from "../../base/ids.ts";
import type { Operation } from "../adapter.ts";
import type { Rank } from "./pacer.ts";
import { type Mark, postOfKey, type Screen } from "./screen.ts";
import type { Item } from "./views/views.ts";

/** One call that brings the screen nearer to the views. "history" looks for a post that may have landed. */
export interface Stroke {
  key: string;
  post: number;
  operation: Exclude<Operation, "acknowledge">;
  rank: Rank;
  item?: Item;
}

export const hashOf = ({ content }: Item): string => digest(JSON.stringify(content));

const isOptional = ({ kind }: Item) => kind === "draft" || kind === "resting";

/** The difference between the views and the screen, most pressing first. Posts keep their order. */
export function strokesFor(items: Item[], screen: Screen, now: number): Stroke[] {
  const edits: Stroke[] = [];
  const posts: Stroke[] = [];
  const frames: Stroke[] = [];
  // A post that must arrive holds back those after it; an optional one holds back only its own later pages.
  let heldBack: number | "all" | undefined;

  for (const item of items) {
    const { key, post, kind } = item;
    const mark = screen.marks[key];
    const rank = kind === "card" ? "card" : "final";
    if (mark?.abandoned) continue;
    if (mark?.id !== undefined) {
      if (mark.replaces) edits.push({ key, post, item, operation: "remove", rank: "final" });
      if (mark.hash === hashOf(item)) continue;
      if (kind === "draft") frames.push({ key, post, item, operation: "edit", rank: "frame" });
      else edits.push({ key, post, item, operation: "edit", rank });
      continue;
    }
    const uncertain = mark?.postingAt !== undefined && "view" in item.content;
    if (!uncertain && !isWorthPosting(item, mark, screen, now)) continue;
    const operation = uncertain ? "history" : "view" in item.content ? "post" : "upload";
    const waits = heldBack === "all" || heldBack === post;
    if (!waits) posts.push({ key, post, item, operation, rank: isOptional(item) && !uncertain ? "opening" : rank });
    heldBack = isOptional(item) && heldBack !== "all" ? post : "all";
  }

  // A reply that was written again after a fault can need fewer pages than are up.
  const keys = new Set(items.map(({ key }) => key));
  for (const [key, mark] of Object.entries(screen.marks)) {
    if (keys.has(key) || mark.abandoned || (mark.id ?? mark.postingAt) === undefined) continue;
    edits.push({ key, post: postOfKey(key), operation: mark.id === undefined ? "history" : "remove", rank: "final" });
  }
  return [...edits, ...posts, ...frames];
}

function isWorthPosting(item: Item, mark: Mark | undefined, screen: Screen, now: number): boolean {
  if (now < item.postFrom) return false;
  // Somebody deleted the draft, or it cannot be edited: the answer comes once, when it is complete.
  if (isOptional(item) && mark?.generation) return false;
  // A reply that did not get in above its card has nothing to add below it until the run goes on.
  const overtaken = Object.entries(screen.marks).some(
    ([key, { id }]) => id !== undefined && postOfKey(key) > item.post,
  );
  return !(item.kind === "resting" && item.run?.parked && overtaken);
}
