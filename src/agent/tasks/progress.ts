import type { Call } from "../log/state.ts";
import type { TaskContext } from "../runtime.ts";
import { OutputTail } from "../tools/output-tail.ts";

/** A command that ends sooner than this adds nothing to the log. */
const FIRST_MS = 250;
const LEAST_GAP_MS = 1000;
/** So many entries may follow each other closely. After that, one more is earned every `SLOW_GAP_MS` or more. */
const BURST = 10;
const SLOW_GAP_MS = 5000;
/** The gap grows to this share of the time so far, so a command that prints for a day adds some 600 entries. */
const GAP_SHARE = 0.01;

/** Commits the end of a running command's output now and then. The screen shows it, and it outlives a crash. */
export class ProgressRecorder {
  readonly #began = Date.now();
  readonly #tail: OutputTail;
  #timer: NodeJS.Timeout | undefined;
  #unrecorded = false;
  #stopped = false;
  #recordedAt = 0;
  /** When all entries so far will have been earned. */
  #earnedAt = 0;

  constructor(
    private readonly context: TaskContext,
    private readonly call: Call,
    private readonly isPrivate: boolean,
  ) {
    this.#tail = new OutputTail(context.redactor);
  }

  readonly push = (piece: string): void => {
    this.#tail.push(piece);
    this.#unrecorded = true;
    this.#schedule();
  };

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  get #gap(): number {
    return Math.max(SLOW_GAP_MS, (Date.now() - this.#began) * GAP_SHARE);
  }

  #schedule(): void {
    if (this.#timer || this.#stopped || !this.#unrecorded) return;
    const at = Math.max(this.#began + FIRST_MS, this.#recordedAt + LEAST_GAP_MS, this.#earnedAt - BURST * this.#gap);
    // A commit fails only if this runner may write no more. The call's own result then meets the same fence.
    this.#timer = setTimeout(() => this.#record().catch(() => this.stop()), Math.max(0, at - Date.now()));
  }

  async #record(): Promise<void> {
    const { call } = this;
    const recorded = await this.context.journal.commit(() => {
      this.#unrecorded = false;
      const output = this.#tail.text;
      if (this.#stopped || output === (call.progress?.output ?? "")) return [];
      return [{ type: "tool.printed", call: call.id, output, private: this.isPrivate || undefined }];
    });
    this.#recordedAt = Date.now();
    if (recorded) this.#earnedAt = Math.max(this.#earnedAt, this.#recordedAt) + this.#gap;
    this.#timer = undefined;
    this.#schedule();
  }
}
