import { Wakeup } from "../../base/async.ts";
import type { Draft } from "./views/reply.ts";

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

  write(call: string, offset: number, text: string): void {
    if (offset === 0) this.draft = { call, text };
    // After a lost piece the draft stands still until the whole text is committed.
    else if (this.draft?.call === call && this.draft.text.length === offset) this.draft.text += text;
    else return;
    if (!this.framePending || offset === 0) this.wakeup.notify();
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
