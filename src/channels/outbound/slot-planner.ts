import { HEAD_START_MS } from "../../agent/head-start.ts";
import type { State } from "../../agent/log/state.ts";
import type { ScreenOp } from "./diff.ts";
import type { Pacer, ReservedEdit, SlotRequest } from "./pacer.ts";
import type { Rank } from "./ranks.ts";
import type { ScreenRecord } from "./screen-record.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

/** How long an answer with no reserved edit waits for one, before it is posted as a new message. */
const EDIT_WAIT_MS = 3000;
/** The least time between two writes of one notice. The texts that it had in between are never shown. */
const UPDATE_MS = 3000;

/** What decides when one message may next be written. It is kept in memory only. */
interface Timing {
  reservedEdit: ReservedEdit;
  waiting?: { rank: Rank; since: number };
  retryAt: number;
  writtenAt: number;
  /** Failures in a row. Look-ups count apart, so that a full outage is no reason to give a card up. */
  failures: { writes: number; lookUps: number };
}

export type OpSlotRequest = SlotRequest & { op: ScreenOp };

/** Turns one thread's ops into slot requests, each with the earliest time at which it may run. */
export class SlotPlanner {
  readonly #timings = new Map<string, Timing>();

  constructor(
    private readonly pacer: Pacer,
    private readonly record: ScreenRecord,
    private readonly frameMs: number,
  ) {}

  /** Forgets messages that are done with. A reserved edit is released unless its message may be posted and still needs editing. */
  prune(allWanted: WantedMessage[], ops: ScreenOp[]): void {
    for (const [key, timing] of this.#timings) {
      const wanted = allWanted.find((each) => each.key === key);
      const hasOp = ops.some((op) => op.key === key);
      const { id, postingAt } = this.record.postedAs(key);
      const willBeEdited = (id ?? postingAt) !== undefined && (hasOp || wanted?.kind === "draft");
      if (!willBeEdited) this.pacer.release(timing.reservedEdit);
      if (!hasOp) timing.waiting = undefined;
      if (!hasOp && !wanted) this.#timings.delete(key);
    }
  }

  requestFor(op: ScreenOp, state: State, now: number): OpSlotRequest | undefined {
    const { key, operation, rank } = op;
    const timing = this.timingOf(key);
    if (timing.waiting?.rank !== rank) timing.waiting = { rank, since: now };
    const { waiting, reservedEdit } = timing;
    const { since } = waiting;
    // A quick tool then needs only one edit.
    const notBefore = Math.max(timing.retryAt, isActingOnApproval(state) ? since + HEAD_START_MS : 0);
    const request = { op, operation, rank, since, target: this.record.targetOf(operation, key), notBefore };
    if ("insteadOfEdit" in op) {
      return reservedEdit.window ? undefined : { ...request, notBefore: Math.max(since + EDIT_WAIT_MS, notBefore) };
    }
    if (rank === "redraw") request.notBefore = Math.max(notBefore, timing.writtenAt + this.frameMs);
    const noticeAt = this.record.postedAs(key).writtenAt;
    if (noticeAt !== undefined) request.notBefore = Math.max(notBefore, noticeAt + UPDATE_MS);
    return operation === "post" || operation === "edit" ? { ...request, reservedEdit } : request;
  }

  timingOf(key: string): Timing {
    const fresh = { reservedEdit: {}, retryAt: 0, writtenAt: 0, failures: { writes: 0, lookUps: 0 } };
    const timing = this.#timings.get(key) ?? fresh;
    this.#timings.set(key, timing);
    return timing;
  }
}

const isActingOnApproval = ({ active }: State): boolean =>
  Array.from(active?.frames.values() ?? []).some(({ batch }) =>
    batch.some(({ approval, result }) => approval?.settlement?.result === "approved" && !result),
  );
