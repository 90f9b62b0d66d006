import { Wakeup } from "../../base/async.ts";
import { type Draft, type DraftPiece, extendDraft, runIdOf } from "../../sessions/draft.ts";

/** The mailbox of a `ThreadSync`. It exists before that has loaded, so that no update is missed meanwhile. */
export class SyncSignals {
  readonly wakeup = new Wakeup();
  readonly drafts = new Map<string, Draft>();
  /** The log may hold more than the sync has read. */
  stale = false;
  /** A redraw is waiting for its slot and will show the newest text anyway. */
  redrawPending = false;
  readonly #waiting: (() => void)[] = [];

  logChanged(): void {
    this.stale = true;
    this.wakeup.notify();
  }

  addToDraft(piece: DraftPiece): void {
    const draft = extendDraft(this.drafts.get(runIdOf(piece)), piece);
    if (!draft) return;
    this.drafts.set(runIdOf(piece), draft);
    if (!this.redrawPending || piece.offset === 0) this.wakeup.notify();
  }

  /** Resolves with true once the screen shows all that the log holds now, drafts apart. */
  whenConverged(): Promise<true> {
    this.logChanged();
    return new Promise((resolve) => this.#waiting.push(() => resolve(true)));
  }

  converged(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
