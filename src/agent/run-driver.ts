import { pause, Wakeup } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import type { Permit } from "../base/limiter.ts";
import { backoff } from "../base/retry.ts";
import type { Run } from "./log/state.ts";
import { keyOf, type Task } from "./moves.ts";
import { deadlineOf, next } from "./next.ts";
import { runbookNameOf } from "./runbooks/progress.ts";
import { commit, commitIntent, type Runtime, Superseded, type TaskContext, underCurrentConfig } from "./runtime.ts";
import { execute } from "./tasks/execute.ts";
import { lookAhead } from "./tasks/look-ahead.ts";
import { recoverModelCall } from "./tasks/model-call.ts";
import { recoverPeerCall } from "./tasks/peer-spend.ts";
import { think } from "./tasks/think.ts";
import { verify } from "./tasks/verify.ts";
import { waitsForGateway } from "./waits.ts";

const MOST_FAULTS = 3;
const PERMIT = "slot";

async function perform(context: TaskContext, task: Task): Promise<void> {
  // A run can wait on a card across a change of config.
  const runbook = runbookNameOf(context.run);
  if (runbook !== undefined && context.setup.policy.disable.includes(runbook) && !context.run.halt) {
    await commit(context, { type: "run.halted", reason: "stopped", detail: `Stopped: ${runbook} is disabled here.` });
    return;
  }
  switch (task.type) {
    case "think":
      return think(context, task.frame);
    case "recover":
      return recoverModelCall(context, task.frame);
    case "recover-call":
      return recoverPeerCall(context, task.call);
    case "look-ahead":
      return lookAhead(context, task.frame);
    case "execute":
      return execute(context, task.call);
    case "verify":
      return verify(context, task);
  }
}

/** Drives one run until it ends or parks: asks `next`, commits its events, starts its tasks, and waits. */
export class RunDriver {
  readonly #wakeup = new Wakeup();
  readonly #moved = new Wakeup();
  readonly #busy = new Set<string>();
  readonly #work = new AbortController();
  readonly #waiting = new AbortController();
  readonly #context: TaskContext;
  #permit: Permit | undefined;
  #faults = 0;
  #superseded: Superseded | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly run: Run,
    /** Called when the session's state may have changed. */
    private readonly onProgress: () => void,
  ) {
    const log = runtime.log.child({ run: run.id });
    const signals = { workSignal: this.#work.signal, waitSignal: this.#waiting.signal };
    this.#context = { ...runtime, log, run, ...signals, moved: this.#moved };
  }

  async drive(): Promise<void> {
    const { journal, shutdownStarted, shutdownDeadline } = this.runtime;
    const { run } = this;
    shutdownStarted.addEventListener("abort", this.#forwardAborts);
    shutdownDeadline.addEventListener("abort", this.#forwardAborts);
    shutdownStarted.addEventListener("abort", this.#wakeup.notify);
    const stopForwarding = journal.wakeup.forwardTo(this.#wakeup);
    try {
      while (!run.end && !run.parked) {
        this.#forwardAborts();
        if (this.#superseded) throw this.#superseded;
        const decidedAt = Date.now();
        let tasks: Task[] = [];
        const recorded = await journal.commit(() => {
          const move = next(journal.state, run, this.#busy, Date.now());
          tasks = shutdownStarted.aborted ? [] : move.tasks;
          const idle = !move.events.length && !tasks.length && !this.#busy.size;
          const staysUp = waitsForGateway(run) && !shutdownStarted.aborted;
          return idle && !staysUp ? [{ type: "run.parked" }] : move.events;
        });
        if (recorded) continue;
        this.#start(tasks);
        this.onProgress();
        this.#moved.notify();
        // `next` leaves an expired card open while the run ends or recovers. Waiting for that deadline would spin.
        const deadline = deadlineOf([run], [], this.#busy) ?? 0;
        await this.#wakeup.wait(deadline > decidedAt ? deadline - Date.now() : undefined);
        await journal.sync();
      }
      if (run.end) this.#context.log.info({ reason: run.end.reason, ms: run.workedMs }, "run ended");
    } finally {
      // A superseded runner lets a tool finish: killing a deploy halfway is worse than not recording its end.
      this.#waiting.abort();
      while (this.#busy.size) await this.#wakeup.wait();
      stopForwarding();
      shutdownStarted.removeEventListener("abort", this.#wakeup.notify);
      shutdownStarted.removeEventListener("abort", this.#forwardAborts);
      shutdownDeadline.removeEventListener("abort", this.#forwardAborts);
      await this.#permit?.release();
    }
  }

  readonly #forwardAborts = (): void => {
    const { shutdownStarted, shutdownDeadline } = this.runtime;
    if (this.run.halt || shutdownDeadline.aborted) this.#work.abort();
    if (this.#work.signal.aborted || shutdownStarted.aborted) this.#waiting.abort();
  };

  #start(tasks: Task[]): void {
    this.#forwardAborts();
    if (!tasks.length) return;
    if (this.#permit || this.run.halt) {
      for (const task of tasks) this.#launch(keyOf(task), () => perform(underCurrentConfig(this.#context), task));
    } else if (!this.#busy.has(PERMIT)) {
      this.#launch(PERMIT, () => this.#takePermit());
    }
  }

  async #takePermit(): Promise<void> {
    const context = underCurrentConfig(this.#context);
    const { limiter, setup, waitSignal } = context;
    const limit = { concurrent: setup.concurrentRuns };
    this.#permit = await limiter.tryAcquire("runs", limit);
    if (this.#permit) return;
    await commitIntent(context, () => [{ type: "run.waiting", reason: "Waiting for a free slot: the bot is busy" }]);
    this.#permit = await limiter.acquire("runs", limit, waitSignal);
  }

  #launch(key: string, task: () => Promise<void>): void {
    this.#busy.add(key);
    task()
      .catch((error) => this.#fault(error))
      .catch((error) => {
        this.#superseded = error;
      })
      .finally(() => {
        this.#busy.delete(key);
        this.#moved.notify();
        this.#wakeup.notify();
      });
  }

  /** The commits here wait out a store outage, so only a fault that comes back on a working store fails the run. */
  async #fault(error: unknown): Promise<void> {
    if (error instanceof Superseded) throw error;
    const context = this.#context;
    context.log.error({ err: error }, "a task failed");
    if (++this.#faults >= MOST_FAULTS) {
      await commit(context, {
        type: "run.halted",
        reason: "failed",
        detail: `Something went wrong: ${messageOf(error)}`,
      });
      return;
    }
    await commit(context, { type: "run.waiting", reason: "Trying again after an error" });
    await pause(backoff(this.#faults, 500, 2000), context.waitSignal);
  }
}
