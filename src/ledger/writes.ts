import type { Nano } from "../base/money.ts";
import type { Change } from "./entries.ts";

export interface Decision<T = unknown> {
  change?: Change;
  result: T;
}

/** `ahead` is the most that the changes before it in the same append add to any cap. The state does not show those yet. */
export type Decide<T = unknown> = (ahead: Nano) => Decision<T> | Promise<Decision<T>>;

/** A write that waits for its turn at a day's log. */
export interface Write<T = unknown> {
  decide: Decide<T>;
  /** Set once its change is stored. */
  done?: Decision<T>;
}

/** The call or top-up that a change is about, and the most that it adds to a cap. */
function weigh(change: Change): [subject: string, adds: Nano] {
  switch (change.type) {
    case "reserve":
      return [change.hold.row.call, Math.max(change.hold.worst, change.hold.row.cost ?? 0)];
    case "settle":
      return [change.row.call, change.row.cost ?? 0];
    case "release":
      return [change.call, 0];
    case "grant":
      return [change.grant.request, 0];
  }
}

/**
 * Decides the first write, and as many of the next as can share its append, so that a crowd's calls do not each wait for
 * the disk in turn. It ends before a write that changes nothing, throws or repeats a subject. That one is decided again
 * later, on a state that shows all before it.
 */
export async function decideTogether(writes: Write[]): Promise<Map<Write, Decision>> {
  const decided = new Map<Write, Decision>();
  const subjects = new Set<string>();
  let ahead = 0;
  for (const write of writes) {
    const isFirst = decided.size === 0;
    let decision: Decision;
    try {
      decision = await write.decide(ahead);
    } catch (error) {
      if (isFirst) throw error;
      break;
    }
    if (!decision.change) return isFirst ? decided.set(write, decision) : decided;
    const [subject, adds] = weigh(decision.change);
    if (subjects.has(subject)) break;
    decided.set(write, decision);
    subjects.add(subject);
    ahead += adds;
  }
  return decided;
}
