import type { State } from "../../agent/log/state.ts";
import type { Session } from "../../sessions/session.ts";
import type { CompleteAdapter } from "../complete-adapter.ts";
import type { ScreenOp } from "./diff.ts";
import type { Pacer, ReservedEdit, SlotRequest } from "./pacer.ts";
import type { Rank } from "./ranks.ts";
import type { ScreenRecord } from "./screen-record.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

/** How long an answer waits for an edit for which no place was kept, before it is posted anew. */
const EDIT_PATIENCE_MS = 3000;
/** An approved call gets this long before the screen competes with it, and a quick one is then shown once, as done. */
const HEAD_START_MS = 40;
/** The least time between two writes of one notice. The texts that it had in between are never shown. */
const UPDATE_MS = 3000;

/** What is known of one message's turn, in memory only. */
interface Pace {
  hold: ReservedEdit;
  waiting?: { rank: Rank; since: number };
  notBefore: number;
  paintedAt: number;
  /** In a row. Failed look-ups count apart, so that an outage is no reason to give a card up. */
  failures: { writes: number; lookUps: number };
}

export type OpSlotRequest = SlotRequest & { op: ScreenOp };

/** Says when each of one thread's strokes may ask the pacer for a turn. */
export class Paces {
  readonly #paces = new Map<string, Pace>();

  constructor(
    private readonly parts: { session: Session; adapter: CompleteAdapter; pacer: Pacer; record: ScreenRecord },
  ) {}

  /** Only a message that is on the screen, or may be, and has an edit to come, keeps its place in the edit budget. */
  prune(items: WantedMessage[], ops: ScreenOp[]): void {
    const { record, pacer } = this.parts;
    for (const [key, pace] of this.#paces) {
      const mark = record.screen.marks[key];
      const item = items.find((each) => each.key === key);
      const wanted = ops.some((op) => op.key === key);
      const isUp = (mark?.id ?? mark?.postingAt) !== undefined;
      if (!isUp || !(wanted || item?.kind === "draft")) pacer.release(pace.hold);
      if (!wanted) pace.waiting = undefined;
      if (!wanted && !item) this.#paces.delete(key);
    }
  }

  needOf(op: ScreenOp, now: number): OpSlotRequest | undefined {
    const { session, adapter, record } = this.parts;
    const { operation, rank } = op;
    const pace = this.of(op.key);
    if (pace.waiting?.rank !== rank) pace.waiting = { rank, since: now };
    const { since } = pace.waiting;
    const notBefore = Math.max(pace.notBefore, isActingOnApproval(session.state) ? since + HEAD_START_MS : 0);
    const need = { op, operation, rank, since, target: record.targetOf(operation, op.key), notBefore };
    if ("instead" in op) {
      return pace.hold.window ? undefined : { ...need, notBefore: Math.max(since + EDIT_PATIENCE_MS, notBefore) };
    }
    if (rank === "frame") need.notBefore = Math.max(notBefore, pace.paintedAt + adapter.limits.frameMs);
    const writtenAt = record.screen.marks[op.key]?.writtenAt;
    if (writtenAt !== undefined) need.notBefore = Math.max(notBefore, writtenAt + UPDATE_MS);
    return operation === "post" || operation === "edit" ? { ...need, hold: pace.hold } : need;
  }

  of(key: string): Pace {
    const pace = this.#paces.get(key) ?? { hold: {}, notBefore: 0, paintedAt: 0, failures: { writes: 0, lookUps: 0 } };
    this.#paces.set(key, pace);
    return pace;
  }

  release(): void {
    for (const { hold } of this.#paces.values()) this.parts.pacer.release(hold);
  }
}

const isActingOnApproval = ({ active }: State): boolean =>
  Array.from(active?.frames.values() ?? []).some(({ batch }) =>
    batch.some(({ approval, result }) => approval?.settlement?.result === "approved" && !result),
  );
