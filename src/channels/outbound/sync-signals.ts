import { Wakeup } from "../../base/async.ts";
import { type Draft, type DraftPiece, extendDraft } from "../../sessions/draft.ts";

/** What the painter tells a canvas. It exists before the canvas does, so that no news is missed while that loads. */
export class SyncSignals {
  readonly wakeup = new Wakeup();
  draft: Draft | undefined;
  /** The log may hold more than the canvas has read. */
  stale = false;
  /** A frame is waiting for its turn and will show the newest text anyway. */
  framePending = false;
  readonly #waiting: (() => void)[] = [];

  touch(): void {
    this.stale = true;
    this.wakeup.notify();
  }

  write(piece: DraftPiece): void {
    const draft = extendDraft(this.draft, piece);
    if (!draft) return;
    this.draft = draft;
    if (!this.framePending || piece.offset === 0) this.wakeup.notify();
  }

  /** Resolves with true once all that the log owes the screen by now has arrived. */
  convergence(): Promise<true> {
    this.touch();
    return new Promise((resolve) => this.#waiting.push(() => resolve(true)));
  }

  converged(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
