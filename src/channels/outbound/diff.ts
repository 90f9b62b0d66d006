import { digest } from "../../base/ids.ts";
import type { Rank } from "./ranks.ts";
import { isCopy, type PostedMessage, postOfKey, type Screen } from "./screen.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

/** One platform call that the screen needs. `key` is the wanted message's key or, for "remove", a message's id. */
export type ScreenOp = { key: string; rank: Rank } & (
  | { operation: "remove"; wanted?: undefined }
  /** Looks for a post that may have landed. */
  | { operation: "history"; wanted?: WantedMessage }
  /** With `insteadOfEdit`, it posts an answer as a new message if the edit that would finish it gets no slot. */
  | { operation: "post" | "upload" | "edit"; wanted: WantedMessage; insteadOfEdit?: boolean }
);

interface Diff {
  /** Most pressing first. */
  ops: ScreenOp[];
  /** The posts that are as they should be, and will never change. */
  finished: number[];
}

export const hashOf = ({ content }: WantedMessage): string => digest(JSON.stringify(content));

/** A sync is not done while such an op is left. Drafts are not owed. */
export const isOwed = ({ rank }: ScreenOp): boolean => rank === "card" || rank === "final" || rank === "update";

/** An answer is posted anew when it cannot be edited, since final text has no other way to reach people. */
export const isAnswer = ({ kind, content, postFrom }: WantedMessage): boolean =>
  (kind === "final" || kind === "notice") && "view" in content && postFrom === 0;

export const isOptional = ({ kind }: WantedMessage): boolean => kind === "draft" || kind === "idle";

const isUpdating = ({ kind, closed }: WantedMessage) => kind === "notice" && !closed;

/** The calls for the wanted messages of one place, the thread or the approval channel. */
function opsInOrder(allWanted: WantedMessage[], screen: Screen, now: number, unfinished: Set<number>): ScreenOp[] {
  const ops: ScreenOp[] = [];
  // To keep the order, nothing is posted after a required message that is not posted yet. A draft or a changing notice holds back only
  // the later pages of its own post, and a notification nothing.
  let heldBack: number | "all" | undefined;

  for (const [index, wanted] of allWanted.entries()) {
    const { key, post, kind, part } = wanted;
    const posted = screen.marks[key];
    const op = opFor(wanted, posted, screen, now);
    // What a file must hold is not known until the pages before it are as they should be, and nobody is called to an
    // answer before it can be read.
    const followsPages = part === "file" || kind === "notification";
    const last = ops.at(-1)?.wanted;
    const waits =
      heldBack === "all" || heldBack === post || (followsPages && last?.post === post && last.kind !== "notification");
    if (op || !wanted.closed) unfinished.add(post);
    if (posted?.id === undefined) {
      if (op && !waits) ops.push(op);
      if ((isOptional(wanted) || isUpdating(wanted)) && heldBack !== "all") heldBack = post;
      else if (op && kind !== "notification") heldBack = "all";
    } else if (op) {
      ops.push(op);
      const isLastPage = allWanted[index + 1]?.post !== post || allWanted[index + 1]?.part !== "page";
      if (op.rank === "final" && isAnswer(wanted) && isLastPage && !waits) {
        ops.push({ key, wanted, operation: "post", rank: "final", insteadOfEdit: true });
      }
    }
  }
  return ops;
}

/** The calls that would make the screen show the wanted messages, in their order. */
export function diff(allWanted: WantedMessage[], screen: Screen, now: number): Diff {
  const unfinished = new Set<number>();
  // Neither place waits for the other.
  const places = [allWanted.filter(({ key }) => !isCopy(key)), allWanted.filter(({ key }) => isCopy(key))];
  const ops = places.flatMap((wanted) => opsInOrder(wanted, screen, now, unfinished));
  for (const [key, posted] of surplusOf(allWanted, screen)) {
    if (posted.postingAt === undefined) continue;
    unfinished.add(postOfKey(key));
    ops.push({ key, operation: "history", rank: "final" });
  }
  for (const key of screen.litter) ops.push({ key, operation: "remove", rank: "final" });

  const finished = allWanted.flatMap(({ post, standsFor = [] }) => (unfinished.has(post) ? [] : [...standsFor, post]));
  return {
    ops: [...ops.filter(({ rank }) => rank !== "redraw"), ...ops.filter(({ rank }) => rank === "redraw")],
    finished: [...new Set(finished)],
  };
}

/** Posted messages that are no longer wanted. A reply that is written again after a fault can need fewer pages. */
export const surplusOf = (allWanted: WantedMessage[], screen: Screen): [string, PostedMessage][] =>
  Object.entries(screen.marks).filter(([key]) => !allWanted.some((wanted) => wanted.key === key));

function opFor(
  wanted: WantedMessage,
  posted: PostedMessage | undefined,
  screen: Screen,
  now: number,
): ScreenOp | undefined {
  const { key, kind, content } = wanted;
  const rank = kind === "card" || kind === "notification" ? "card" : isUpdating(wanted) ? "update" : "final";
  if (posted?.abandoned) return undefined;
  if (posted?.id !== undefined) {
    if (!("view" in content) || kind === "notification" || posted.hash === hashOf(wanted)) return undefined;
    const canWait = kind === "notice" || wanted.staysInPlace;
    return { key, wanted, operation: "edit", rank: kind === "draft" ? "redraw" : canWait ? "update" : rank };
  }
  if (posted?.postingAt !== undefined) return { key, wanted, operation: "history", rank };
  if (!isWorthPosting(wanted, posted, screen, now)) return undefined;
  return { key, wanted, operation: "view" in content ? "post" : "upload", rank: isOptional(wanted) ? "opening" : rank };
}

function isWorthPosting(
  wanted: WantedMessage,
  posted: PostedMessage | undefined,
  screen: Screen,
  now: number,
): boolean {
  // A copy that could not be edited must be replaced. Otherwise a settled card would keep its buttons.
  if (wanted.closed && posted?.replaces) return true;
  if (now < wanted.postFrom || now >= (wanted.postUntil ?? Number.POSITIVE_INFINITY)) return false;
  // Somebody deleted the draft, or it cannot be edited: the answer comes once, when it is complete.
  if (isOptional(wanted) && posted?.generation) return false;
  if (wanted.kind !== "idle" || !wanted.run?.parked) return true;
  // If the card was posted first, the reply would land below it with nothing to add. It waits for the run to go on.
  return !Object.entries(screen.marks).some(([key, { id }]) => id !== undefined && postOfKey(key) > wanted.post);
}
