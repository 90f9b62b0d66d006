import type { ReplyPost, Run, State } from "../../../agent/log/state.ts";
import { isFinished, postOfKey, type Screen } from "../screen.ts";

/** What one of a run's reply posts shows. */
export interface ReplyPart {
  timeline: Run["timeline"];
  /** No part is on the screen above it. */
  isFirst: boolean;
  /** The earlier parts that never reached the screen, and that it stands in for. */
  standsFor: number[];
}

/** A part that was left behind before any of it was posted would now land below its card, so the next one shows it. */
export const isPassedOver = (post: ReplyPost, index: number, screen: Screen): boolean =>
  post.finished !== undefined &&
  !isFinished(screen, index) &&
  !Object.keys(screen.marks).some((key) => postOfKey(key) === index);

export function partOf({ posts }: State, { run, previous, finished }: ReplyPost, screen: Screen): ReplyPart {
  const standsFor: number[] = [];
  let above: Set<number> | undefined;
  for (let index = previous; index !== undefined && !above; ) {
    const earlier = posts[index] as ReplyPost;
    if (isPassedOver(earlier, index, screen)) standsFor.push(index);
    else above = earlier.finished;
    index = earlier.previous;
  }
  if (!above && !finished) return { timeline: run.timeline, isFirst: true, standsFor };
  const isShown = (_: unknown, position: number) => !above?.has(position) && (finished?.has(position) ?? true);
  return { timeline: run.timeline.filter(isShown), isFirst: !above, standsFor };
}
